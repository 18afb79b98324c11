import time
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
import time_machine

from experiments.abtests.counting import expire_readers
from experiments.abtests.results import results
from experiments.abtests.tasks import judge_experiments
from experiments.engine.stats.period_counts import analyse
from experiments.models import Experiment, ReaderTotals
from experiments.privacy.erasure import erase_reader
from experiments.privacy.export import export_reader
from newsroom.actions.base import CMS, OPERATOR
from newsroom.actions.sites import configure_site
from newsroom.models import AuditEntry
from tests.harness.simulated_experiments import heavy_readers
from tests.harness.traffic import call, running, visit

PHONE = {"User-Agent": "Mozilla/5.0 (iPhone; CPU iPhone OS 17_0 like Mac OS X) Mobile Safari/604.1"}


def by_bucket(rng, **rates):
    return lambda reader, pick: rng.random() < rates[pick["bucket"]]


@pytest.mark.slow
def test_results_equal_analyse_on_the_same_counts_over_a_ramp(desk, rng):
    path, periods = running(desk), {}
    for share, rate in ((0.1, 0.4), (0.5, 0.1)):
        call(desk, "POST", f"{path}/ramp", {"share": share})
        counts = periods[share] = {"control": [0, 0], "b": [0, 0]}

        def clicks(reader, pick, counts=counts, rate=rate):
            click = rng.random() < rate * (2 if pick["bucket"] == "b" else 1)
            counts[pick["bucket"]][0] += 1
            counts[pick["bucket"]][1] += click
            return click

        visit(desk, [None] * 3000, clicks)
    expected = list(analyse({"e": periods}))[-1].lift
    found = call(desk, "GET", f"{path}/results")
    (b,) = found["comparisons"]
    assert b["goal"]["lift"] == pytest.approx(expected.estimate)
    assert (b["goal"]["low"], b["goal"]["high"]) == pytest.approx(
        (expected.low, expected.high), 0.01
    )
    assert b["page_clicks"] == b["goal"] == pytest.approx(b["days"][-1]["so_far"])
    assert b["verdict"]["kind"] == "better"
    assert 0.1 < b["share"] < 0.5
    assert found["split"]["ok"]
    assert sum(bucket["page_views"] for bucket in found["buckets"]) == 6000

    judge_experiments()
    judge_experiments()
    assert "better than “control”" in AuditEntry.objects.get(verb="experiment_verdict").summary


@pytest.mark.slow
@pytest.mark.once
def test_identical_buckets_with_heavy_readers_are_not_called_different(desk):
    """Twenty slots on one page are twenty experiments: each hashes its readers afresh."""
    slots = [f"s{n}" for n in range(20)]
    same = [{"name": name, "policy": "editorial"} for name in ("control", "b")]
    for slot in slots:
        desk.put_slot(slot, holdout=0, allow_repeats=True)
    paths = [running(desk, slot, buckets=same) for slot in slots]
    rng = np.random.default_rng(1)
    activity, click_factor = heavy_readers(rng, 300)
    called, experiments = (
        set(),
        Experiment.objects.filter(standing=False).select_related("slot__site"),
    )
    for look in range(40):
        if look in (0, 10, 20):
            for path in paths:
                desk.cms("POST", f"{path}/ramp", {"share": 0.2 + look / 60})
            desk.sync()
        for reader in rng.choice(300, 75, p=activity):
            page = desk.picks(*slots, reader=f"r{reader}").json["slots"].values()
            kind = "click" if rng.random() < (0.25 - look / 400) * click_factor[reader] else "view"
            desk.events(*({"type": kind, "token": p["token"], "article": "a0"} for p in page))
        desk.sync()
        called |= {e.pk for e in experiments if results(e, False).comparisons[0].goal.differs}
    found = {path: desk.cms("GET", f"{path}/results").json for path in paths}
    assert len(called) <= 1
    assert sum(r["comparisons"][0]["goal"]["high"] is not None for r in found.values()) >= 10
    for result in found.values():
        assert result["split"]["ok"]
        assert sum(result["split"]["phases"][-1]["units"].values()) <= 300


def test_the_holdout_compares_the_editors_with_everything_else(desk, rng):
    desk.put_slot(holdout=0.3)
    desk.sync()
    clicks = by_bucket(rng, control=0.1, auto=0.25, a=0.25, **{"a-again": 0.25})
    visit(desk, [None] * 1500, clicks)
    running(desk, preset="aa")
    visit(desk, [None] * 1500, clicks, headers=PHONE)
    found = call(desk, "GET", "slots/top/holdout")
    (ours,) = found["comparisons"]
    assert ours["verdict"]["kind"] == "better"
    assert ours["share"] == pytest.approx(0.7)
    assert {d["name"]: d["page_views"] + d["control_page_views"] for d in ours["devices"]} == {
        "Phone": 1500,
        "Other": 1500,
    }
    assert ours["segments"][0]["goal"] == ours["goal"]


def test_lost_events_in_one_bucket_withhold_the_verdict(desk):
    path = running(desk)
    picks = [desk.pick() for _ in range(1200)]
    for index, pick in enumerate(picks):
        if pick["bucket"] == "control" or index % 2:
            desk.report(pick, "click" if pick["bucket"] == "b" or index % 5 == 0 else "view")
    desk.sync()
    found = call(desk, "GET", f"{path}/results")
    assert not found["split"]["ok"]
    assert found["comparisons"][0]["verdict"]["kind"] == "not_yet"
    assert "did not split" in found["comparisons"][0]["verdict"]["text"]


def test_the_goal_late_reading_times_and_clicks_elsewhere_on_the_page(desk):
    desk.put_slot(goal="engaged")
    desk.put_slot("side")
    path = running(desk)
    page = desk.picks("top", "side", reader="r").json["slots"]
    for pick, kind, fields in (
        (page["top"], "click", {}),
        (page["side"], "click", {}),
        (page["top"], "read", {"seconds": 30}),
        (page["top"], "read", {"seconds": 40}),
    ):
        desk.report(pick, kind, **fields)
        desk.sync()
    buckets = call(desk, "GET", f"{path}/results")["buckets"]
    (own,) = (bucket for bucket in buckets if bucket["page_views"])
    assert (own["page_views"], own["reward"], own["page_clicks"]) == (1, 1, 2)
    desk.put_slot(goal="clicks")
    assert not any(b["page_views"] for b in call(desk, "GET", f"{path}/results")["buckets"])


def test_days_are_the_newsrooms_and_feed_the_t_test_and_the_time_to_go(desk, rng):
    configure_site(OPERATOR, desk.site, time_zone="Asia/Kolkata")
    start = (datetime.now(UTC) + timedelta(days=1)).replace(hour=18, minute=45)
    with time_machine.travel(start) as clock:
        path = running(desk)
        for _ in range(4):
            desk.sync()
            visit(desk, [None] * 400, lambda *_: rng.random() < 0.2)
            clock.shift(timedelta(days=1))
        (b,) = call(desk, "GET", f"{path}/results")["comparisons"]
        plan = call(desk, "GET", "slots/top/forecast", lift=0.2)
    assert b["days"][0]["date"] == (start + timedelta(days=1)).date().isoformat()
    assert [day["page_views"] + day["control_page_views"] for day in b["days"]] == [400] * 4
    assert b["t_test"]["degrees_of_freedom"] == 4
    if b["verdict"]["kind"] == "not_yet":
        assert b["verdict"]["days_to_go"] > 0
    assert 10 < plan["days"] < 60


def test_a_forecast_without_traffic_asks_for_estimates(desk):
    assert call(desk, "GET", "slots/top/forecast", status=400).keys() == {"daily_views", "ctr"}
    assert call(desk, "GET", "slots/top/forecast", daily_views=50_000, ctr=0.05)["enough"]
    assert not call(desk, "GET", "slots/top/forecast", daily_views=500, ctr=0.05)["enough"]


def test_erasure_and_expiry_leave_the_results_as_they_were(desk, rng):
    path = running(desk)
    picks = visit(desk, [f"r{n % 200}" for n in range(1000)], lambda *_: rng.random() < 0.2)
    before = call(desk, "GET", f"{path}/results")["comparisons"][0]["goal"]
    assert export_reader(desk.site, "r0")["experiment_totals"][0]["page_views"] == 5
    erase_reader(CMS, desk.another_site().site, "r0")
    assert ReaderTotals.objects.count() == 200
    erase_reader(CMS, desk.site, "r0")
    assert export_reader(desk.site, "r0")["experiment_totals"] == []
    expire_readers(int(time.time()) - 3600)
    assert ReaderTotals.objects.count() == 199
    expire_readers(int(time.time()) + 1)
    assert not ReaderTotals.objects.exists()
    assert call(desk, "GET", f"{path}/results")["comparisons"][0]["goal"] == before
    desk.report(picks[0], "click")
    desk.sync()
    after = call(desk, "GET", f"{path}/results")
    assert after["comparisons"][0]["goal"] == pytest.approx(before, abs=0.05)
    assert sum(after["split"]["phases"][0]["units"].values()) == 200
