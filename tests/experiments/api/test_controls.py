"""A pin or a rule says first what it will really do, and is listed as in force only if it is."""

from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from newsroom.actions.base import OPERATOR, Actor
from newsroom.actions.pins import pin
from newsroom.actions.sites import configure_site
from newsroom.models import AuditEntry, Pin
from tests.harness.api import ever_shown, later
from tests.harness.past_views import past_views

PINS = "slots/top/pins"
GUARANTEE = {"kind": "guarantee", "article": "a2", "value": 1_000_000}


def confirmed(node, path, body=None, method="POST"):
    """The consequences that a call asks about, having confirmed them."""
    asked = node.cms(method, path, body, confirm="")
    assert asked.status == 409, asked.body
    assert node.cms(method, path, body, confirm=asked.json["confirm"]).status < 300
    said = " ".join(asked.json["consequences"])
    assert AuditEntry.objects.first().summary.endswith(said)
    node.sync()
    return said


def obstacles(node, path=PINS):
    rows = node.cms("GET", path).json["results"]
    assert all(row["in_force"] == (not row["why_not"]) for row in rows)
    return [row["why_not"] for row in sorted(rows, key=lambda row: row["id"])]


def annas_pin(node, cms_id, **options):
    return pin(Actor("anna"), node.slot, node.site.articles.get(cms_id=cms_id), **options)


def test_a_story_pinned_in_two_slots_counts_in_one_unless_their_pages_differ(desk):
    desk.put_slot("more")
    assert desk.cms("POST", PINS, {"article": "a2"}, confirm="").json["in_force"]
    assert "also pinned in top" in confirmed(desk, "slots/more/pins", {"article": "a2"})
    assert obstacles(desk) == [""] and obstacles(desk, "slots/more/pins") != [""]
    for slot in ("top", "more"):
        desk.view_page({}, slots=[slot])
    desk.sync()
    assert obstacles(desk, "slots/more/pins") == [""]
    desk.view_page({}, slots=["top", "more"])
    desk.sync()
    assert "also pinned in top" in obstacles(desk, "slots/more/pins")[0]


@pytest.mark.parametrize(("kind", "why"), [("never_lead", "never lead"), ("block", "blocked")])
def test_a_rule_against_a_pin_says_so_in_either_order(desk, kind, why):
    annas_pin(desk, "a2")
    said = confirmed(desk, "rules", {"kind": kind, "article": "a2"})
    assert "suspends anna’s pin" in said and why in said and why in obstacles(desk)[0]
    assert desk.cms("POST", PINS, {"article": "a2", "replace": True}).status == 409
    rule = desk.cms("GET", "rules").json["results"][0]["id"]
    assert "brings back anna’s pin" in confirmed(desk, f"rules/{rule}", method="DELETE")
    assert desk.shown() == ["a2"]


@pytest.mark.parametrize("why", ["withdrawn", "blocked", "embargo"])
def test_a_pin_that_shows_nothing_keeps_no_colleague_out(desk, why):
    hers = annas_pin(desk, "a2")
    if why == "withdrawn":
        desk.cms("DELETE", "articles/a2")
    elif why == "blocked":
        desk.cms("POST", "rules", {"kind": "block", "article": "a2"})
    else:
        desk.put_article("a2", published_at=later(days=1))
    assert why in obstacles(desk)[0]
    assert desk.cms("POST", PINS, {"article": "a1"}).json["in_force"]
    assert hers in Pin.standing()


def test_a_pin_under_embargo_waits_and_leaves_the_present_one_until_then(desk):
    desk.put_article("a2", published_at=later(hours=1))
    annas_pin(desk, "a1")
    said = confirmed(desk, PINS, {"article": "a2", "replace": True})
    assert "When it starts, this ends anna’s pin" in said and "under embargo until" in said
    assert desk.shown() == ["a1"]
    with time_machine.travel(timezone.now() + timedelta(minutes=61)):
        assert desk.shown() == ["a2"]


def test_a_pin_that_is_about_to_show_keeps_its_place(desk):
    desk.put_article("a2", published_at=later(minutes=10))
    annas_pin(desk, "a2")
    assert desk.cms("POST", PINS, {"article": "a1"}).status == 409


def test_a_pin_beyond_a_slot_that_has_shrunk_is_not_in_force(desk):
    desk.put_slot(size=2)
    desk.cms("POST", PINS, {"article": "a2", "position": 2})
    assert "suspends the CMS’s pin" in confirmed(desk, "slots/top", {"size": 1}, "PUT")
    assert obstacles(desk) == ["The slot top has no position 2."]


def test_a_short_pin_only_interrupts_a_longer_one(desk):
    desk.cms("POST", PINS, {"article": "a1", "until": later(hours=3)})
    assert "resumes afterwards" in confirmed(
        desk, PINS, {"article": "a2", "until": later(minutes=5)}
    )
    assert desk.shown() == ["a2"]
    assert obstacles(desk) == ["A newer pin by the CMS has its place.", ""]
    with time_machine.travel(timezone.now() + timedelta(minutes=6)):
        assert desk.shown() == ["a1"] and obstacles(desk) == [""]


def test_pinning_a_story_again_changes_the_end_of_ones_own_pin_only(desk):
    annas_pin(desk, "a1")
    for hours in (3, 1):
        said = confirmed(
            desk, PINS, {"article": "a1", "until": later(hours=hours), "replace": True}
        )
    assert "ends the CMS’s pin" in said and "interrupts anna’s pin" in said
    assert obstacles(desk) == ["A newer pin by the CMS has its place.", ""]


def test_a_scheduled_pin_is_named_and_outlives_a_pin_for_a_day(desk):
    desk.cms(
        "POST", PINS, {"article": "a1", "starts_at": later(hours=20), "until": later(hours=22)}
    )
    said = confirmed(desk, PINS, {"article": "a2", "until": later(days=1)})
    assert "overrides the CMS’s pin of “Story a1”" in said and Pin.standing().count() == 2
    assert "cancels the CMS’s pin of “Story a1”" in confirmed(desk, PINS, {"article": "a0"})


def test_a_short_rule_only_interrupts_a_longer_one(desk):
    block = {"kind": "block", "article": "a0"}
    desk.cms("POST", "rules", block)
    assert "resumes" in confirmed(desk, "rules", {**block, "until": later(minutes=5)})
    with time_machine.travel(timezone.now() + timedelta(minutes=6)):
        assert "a0" not in ever_shown(desk, times=30)


def test_a_short_pin_moves_a_story_for_its_own_time(desk):
    desk.put_slot(size=2, policy="latest")
    desk.cms("POST", PINS, {"article": "a2"})
    confirmed(desk, PINS, {"article": "a2", "position": 2, "until": later(minutes=5)})
    assert desk.shown() == ["a0", "a2"] and [bool(why) for why in obstacles(desk)] == [True, False]
    with time_machine.travel(timezone.now() + timedelta(minutes=6)):
        assert desk.shown() == ["a2", "a0"]


def test_an_interrupted_weight_does_not_count_meanwhile(desk):
    desk.put_slot(policy="latest")
    rule = {"kind": "news_value", "article": "a0"}
    desk.cms("POST", "rules", {**rule, "value": 5})
    confirmed(desk, "rules", {**rule, "value": 3, "until": later(minutes=5)})
    assert obstacles(desk, "rules") == ["A newer rule by the CMS has its place.", ""]


def test_a_story_pinned_twice_goes_to_the_same_slot_in_any_order(desk):
    desk.put_slot("more")
    for slot in ("top", "more"):
        desk.cms("POST", f"slots/{slot}/pins", {"article": "a2"})
    desk.sync()
    assert desk.picks("more", "top").json["slots"]["top"]["articles"][0]["id"] == "a2"


def offer_others(node):
    node.pick(candidates="a0,a1")
    node.sync()


@pytest.mark.parametrize(
    ("why", "arrange"),
    [
        ("not yet among them", offer_others),
        ("withdrawn", lambda node: node.cms("DELETE", "articles/a2")),
        ("Every position", lambda node: annas_pin(node, "a0")),
        ("frozen", lambda node: node.cms("POST", "rules", {"kind": "freeze"})),
        ("editors’ order", lambda node: node.put_slot(policy="editorial")),
        ("observed", lambda node: configure_site(OPERATOR, node.site, observe_only=True)),
    ],
)
def test_a_guarantee_that_cannot_be_kept_says_why(desk, why, arrange):
    arrange(desk)
    assert why in confirmed(desk, "rules", GUARANTEE)
    assert why in obstacles(desk, "rules")[-1]
    assert "Guaranteed views 1,000,000 for" in AuditEntry.objects.first().summary


def test_a_pin_is_in_force_while_any_caller_can_show_it(desk):
    offer_others(desk)
    assert "not yet among them" in confirmed(desk, PINS, {"article": "a2"})
    for options in ({}, {"candidates": "a0,a1"}):
        desk.view_page({}, **options)
        desk.sync()
        assert obstacles(desk) == [""]


def test_a_guarantee_shows_its_progress_and_when_it_is_met(desk):
    assert desk.cms("POST", "rules", {**GUARANTEE, "value": 10}, confirm="").json["views"] == 0
    for views, in_force in ((6, True), (12, False)):
        past_views(desk.slot, timezone.now().timestamp(), ["a2"], 6)
        (row,) = desk.cms("GET", "rules").json["results"]
        assert (row["views"], row["in_force"]) == (views, in_force)


def test_a_cap_needs_a_section_that_exists_in_any_case(desk):
    desk.put_article("a0", section="Économie")
    cap = {"kind": "section_cap", "value": 1}
    refused = desk.cms("POST", "rules", {**cap, "section": "Economy"})
    assert refused.status == 400 and "Économie" in refused.json["section"][0]
    for spelling in ("économie", "ÉCONOMIE"):
        desk.cms("POST", "rules", {**cap, "section": spelling})
    assert [row["section"] for row in desk.cms("GET", "rules").json["results"]] == ["Économie"]
