"""The live desk, its controls and its explanations."""

import csv
import io
import time
from datetime import timedelta

import pytest
from django.utils import timezone

from experiments.core import counters
from experiments.learning.tasks import recompute_greedy
from experiments.models import HealthCount, Heartbeat, Pick, Segment, Segmentation
from newsroom.models import AuditEntry, Pin, Rule
from tests.harness.past_views import past_views
from tests.harness.person import words

CHARTS = {"HX-Request": "true", "HX-Trigger": "charts"}
HOSTILE = '=HYPERLINK("x")<img src=x onerror=alert(1)>'


def board(person, slot="top", **query):
    boards = person.get("desk", **query).context["boards"]
    return next(board.rows for board in boards if board.slot.name == slot)


def on_page(person, slot="top", **query):
    return [row.preview.candidate.id for row in board(person, slot, **query) if row.position]


def test_it_shows_what_readers_get_and_counts_nothing_itself(node, stories, editor):
    node.put_slot(size=3, policy="latest")
    node.sync()
    assert on_page(editor) == ["a0", "a1", "a2"]
    assert [row.preview.share for row in board(editor)] == [1, 1, 1, 0, 0]
    counters.flush()
    node.sync()
    assert not HealthCount.objects.filter(name="pick").exists()
    assert not Pick.objects.exists()


def test_shares_match_what_is_served(node, stories, editor):
    node.put_slot(policy="epsilon-greedy", policy_settings={"epsilon": 0.5}, holdout=0)
    node.sync()
    for article in stories:
        past_views(node.slot, time.time(), [article], 30, 15 * (article == "a3"), learn=True)
    node.sync()
    served = [node.shown() for _ in range(600)].count(["a3"]) / 600
    lead = board(editor)[0]
    assert lead.preview.candidate.id == "a3"
    assert lead.preview.share == pytest.approx(served, abs=0.16)
    assert lead.ctr.rate.low < 0.5 < lead.ctr.rate.high


def test_slots_on_one_page_repeat_no_story(node, stories, editor):
    node.put_slot(policy="latest")
    node.put_slot("side", policy="latest")
    node.sync()
    assert on_page(editor, "side") == ["a0"]
    for pick in node.picks("top", "side").json["slots"].values():
        node.report(pick)
    node.sync()
    assert on_page(editor, "side") == ["a1"]
    side = node.site.slots.get(name="side")
    assert "It is already in top" in editor.read("why", stories["a0"].pk, side.pk)


def test_a_preview_is_the_segments_own_page(node, stories, editor):
    node.put_slot(policy="greedy", policy_settings={"segmented": True})
    general = Segmentation.objects.get_or_create(site=node.site, key="general")[0]
    Segment.objects.create(segmentation=general, number=3, name="Sports fans")
    node.sync()
    for segment, favourite in ((0, "a1"), (3, "a4")):
        for article in stories:
            clicks = 20 if article == favourite else 1
            past_views(node.slot, time.time(), [article], 40, clicks, segment=segment, learn=True)
    node.sync()
    assert on_page(editor, **{"as": "new"}) == ["a1"]
    assert on_page(editor, **{"as": "general:3"}) == ["a4"]
    assert on_page(editor, **{"as": "holdout"}) == ["a0"]
    assert "Previewing as Sports fans" in editor.read("desk", **{"as": "general:3"})
    assert [round(row.preview.share, 1) for row in board(editor)[:2]] == [0.5, 0.5]


def test_the_first_page_has_its_charts_and_the_greedy_topic(node, stories, editor):
    past_views(node.slot, time.time(), ["a2"], 50, 20)
    past_views(node.slot, time.time(), ["a0"], 50, 5, holdout=True)
    recompute_greedy()
    response, charts = editor.get("desk"), editor.get("desk", headers=CHARTS)
    assert 'hx-trigger="load' in response.text and 'hx-trigger="load' not in charts.text
    lines = {trace["name"]: trace["y"][-1] for trace in charts.context["bucket_chart"].data}
    assert lines == {"Automatic": 0.4, "Editors’ order": 0.1}
    assert sorted(charts.context["story_chart"].data[1]["x"]) == [5, 20]
    assert response.context["hour"][:2] == (100, 25)
    computed = node.slot.greedy_topics.get().computed_at
    assert f"Greedy topic, computed at {computed:%H:%M}: Story a2" in words(response)
    part = editor.get("desk", headers={"HX-Request": "true", "HX-Trigger": "boards"}).text
    assert "Story a2" in part
    assert "<html" not in part


def test_a_pin_shows_who_and_until_when_and_can_be_undone(node, stories, editor):
    editor.post("pin", stories["a4"].pk, position=f"{node.slot.pk}:1", lasts=3)
    node.sync()
    assert node.shown() == ["a4"]
    pin = Pin.objects.get()
    assert pin.until - pin.starts_at == timedelta(hours=3)
    text = editor.read("desk")
    assert "Pinned by anna until" in text
    assert "at position 1 of topUndo" in text
    editor.post("undo", AuditEntry.objects.get(verb="pin").pk)
    assert not Pin.standing().exists()
    editor.post("undo", AuditEntry.objects.get(verb="pin").pk)
    assert "already undone" in editor.read("activity")


@pytest.mark.parametrize(
    ("kind", "data", "shown"),
    [
        ("boost", {"value": "2", "lasts": 3}, "Boosted ×2, fading, in every slot"),
        ("news_value", {"value": "5", "lasts": 24}, "News value 5 of 5"),
        ("guarantee", {"value": 2500, "lasts": 168}, "Guaranteed 2,500 views"),
        ("never_lead", {"lasts": 0}, "Never leads in any slot"),
        ("block", {"lasts": 0}, "Blocked from every slot"),
        ("section_cap", {"value": 1, "section": "news", "lasts": 0}, "At most 1 from News"),
        ("freeze", {"lasts": 1}, "Frozen to the editors’ order by anna"),
    ],
)
def test_every_rule_is_set_shown_and_lifted(kind, data, shown, stories, editor):
    about = ("article_rule", stories["a1"].pk)
    editor.post(*(("slot_rule",) if kind in ("section_cap", "freeze") else about), kind, **data)
    assert shown in editor.read("desk")
    editor.post("lift_rule", Rule.standing().get(kind=kind).pk)
    assert not Rule.standing().exists()
    assert AuditEntry.objects.filter(actor="anna").count() == 2


def test_a_refusal_stands_beside_its_field(node, stories, editor):
    data = {"position": f"{node.slot.pk}:1", "lasts": 1, "until": "2020-01-01T10:00"}
    form = editor.post("pin", stories["a1"].pk, status=200, **data).context["form"]
    assert "must be in the future" in form.errors["until"][0]


def test_why_names_each_cause(node, stories, editor):
    def why(cms_id):
        node.sync()
        return editor.read("why", node.site.articles.get(cms_id=cms_id).pk, node.slot.pk)

    now = timezone.now()
    node.put_slot(policy="latest", pool_size=3, sections=["News"], max_age_hours=48)
    node.put_article("later", published_at=(now + timedelta(hours=2)).isoformat())
    node.put_article("old", section="News", published_at=(now - timedelta(days=3)).isoformat())
    node.put_article("match", section="Sport")
    assert "Nearly all readers get it, mostly at position 1" in why("a0")
    assert "others are newer" in why("a1")
    assert "Only the latest 3 stories compete" in why("a4")
    assert "Under embargo" in why("later")
    assert "3 days old, and the limit is 2 days" in why("old")
    assert "takes only News; this story is in Sport" in why("match")

    editor.post("article_rule", stories["a0"].pk, "never_lead", lasts=0)
    assert "may never lead" in why("a0")
    editor.post("article_rule", stories["a1"].pk, "block", lasts=0)
    assert "Blocked from every slot, by anna, until lifted" in why("a1")
    node.put_article("a2", topic="Storm"), node.put_article("a3", topic="Storm")
    assert "is shown by “Story a2” instead" in why("a3")
    editor.post("pin", stories["a4"].pk, position=f"{node.slot.pk}:1", lasts=0)
    assert "Every reader gets it" in why("a4")
    assert "Every position is taken by a pin" in why("a2")
    node.pick(candidates="a2,a0")
    assert "it is not among them" in why("a4")
    editor.post("withdraw", stories["a2"].pk)
    assert "withdrawn by anna" in why("a2")
    editor.post("restore", stories["a2"].pk)
    assert "withdrawn by" not in why("a2")


def test_search_finds_words_ids_and_addresses(node, stories, editor):
    node.put_article("4711", title="Łódź opens its new bridge")

    def found(**query):
        return [
            article.cms_id for article in editor.get("articles", **query).context["list_page"].items
        ]

    for text in ("BRIDGE new", "łódź", "4711", "https://news.example/4711"):
        assert found(q=text) == ["4711"]
    assert found(q="%") == []
    editor.post("withdraw", stories["a3"].pk)
    assert found(show="withdrawn") == ["a3"]


def test_a_hostile_title_stays_text_in_pages_charts_and_csv(node, editor):
    node.put_article("x", title=HOSTILE)
    past_views(node.slot, time.time() - 60, ["x"], 30, 3)
    node.sync()
    article = node.site.articles.get()
    editor.post("pin", article.pk, position=f"{node.slot.pk}:1", lasts=1)
    tables = {"desk": f"slot-{node.slot.pk}", "articles": "articles", "performance": "stories"}
    for name, table in (tables | {"history": "pins"}).items():
        assert "<img src=x" not in editor.get(name).text
        rows = list(csv.reader(io.StringIO(editor.get(name, csv=table).text)))
        assert "'" + HOSTILE in rows[1]
    assert "<img" not in editor.get("desk", headers=CHARTS).context["story_chart"].json
    assert "<img src=x" not in editor.get("article", article.pk).text


def test_a_notice_says_when_figures_are_stale(node, editor):
    def late():
        return editor.get("performance").context["late"].keys()

    assert not late()
    long_ago = time.time() - 600
    Heartbeat.objects.create(name="drain:other", time=long_ago)
    assert late() == {"node"}
    Heartbeat.objects.update(time=long_ago)
    Heartbeat.objects.create(name="pulse:quick", time=long_ago)
    assert late() == {"counting", "scheduler"}
    assert "These figures are stale" in editor.read("desk")


def test_empty_pages_say_what_to_do_next(editor):
    assert "Add a feed" in editor.read("desk")
    assert "Add your RSS feed" in editor.read("articles")
    assert "Check the installation" in editor.read("performance")
    assert "Choose another time" in editor.read("history")
