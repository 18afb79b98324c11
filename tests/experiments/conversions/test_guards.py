"""Conversions beside verdicts: their range, their words, and a fair count for every bucket."""

import time

import pytest
import time_machine

from experiments.abtests.tasks import judge_experiments
from experiments.engine.stats.confidence_sequence import Lift
from experiments.engine.stats.conversion_guard import sentence
from experiments.models import BucketConversions, Experiment, HeadlineTest
from tests.harness.conversions import READER, clicked, from_server, named
from tests.harness.simulated_conversions import watch
from tests.harness.traffic import call, running, visit


def convert(node, reports):
    events = [{"type": "conversion", "name": "subscription", **report} for report in reports]
    assert call(node, "POST", "events", {"events": events}, 202)["accepted"] == len(events)


@pytest.mark.once
@pytest.mark.slow
@pytest.mark.parametrize(
    ("shares", "lift", "again"), [([0.9], 0, 0), ([0.05, 0.5], -0.25, 0), ([0.5], 0, 0.3)]
)
def test_the_range_holds_at_every_look(shares, lift, again):
    found = watch(300, 3000, shares, lift, again)
    assert found.missed <= 0.05
    assert (found.warned if lift else found.reassured) > 0.7


@pytest.mark.once
@pytest.mark.parametrize(
    ("lift", "lead", "words"),
    [
        (Lift(0, -0.1, 0.2), "More clicks", "More clicks, and no sign of fewer sales (between"),
        (Lift(-0.3, -0.5, -0.1), "More clicks", "More clicks, but fewer sales so far (between"),
        (Lift(0.3, 0.1, 0.5), "Fewer clicks", "Fewer clicks, but more sales so far"),
        (Lift(0, -0.6, 2), "More clicks", "More clicks, but too few sales to say"),
        (Lift(1), "", "Too few sales to say whether any were lost."),
    ],
)
def test_its_words(lift, lead, words):
    assert sentence(lift, "sales", lead, complete=False).startswith(words)


@pytest.mark.slow
def test_a_bucket_that_wins_clicks_and_loses_subscribers_is_shown_up(desk, rng):
    path = running(desk)
    rates = {"control": 0.2, "b": 0.6}
    picks = visit(desk, [None] * 800, lambda _, pick: rng.random() < rates[pick["bucket"]])
    control, other = ([named(p) for p in picks if p["bucket"] == name] for name in rates)
    assert call(desk, "GET", f"{path}/results")["comparisons"][0]["conversions"] == []
    judge_experiments()
    convert(desk, control[:60] + other[:10])
    results = call(desk, "GET", f"{path}/results")
    assert [b["conversions"]["subscription"] for b in results["buckets"]] == [60, 10]
    (guard,) = results["comparisons"][0]["conversions"]
    assert guard["text"].startswith("More clicks, but fewer subscriptions so far (between")
    assert guard["lift"] == pytest.approx(10 / 60 - 1) and "may come" in guard["text"]
    judge_experiments()
    assert "but fewer subscriptions" in desk.site.audit.first().summary

    call(desk, "POST", f"{path}/stop")
    with time_machine.travel(time.time() + 8 * 86400):
        (guard,) = desk.cms("GET", f"{path}/results").json["comparisons"][0]["conversions"]
    assert guard["complete"] and "may come" not in guard["text"]


@pytest.mark.slow
def test_the_holdout_is_not_behind_because_its_readers_clicked_beside_the_picks(desk):
    desk.put_slot(holdout=0.5)
    desk.sync()
    readers = [f"r{n}" for n in range(500)]
    visit(desk, readers, lambda _, pick: pick["bucket"] == "auto")
    convert(desk, [{"reader": reader} for reader in readers])
    assert 200 < desk.stats()["conversions"]["subscription"] < 300
    holdout = Experiment.objects.get(standing=True, status="running")
    (guard,) = call(desk, "GET", f"experiments/{holdout.pk}/results")["comparisons"][0][
        "conversions"
    ]
    assert guard["conversions"] + guard["control_conversions"] == 500
    assert guard["low"] < 0 < guard["high"]


def test_a_readers_further_conversions_widen_the_range(desk):
    for order in range(3):
        with time_machine.travel(time.time() + 100 * order):
            clicked(desk, reader=READER)
            from_server(desk, reader=READER, id=order)
            desk.sync()
    assert sum(BucketConversions.objects.values_list("squares", flat=True)) == 3**2


@pytest.mark.parametrize("page", [{}, {"cards": ""}])
def test_a_variant_has_the_conversions_that_follow_its_clicks_also_after_the_test(desk, page):
    test = call(
        desk, "POST", "headline-tests", {"article": "a0", "variants": [{"title": "B"}]}, 201
    )
    path, clicks = f"headline-tests/{test['id']}", {}
    for n in range(30):
        reply = desk.picks(candidates="a0", reader=f"r{n}", **page).json
        pick = reply["slots"]["top"]
        shown = reply.get("tests", pick)
        desk.report(pick, "click")
        desk.report(shown, "click")
        clicks.setdefault(shown["articles"][0]["variant"], []).append({"reader": f"r{n}"})
    desk.sync()
    call(desk, "POST", f"{path}/stop", {"keep": 1})
    original, other = (clicks[variant["id"]] for variant in test["variants"])
    with time_machine.travel(time.time() + 86400):
        convert(desk, original[:2] + other[:3])
    variants = call(desk, "GET", path)["variants"]
    assert [v["conversions"] for v in variants] == [{"subscription": 2}, {"subscription": 3}]
    assert variants[1]["guards"][0]["kind"] == "too_few"
    assert desk.stats()["conversions"] == {"subscription": 5}


@pytest.mark.parametrize(
    ("goals", "start"),
    [
        (["clicks"], "More clicks, "),
        (["weighted"], "More engagement, "),
        (["engaged", "conversions"], "More engaged clicks, "),
        (["clicks", "engaged"], ""),
    ],
)
def test_a_winner_has_more_of_what_its_slots_go_by(desk, goals, start):
    for goal in goals:
        desk.put_slot(goal, goal=goal, holdout=0)
    desk.put_slot("elsewhere", goal="weighted")
    body = {"article": "a0", "variants": [{"title": "B"}]}
    test = call(desk, "POST", "headline-tests", body, 201)
    readers = [{"reader": f"r{n}"} for n in range(30)]
    for n, reader in enumerate(readers):
        slot = goals[n % len(goals)]
        desk.report(desk.picks(slot, candidates="a0", **reader).json["slots"][slot], "click")
    desk.sync()
    convert(desk, readers)
    call(desk, "POST", f"headline-tests/{test['id']}/stop", {"keep": 1})
    HeadlineTest.objects.update(status=HeadlineTest.Status.WINNER)
    (guard,) = call(desk, "GET", f"headline-tests/{test['id']}")["variants"][1]["guards"]
    assert guard["text"].startswith(start)
    assert start or not guard["text"].startswith(("More clicks", "More engaged"))
