"""Why a story is showing or not, and whose page the desk shows."""

import time
from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from experiments.models import CandidateSet
from newsroom.actions.base import OPERATOR
from newsroom.actions.sites import configure_site
from newsroom.models import Feed, Pin, Role, Rule
from tests.harness.api import later
from tests.harness.past_views import past_views


@pytest.fixture
def whys(node, stories, editor):
    node.put_slot(policy="latest", holdout=0)

    def read(article, slot="top"):
        node.sync()
        page = editor.get("why", stories[article].pk, node.site.slots.get(name=slot).pk)
        return page.context["whys"][0][1]

    return read


@pytest.fixture
def why(whys):
    def read(*about):
        (answer,) = whys(*about)
        return " ".join(answer.sentences)

    return read


@pytest.fixture
def control(node, stories):
    def make(kind, article=None, slot="top", **fields):
        fields |= {"article": stories.get(article), "slot": node.site.slots.get(name=slot)}
        fields |= {"created_by": "bert", "until": timezone.now() + timedelta(hours=1)}
        fields["starts_at"] = timezone.now()
        if kind == "pin":
            Pin.objects.create(**fields)
        else:
            Rule.objects.create(site=node.site, kind=kind, **fields)
        node.site.touch()
        node.sync()

    return make


def shown(node, editor, **query):
    node.sync()
    rows = editor.get("desk", **query).context["boards"][0].rows
    return [row.preview.candidate.id for row in rows if row.position]


def age_the_calls(node, seconds):
    node.sync()
    earlier = {name: F(name) - seconds for name in ("first_used", "last_used")}
    CandidateSet.objects.update(**earlier)


def test_each_kind_of_caller_gets_its_answer_whoever_called_last(node, editor, whys, control):
    control("pin", "a4", position=1)
    for query in ({}, {"candidates": "a1,a2"}, {"candidates": "a3,a4"}):
        node.pick(**query)
        age_the_calls(node, 5)
    seen = []
    for last in CandidateSet.objects.all():
        CandidateSet.objects.filter(pk=last.pk).update(last_used=time.time() + len(seen))
        seen.append((whys("a4"), shown(node, editor)))
    assert seen[0] == seen[1] == seen[2]
    waiting, pinned = seen[0][0]
    assert "not among them" in waiting.sentences[0]
    assert waiting.callers == ("Pages with 2 cards of their own, starting with “Story a1”",)
    assert (pinned.status, len(pinned.callers)) == ("Pinned", 2)
    assert shown(node, editor, caller="pool") == ["a4"]


def test_the_board_is_for_the_busiest_caller_and_follows_its_page(node, editor, whys):
    node.pick(candidates="a0")
    for _ in range(8):
        node.view_page({}, candidates="a2,a3,a4")
    assert shown(node, editor) == ["a2"]
    age_the_calls(node, 5)
    node.pick(candidates="a1,a2,a3")
    assert shown(node, editor) == ["a1"]
    assert len(editor.get("desk").context["boards"][0].callers) == 2


def test_it_names_the_pin_that_displaces_it_and_no_idle_rule(node, why, control):
    node.put_slot(size=2)
    control("pin", "a4", position=1)
    control("section_cap", value=2)
    assert "would get it at position 2 or higher, but for the following pin" in why("a1")
    assert "“Story a4”: Pinned at position 1 of top, by bert" in why("a1")
    assert "At most" not in why("a1")
    assert "would get it at position 1, but for the following pin. “Story a4”" in why("a0")
    assert why("a3") == "The slot shows the newest stories, and others are newer."


def test_it_names_an_interrupted_pin_that_would_resume(node, why, control):
    node.put_slot(size=2)
    control("pin", "a4", position=1)
    control("pin", "a3", position=1)
    assert "but for the following pins. “Story a4”" in why("a1")


def test_it_names_a_cap_only_for_the_story_that_would_show(node, why, control):
    node.put_slot(size=2)
    node.put_article("a4", section="Sport")
    control("section_cap", value=1, section="news")
    assert "At most 1 from news in top, by bert" in why("a1")
    assert "At most" not in why("a3")


def test_it_names_a_boost_on_another_story(why, control):
    control("boost", "a1", value=4)
    assert "but for the following rule" in why("a0")
    assert "“Story a1”: Boosted ×4" in why("a0")


def test_it_names_the_slot_whose_pin_took_it(node, why, control):
    node.put_slot("side", policy="latest", holdout=0)
    control("pin", "a0", "side", position=1)
    node.view_page({}, slots=("top", "side"))
    assert "It is already in side" in why("a0")
    assert "Pinned at position 1 of side, by bert" in why("a0")


def test_a_card_that_the_slot_filters_is_still_known_to_be_offered(node, why, control):
    node.put_slot(sections=["Sport"])
    node.sync()
    node.pick(candidates="a0,x")
    assert "takes only Sport; this story is in News. Its card stays" in why("a0")
    control("pin", "a0", position=1)
    assert "Every reader gets it" in why("a0")


def test_figures_are_of_the_goal_and_never_contradict(node, why):
    node.put_slot(policy="greedy")
    node.sync()
    for article, clicks in {"a0": 20, "a1": 5, "a2": 2, "a3": 1, "a4": 1}.items():
        past_views(node.slot, time.time(), [article], 40, clicks, learn=True)
    assert "The story to beat, “Story a0”, has 50.0%" in why("a2")
    past_views(node.slot, time.time(), ["a1"], 200, 190)  # which the policy has not heard of
    assert "expects more of other stories" in why("a1")
    assert "%" not in why("a1")
    node.put_slot(goal="weighted")
    texts = why("a0") + why("a1") + why("a2") + why("a3") + why("a4")
    assert "engagement score" in texts
    assert "click" not in texts


def test_an_observed_template_is_on_the_desk_as_it_stands(node, editor, whys):
    configure_site(OPERATOR, node.site, observe_only=True)
    node.sync()
    node.pick(fallback="")
    assert shown(node, editor) == []
    assert "Readers see nothing here" in editor.read("desk")
    CandidateSet.objects.all().delete()
    node.pick(fallback="a3")
    assert shown(node, editor) == ["a3"]
    configure_site(OPERATOR, node.site, observe_only=False)
    assert shown(node, editor) == ["a0"]


def test_a_dead_feed_shows_on_the_desk_and_on_articles(node, person):
    viewer = person(Role.VIEWER)
    feed = Feed.objects.create(site=node.site, url="https://me:pw@news.example/rss?k=1", failures=3)
    for name in ("desk", "articles"):
        assert "The feed news.example/rss cannot be read" in viewer.read(name)
    assert viewer.client.get(f"/admin/newsroom/feed/{feed.pk}/change/").status_code == 200


def test_a_phone_shows_an_articles_status(node, editor):
    node.put_article("soon", published_at=later(hours=1))
    assert '<td class="is-text"><span class="badge warn">Embargo' in editor.get("articles").text
