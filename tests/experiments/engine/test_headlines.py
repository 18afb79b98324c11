import numpy as np
import pytest

from experiments.engine.headlines.bandit import (
    LIKELY,
    NO_DIFFERENCE,
    WINNER,
    HeadlineBandit,
    effective_clicks,
)
from tests.harness.simulated_headlines import LEVELS, even_then_winner, simulate, thompson

DECAY = LEVELS["decaying to a tenth"]


@pytest.mark.parametrize(
    ("level", "variants"), [("decaying to a tenth", 2), ("moving up and down the page", 4)]
)
def test_identical_variants_seldom_yield_a_winner(level, variants):
    rates = np.full((200, variants), 0.05)
    run = simulate(rates, 50_000, np.random.default_rng(1), LEVELS[level])
    assert set(run.outcome) <= {WINNER, LIKELY, NO_DIFFERENCE}
    assert (run.outcome == WINNER).mean() <= 0.05
    assert not run.kept[run.outcome == NO_DIFFERENCE].any()


def test_a_clearly_better_variant_wins_while_the_story_fades():
    run = simulate(np.tile([0.04, 0.07, 0.035], (50, 1)), 50_000, np.random.default_rng(2), DECAY)
    assert (run.kept == 1).mean() >= 0.9


def test_an_unproven_lead_is_kept_at_the_deadline():
    run = simulate(np.tile([0.013, 0.0156], (200, 1)), 20_000, np.random.default_rng(2))
    assert (run.kept == 1).mean() > 0.8
    assert (run.outcome == LIKELY).mean() > 0.6


@pytest.mark.parametrize(("clicks", "lift"), [([10, 72], 6.2), ([100, 720], 6.2)])
def test_a_huge_gap_is_reported_as_huge(clicks, lift):
    bandit = HeadlineBandit(2)
    bandit.observe(np.array([[2000.0, 2000.0]]), np.array([clicks], float))
    low, median, high = bandit.lifts()[:, 0, 1]
    assert 0 < low < lift < high
    assert median == pytest.approx(lift, rel=0.2)


def test_no_variant_is_starved():
    bandit = HeadlineBandit(3)
    bandit.observe(np.full((1, 3), 5000.0), np.array([[500.0, 500.0, 0.0]]))
    assert bandit.evaluate(1e5, np.random.default_rng(5)).shares.min() > 0.003


def test_the_incumbent_stays_unless_it_is_beaten():
    for clicks, kept in (([2, 1, 2], 1), ([20, 20, 60], 2)):
        bandit = HeadlineBandit(3, incumbent=1, earlier_lift=0.3)
        bandit.observe(np.full((1, 3), 500.0), np.array([clicks], float))
        assert bandit.evaluate(0, np.random.default_rng(5)).kept[0] == kept


def test_two_good_variants_that_tie_do_not_bring_a_poor_original_back():
    run = simulate(np.tile([0.03, 0.06, 0.06], (50, 1)), 50_000, np.random.default_rng(3))
    assert (run.kept > 0).mean() >= 0.9


@pytest.mark.slow
def test_it_loses_fewer_clicks_than_thompson_sampling_and_an_even_split():
    rng = np.random.default_rng(4)
    rates = 0.013 * rng.lognormal(0, 0.2, (200, 5))
    ours = simulate(rates, 50_000, rng).regret.mean()
    assert ours < 0.85 * thompson(rates, 50_000, rng).regret.mean()
    assert ours < 0.75 * even_then_winner(rates, 50_000, rng).regret.mean()


def test_shares_that_shift_while_the_rate_falls_fool_nobody():
    bandit = HeadlineBandit(2)
    for views, rate in (([90_000, 10_000], 0.1), ([10_000, 90_000], 0.02)):
        bandit.observe(np.array([views], float), np.array([views]) * rate)
    result = bandit.evaluate(0, np.random.default_rng(5))
    assert bandit.lifts()[1, 0, 1] == pytest.approx(0, abs=0.02)
    assert result.outcome[0] == NO_DIFFERENCE


@pytest.mark.parametrize(
    "rounds",
    [
        [([1e7, 1e7], [9e6, 0])],
        [([1e7, 1e7], [0, 0])],
        [([100, 0], [100, 0]), ([0, 1e6], [0, 1]), ([1, 1e6], [30, 0])],
    ],
)
def test_extreme_counts_give_proper_shares(rounds):
    bandit = HeadlineBandit(2)
    for views, clicks in rounds:
        bandit.observe(np.array([views], float), np.array([clicks], float))
    result = bandit.evaluate(1e9, np.random.default_rng(6))
    assert result.shares.sum() == pytest.approx(1)
    assert np.isfinite(bandit.lifts()).all()


def test_the_size_of_a_reward_adds_no_evidence():
    clicks = np.array([[10.0, 30.0]])
    assert effective_clicks(clicks * 7, clicks.sum() * 49) == pytest.approx(clicks)
