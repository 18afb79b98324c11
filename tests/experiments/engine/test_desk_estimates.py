"""The desk's two estimators, against simulated truth."""

import numpy as np
import pytest

from experiments.engine.stats.pin_effect import MinuteSeries
from experiments.engine.stats.position_correction import CorrectedRate, PositionCorrection, trend

WEIGHTS = np.array([1, 0.5, 0.4, 0.15])


def ranked_stories(rng, hours=12, stories=8):
    """Better stories mostly stand higher, and all fade: what misleads a plain average."""
    rates = np.sort(rng.uniform(0.02, 0.15, stories))[::-1]
    shares = np.full((stories, 4), 0.03) + 0.8 * np.eye(stories, 4)
    views = rng.poisson(1000 * shares, (hours, stories, 4))
    truth = np.outer(np.linspace(1.5, 1, hours), rates)
    clicks = rng.binomial(views, truth[:, :, None] * WEIGHTS)
    return views.astype(float), clicks.astype(float), truth


def test_corrected_rates_cover_the_truth():
    rng, covered, weights = np.random.default_rng(1), [], []
    for _ in range(150):
        views, clicks, truth = ranked_stories(rng)
        positions = PositionCorrection(views.reshape(-1, 4), clicks.reshape(-1, 4))
        weights.append(positions.weights)
        for story, true in enumerate(truth[-1]):
            rate = positions.rate(views[-1, story], clicks[-1, story].sum())
            covered.append(rate.low <= true <= rate.high)
    assert np.mean(weights, axis=0) == pytest.approx(WEIGHTS, rel=0.06)
    assert 0.93 < np.mean(covered) < 0.99


def test_a_story_only_ever_seen_low_down_gets_a_wide_range():
    positions = PositionCorrection(
        np.array([[9000.0, 0], [0, 9000]]), np.array([[900.0, 0], [0, 450]])
    )
    lead, lower = (
        positions.rate(9000 * row, n) for row, n in zip(np.eye(2), (900, 450), strict=True)
    )
    assert lead.high - lead.low < 0.015
    assert lower.low < 0.05 < 0.15 < lower.high
    assert positions.rate(np.zeros(2), 0) is None


def test_a_trend_must_exceed_chance():
    before = CorrectedRate(0.05, 0.04, 0.06)
    assert [trend(CorrectedRate(v, v - 0.01, v + 0.01), before) for v in (0.03, 0.06, 0.08)] == [
        -1,
        0,
        1,
    ]


def pinned_week(rng, views, effect):
    """A rate that wanders by a fifth over some hours, and a pin of two hours."""
    minutes = np.arange(7 * 1440)
    wander = np.convolve(rng.normal(size=len(minutes) + 239), np.ones(240), "valid") / 240**0.5
    rates = 0.06 * np.exp(0.2 * wander)
    start = int(rng.integers(1440, 6 * 1440))
    pinned = (minutes >= start) & (minutes < start + 120)
    seen = rng.poisson(views, len(minutes))
    clicks = rng.binomial(seen, rates * np.where(pinned, effect, 1))
    series = MinuteSeries(*np.array([60 * minutes, seen, clicks, seen * pinned], float))
    truth = clicks[pinned].sum() - (seen * rates)[pinned].sum()
    return series.effect([(60 * start, 60 * (start + 120))]), truth


@pytest.mark.parametrize("views", [20, 2000])
def test_a_pins_range_covers_its_true_cost_under_drift(views):
    rng = np.random.default_rng(2)
    runs = [pinned_week(rng, views, 0.5) for _ in range(200)]
    assert np.mean([found.low <= truth <= found.high for found, truth in runs]) > 0.92
    assert np.mean([found.high < 0 for found, _ in runs]) > 0.8


def test_a_pin_with_nothing_around_it_has_no_estimate():
    assert MinuteSeries(*np.array([[0.0, 100, 10, 100]]).T).effect([(0, 60)]) is None
    assert MinuteSeries(*np.zeros((4, 0))).effect([(0, 60)]) is None
