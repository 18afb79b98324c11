import numpy as np
import pytest

from experiments.engine.insights.overlooked import overlooked
from experiments.engine.insights.theme_trends import daily_trends, theme_shares
from experiments.engine.insights.underserved import RewardSums, favourites, score_segments


def day(rng, rates, sizes):
    totals = {}
    for segment, (rate, size) in enumerate(zip(rates, sizes, strict=True), 1):
        rewards = rng.poisson(rate * rng.gamma(0.7, 1 / 0.7, size))
        totals[segment] = RewardSums(size, rewards.sum(), (rewards**2).sum())
    return totals


def test_equal_segments_trip_the_papers_rule_but_rarely_get_a_card():
    rng = np.random.default_rng(0)
    days = [score_segments(day(rng, [1] * 10, rng.integers(30, 600, 10))) for _ in range(400)]
    assert np.mean([any(s.below_threshold for s in d) for d in days]) > 0.9
    assert np.mean([any(s.underserved for s in d) for d in days]) <= 0.05


@pytest.mark.parametrize("segments", [2, 3, 10])
def test_a_planted_segment_is_flagged(segments):
    totals = day(np.random.default_rng(0), [0.6] + [1] * (segments - 1), [1_000] * segments)
    assert [s.segment for s in score_segments(totals) if s.underserved] == [1]


def test_new_readers_and_tiny_segments_are_not_compared():
    totals = {0: RewardSums(9_000, 0, 0), 1: RewardSums(100, 90, 200), 2: RewardSums(100, 90, 200)}
    result = score_segments(totals | {3: RewardSums(5, 0, 0)})
    assert [(s.segment, s.below_threshold) for s in result] == [(1, False), (2, False)]


def test_favourites_are_unusual_for_the_segment_not_popular_or_lucky():
    reward = np.array([[300, 300, 300], [90, 20, 20], [1, 0, 0], [5, 60, 60]], float)
    views = np.array([[1_000] * 3, [1_000] * 3, [2] * 3, [1_000] * 3], float)
    [(row, times)] = favourites(reward, views, 0)
    assert row == 1
    assert 3 < times < 4.5


def test_trends_are_daily_means_of_standardised_shares():
    vectors = np.array([[0.9, 0.1], [0.9, 0.1], [0.1, 0.9], [0.1, 0.9], [0.5, 0.5]])
    trends = daily_trends(vectors, np.array([0, 0, 2, 2, -1]), 3)
    np.testing.assert_allclose(trends, [[1, -1], [np.nan, np.nan], [-1, 1]])
    np.testing.assert_allclose(theme_shares(vectors, np.array([3, 0, 1, 0, 0])), [0.7, 0.3])


def test_only_a_clearly_strong_story_with_few_views_is_overlooked():
    views = np.array([300, 300, 10, 5_000, 5_000, 5_000, 5_000])
    clicks = np.array([45, 17, 2, 750, 250, 250, 250])
    assert [(s.row, s.times) for s in overlooked(views, clicks, views * 0.05)] == [(0, 3)]
