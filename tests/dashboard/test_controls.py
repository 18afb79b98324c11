"""Pins and rules on the desk, under Activity and in History."""

from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from django.utils import timezone

from dashboard.shell.formats import age, duration
from experiments.analytics.slot_history import pin_results
from experiments.core.served import Reason
from experiments.models.summaries import SlotMinute
from newsroom.actions.base import Actor
from newsroom.actions.pins import pin, unpin
from newsroom.actions.undo import undo
from newsroom.actions.withdrawals import restore, withdraw
from newsroom.models import AuditEntry, Pin
from tests.harness.past_views import past_views
from tests.harness.person import words

ANNA, BERT = Actor("anna"), Actor("bert")
START = datetime(2026, 6, 10, 7, tzinfo=UTC)


def minute(n):
    return START + timedelta(minutes=n)


@pytest.fixture
def clock(node):
    with time_machine.travel(minute(-10_000), tick=False) as clock:
        yield lambda n: clock.move_to(minute(n))


def test_only_pins_that_were_shown_are_replaced(node, stories, editor):
    node.put_slot(size=2)
    pin(BERT, node.slot, stories["a1"])
    asked = editor.post("pin", stories["a2"].pk, position=f"{node.slot.pk}:1", lasts=0, status=200)
    assert "This ends bert’s pin of “Story a1” at position 1" in words(asked)
    pin(Actor("cleo"), node.slot, stories["a2"], position=2)
    again = editor.confirm(asked)
    assert "cleo’s pin" in words(again) and Pin.standing().count() == 2
    assert editor.confirm(again).status_code == 302
    assert Pin.standing().get().created_by == "anna"


@pytest.mark.slow
def test_every_list_says_why_not_and_how_far_a_guarantee_is(node, stories, editor):
    pin(BERT, node.slot, stories["a1"])
    node.cms("POST", "rules", {"kind": "guarantee", "article": "a1", "value": 1_000_000})
    past_views(node.slot, timezone.now().timestamp(), ["a1"], 7)
    withdraw(BERT, stories["a1"])
    in_admin = [words(editor.client.get(f"/admin/newsroom/{name}/")) for name in ("pin", "rule")]
    pages = [editor.read("desk"), editor.read("activity"), editor.read("article", stories["a1"].pk)]
    for text in (*pages, " ".join(in_admin)):
        assert text.count("Not in force") == 2 and "The story is withdrawn." in text
        assert "7 of 1,000,000 views so far" in text and "1e+06" not in text


def test_lifting_what_has_ended_says_that_nothing_changed(node, stories, editor):
    unpin(BERT, old := pin(BERT, node.slot, stories["a1"]))
    editor.post("unpin", old.pk)
    assert "Nothing has changed" in editor.read("activity")
    selection = {"action": "unpin_selected", "_selected_action": old.pk}
    page = editor.client.post("/admin/newsroom/pin/", selection, follow=True)
    assert "left alone: 1" in page.text and "Unpinned: 1" not in page.text


def test_lengths_are_exact_and_ages_are_round():
    assert [duration(60 * m) for m in (60, 90, 3600)] == ["1 h", "1 h 30 min", "2 days 12 h"]
    assert age(timezone.now() - timedelta(minutes=200)) == "3 h"


@pytest.mark.slow
def test_history_counts_only_the_minutes_in_which_a_pin_held(clock, node, stories, person):
    story = stories["a1"]
    clock(0)
    hers = pin(ANNA, node.slot, story, starts_at=minute(-60), until=minute(150))
    clock(20), withdraw(BERT, story)
    clock(50), restore(BERT, story)
    clock(60), pin(BERT, node.slot, stories["a2"], until=minute(80), replace=True)
    clock(90), unpin(BERT, hers)
    clock(100), undo(BERT, AuditEntry.objects.get(verb="unpin"))
    clock(300)
    for n in range(-60, 210, 10):
        if 0 <= n < 20 or n in (50, 80) or 100 <= n < 150:
            past_views(node.slot, minute(n).timestamp(), ["a1"], 20, 2, Reason.PINNED)
        elif 60 <= n < 80:
            past_views(node.slot, minute(n).timestamp(), ["a2"], 20, 20, Reason.PINNED)
        else:
            past_views(node.slot, minute(n).timestamp(), ["a0"], 20, 8)
    text = person().read("history", at="2026-06-10T08:50")
    assert "anna had pinned it at 07:00" in text
    assert "by anna, for 1 h 30 min, with breaks" in text and "by bert, for 20 min" in text
    assert "Cost−54" in text and "together with" not in text


def test_a_finished_pins_range_is_the_same_from_any_minute(clock, node, stories, rng):
    clock(0)
    pin(ANNA, node.slot, stories["a1"], until=minute(60))
    SlotMinute.objects.bulk_create(
        SlotMinute(
            slot_id=node.slot.pk,
            time=minute(n).timestamp(),
            views=50,
            clicks=rng.randrange(5, 15),
            pinned_views=50 * (0 <= n < 60),
        )
        for n in range(-1500, 120)
    )
    now = minute(20_000).timestamp()
    found = {pin_results(node.slot, minute(n).timestamp(), now)[0].effect for n in (30, 9900)}
    assert len(found) == 1 and None not in found
