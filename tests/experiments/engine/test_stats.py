import math
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from experiments.engine.stats.confidence_sequence import Lift
from experiments.engine.stats.moments import PAGE_CLICKS, REWARD, Moments, StoredSums, lifts
from experiments.engine.stats.period_counts import analyse
from experiments.engine.stats.planning import PlannedTraffic, days_to_go, forecast
from experiments.engine.stats.ranges import reshare
from experiments.engine.stats.split import check_split
from experiments.engine.stats.sufficient_stats import (
    DEVICE,
    NOTHING,
    SEGMENT,
    WHOLE,
    SufficientStats,
)
from experiments.engine.stats.ttest import SampleSummary, daily_t_test, t_test
from experiments.engine.stats.verdict import judge
from tests.harness.simulated_experiments import LOOKS, RAMP, page_view_intervals, reader_lifts

EVEN, STEADY, DRIFT = np.full(LOOKS, 0.5), np.full(LOOKS, 0.05), np.linspace(0.08, 0.03, LOOKS)


def last_lift(*periods):
    """Each period is the control's views and clicks, then the bucket's."""
    counts = {str(i): {"control": row[:2], "b": row[2:]} for i, row in enumerate(periods)}
    return list(analyse({"e": counts}))[-1].lift


@pytest.mark.parametrize("lift", [0, 0.3, -0.5])
@pytest.mark.parametrize(
    ("views", "shares", "rates"),
    [
        (5000, EVEN, STEADY),
        (5000, RAMP, DRIFT),
        (50_000, np.full(LOOKS, 0.01), STEADY),
        (50_000, np.full(LOOKS, 0.99), DRIFT),
        (6, np.full(400, 0.5), np.full(400, 0.6)),
    ],
)
def test_the_interval_holds_the_true_lift_at_every_look(views, shares, rates, lift):
    low, high = page_view_intervals(np.random.default_rng(1), 600, views, shares, rates, lift)
    assert np.isfinite(high[:, -1]).all()
    assert ((low > lift) | (high < lift)).any(1).mean() <= 0.05


def test_a_tenth_more_clicks_is_found_within_100000_views_a_bucket():
    low, _ = page_view_intervals(np.random.default_rng(2), 1000, 5000, EVEN, STEADY, 0.1)
    assert (low > 0).any(1).mean() >= 0.95


def test_a_ramp_while_clicks_fall_is_no_simpsons_paradox():
    lift = last_lift((99_000, 9900, 1000, 110), (50_000, 1000, 50_000, 1100))
    assert lift.estimate == pytest.approx(0.1)
    assert lift.low < 0.1 < lift.high


def test_a_bucket_without_a_click_is_worse_and_few_clicks_say_nothing():
    assert last_lift((10_000, 500, 10_000, 0)).high < -0.9
    assert last_lift((10_000, 0, 10_000, 500)).low > 5
    assert last_lift((50, 2, 50, 3)) == Lift(pytest.approx(0.5))
    assert last_lift((0, 0, 0, 0)) == Lift()


def test_more_buckets_widen_the_interval_from_when_they_join():
    two = {"control": (10_000, 500), "b": (10_000, 550)}
    looks = list(analyse({"e": {"1": two, "2": {**two, "c": (10_000, 500)}}}))
    assert looks[0].lift == last_lift((10_000, 500, 10_000, 550))
    assert looks[1].lift.low < last_lift(*[(10_000, 500, 10_000, 550)] * 2).low
    assert (looks[2].bucket, looks[2].lift) == ("c", Lift())


@pytest.mark.slow
def test_heavy_readers_fool_an_analysis_by_page_view_but_not_one_by_reader():
    def false_calls(known, runs):
        rng = np.random.default_rng(3)
        looks = (reader_lifts(rng, 400, 500, RAMP, DRIFT * 2, 0, known) for _ in range(runs))
        return np.mean([any(look.differs for look in run) for run in looks])

    assert false_calls(True, 40) <= 0.05
    assert false_calls(False, 15) > 0.2


def test_a_real_lift_is_found_by_reader():
    lift = reader_lifts(np.random.default_rng(4), 10_000, 2000, RAMP, STEADY, 0.5)[-1]
    assert 0 < lift.low < 0.5 < lift.high


def blocks_of(batches, cut):
    blocks = {}
    for batch in batches:
        for part, sums in batch.sums().items():
            if (part.cut, part.value) == cut:
                key, block = (part.phase, part.bucket), StoredSums.parse(StoredSums.of(sums).dump())
                blocks[key] = blocks[key].plus(block) if key in blocks else block
    return blocks


@pytest.mark.parametrize("cut", [(WHOLE, 0), (SEGMENT, 1), (DEVICE, 0)])
@pytest.mark.parametrize("metric", [REWARD, PAGE_CLICKS])
def test_running_sums_give_the_variance_that_the_raw_page_views_give(cut, metric):
    rng = np.random.default_rng(5)
    batches, histories = [SufficientStats() for _ in range(3)], defaultdict(dict)
    pages = [
        (int(rng.integers(30)), tuple(rng.integers([3, 3, 2, 2]).tolist()), [NOTHING])
        for _ in range(300)
    ]
    for index in rng.integers(300, size=900):  # clicks and reading times come late, in any order
        reader, cell, states = pages[index]
        states.append((1, rng.normal(1), states[-1][2] + rng.integers(2)))
        history = histories[reader] if reader > 9 else None
        batches[rng.integers(3)].add(cell, 0, states[-2], states[-1], history)
    units = defaultdict(lambda: np.zeros((3, 3)))
    for index, (reader, cell, states) in enumerate(pages):
        if cell[1] > 0 and (cut[0] == WHOLE or cell[cut[0] + 1] == cut[1]):
            units[reader if reader > 9 else -index][cell[0]] += states[-1]
    raw, weights = np.array(list(units.values())), np.array([1.0, 2.5, 0.7])
    n, y = raw[..., 0], raw[..., {REWARD: 1, PAGE_CLICKS: 2}[metric]]
    expected = (((y - n * y.sum(0) / n.sum(0)) @ (weights / n.sum(0))) ** 2).sum()
    moments = Moments(blocks_of(batches, cut), range(3))
    assert moments.variance(moments.arm([1, 2]), metric, weights).variance == pytest.approx(
        expected
    )


def test_two_readers_are_too_few_however_much_they_click():
    batch, histories = SufficientStats(), [{}, {}]
    for page in range(4000):
        bucket, click = page % 2, page % (3 if page % 2 else 20) == 0
        batch.add((1, bucket, 0, 0), 0, NOTHING, (1, click, click), histories[bucket])
    moments = Moments(blocks_of([batch], (WHOLE, 0)), [1])
    assert moments.arm([1]).totals.units[0] == 1
    assert not lifts([moments.contrast(moments.arm([1]), moments.arm([0]), REWARD)])[0].differs


def test_the_split_check_knows_the_weights_and_keeps_phases_apart():
    assert check_split([([95_050, 4950], [95, 5]), ([50_100, 49_900], [1, 1])]).ok
    broken = check_split([([9500, 500], [95, 5]), ([51_500, 48_500], [1, 1])])
    assert (broken.ok, broken.worst) == (False, 1)
    assert not check_split([([100, 1], [1, 0])]).ok
    assert check_split([([0, 0], [1, 1])]).ok


def test_the_split_check_stays_quiet_under_watching():
    seen = np.random.default_rng(6).multinomial(2000, [0.9, 0.09, 0.01], (300, LOOKS)).cumsum(1)
    assert all(check_split([(look, [90, 9, 1])]).ok for run in seen.tolist() for look in run)


def test_the_thesis_table_5_1():
    result = t_test(SampleSummary(7, 0.148, 0.029), SampleSummary(7, 0.123, 0.020))
    assert (round(result.t, 2), result.degrees_of_freedom) == (1.88, 12)
    assert (round(result.p, 3), round(result.p_one_sided, 3)) == (0.085, 0.042)


@pytest.mark.parametrize("days", [2, 3, 8, 91])
def test_the_t_test_agrees_with_scipy(days):
    rng = np.random.default_rng(days)
    bucket, control = rng.normal(0.05, 0.01, days), rng.normal(0.052, 0.01, 3)
    ours, theirs = daily_t_test(bucket.tolist(), control.tolist()), stats.ttest_ind(bucket, control)
    assert (ours.t, ours.p) == pytest.approx((theirs.statistic, theirs.pvalue))
    assert daily_t_test([0.1], [0.1, 0.2]) is daily_t_test([0.1, 0.1], [0.2, 0.2]) is None


@pytest.mark.parametrize(
    ("lift", "kind", "words"),
    [
        (Lift(0.12, 0.02, 0.23), "better", "12% better than A (between +2.0% and +23%)"),
        (Lift(-0.12, -0.2, -0.03), "worse", "12% worse"),
        (Lift(0.0, -0.04, 0.04), "no_difference", "within 5%"),
        (Lift(0.03, -0.04, 0.1), "not_yet", "about 3 days"),
        (Lift(), "not_yet", "too little data"),
    ],
)
def test_verdicts_in_words(lift, kind, words):
    verdict = judge(lift, bucket="B", control="A", days=3, share=0.05)
    assert verdict.kind == kind
    assert words in verdict.text
    assert ("5.0% of the traffic. A small bucket" in verdict.text) == (lift.high is not None)
    assert judge(lift, bucket="B", control="A", split_ok=False).kind == "not_yet"


def test_the_forecast_comes_true():
    plan = forecast(PlannedTraffic(10_000, 0.05, 0.95, share=0.2, control_share=0.8), 0.1)
    views, shares = plan.views // LOOKS, np.full(LOOKS, 0.2)
    low, _ = page_view_intervals(np.random.default_rng(7), 1000, views, shares, STEADY, 0.1)
    assert (low[:, -1] > 0).mean() == pytest.approx(0.8, abs=0.05)
    assert plan.enough
    assert not forecast(PlannedTraffic(500, 0.05, 0.95), 0.05).enough


def test_time_to_go_is_about_the_time_it_takes():
    day = (5000, 250, 5000, 265)
    needed = next(days for days in range(1, 99) if last_lift(*[day] * days).differs)
    guess = 10 + days_to_go(last_lift(*[day] * 10), 0.05, 0.05, 1 / 10)
    assert guess == pytest.approx(needed, rel=0.3)


def owners(ranges):
    points = (np.arange(2000) + 0.5) / 2000
    return np.array([b for b, _ in ranges])[np.searchsorted([end for _, end in ranges], points)]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(*[st.integers(0, 100)] * 4).filter(any), min_size=2, max_size=6))
def test_a_new_split_moves_only_the_readers_that_it_must(splits):
    ranges, before = [], None
    for split in splits:
        shares = np.array(split) / sum(split)
        new = reshare(ranges, dict(enumerate(split)))
        assert np.bincount(owners(new), minlength=4) / 2000 == pytest.approx(shares, abs=0.005)
        assert reshare(new, dict(enumerate(split))) == new
        if ranges:
            moved = (owners(new) != owners(ranges)).mean()
            assert math.isclose(moved, np.abs(shares - before).sum() / 2, abs_tol=0.005)
        ranges, before = new, shares
