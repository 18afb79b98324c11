from dataclasses import replace

import numpy as np
import pytest

from experiments.engine.policies import make_policy
from experiments.engine.replay.evaluate import evaluate
from experiments.engine.replay.log import UnusableLog, with_pools
from experiments.engine.simulation.runner import run
from experiments.engine.simulation.worlds import World
from tests.harness.simulated_logs import simulated_log, steady_log

RATES = [0.02, 0.1, 0.05, 0.03]
EVEN, SKEWED = [0.25] * 4, [0.05, 0.7, 0.2, 0.05]
WORLD = World(views_per_day=100_000, days=1, warmup_hours=0, pool=5, lifetime_hours=4)


def replay(log, policy, **options):
    return evaluate(log, policy, np.random.default_rng(0), **options)


@pytest.fixture(scope="module")
def random_log():
    return simulated_log(WORLD.scenario(1), "random")


def test_algorithm_3_1_keeps_the_matching_views():
    log = steady_log(RATES, EVEN, 4000)
    result = replay(log, "editorial")
    assert result.uniform
    assert result.matched == (log.story == 0).sum()
    assert result.estimates["replay"].value == pytest.approx(log.click[log.story == 0].mean())
    assert result.effective_sample_size == pytest.approx(result.matched)


def test_weights_follow_the_textbook():
    log = steady_log(RATES, SKEWED, 5000)
    weights, result = 0.25 / log.propensity, replay(log, "random")
    assert "replay" not in result.estimates
    assert result.estimates["ips"].value == pytest.approx((weights * log.click).mean())
    assert result.estimates["snips"].value == pytest.approx(np.average(log.click, weights=weights))


def test_intervals_cover_the_truth(monkeypatch):
    monkeypatch.setattr("experiments.engine.replay.walk.MAX_ROUNDS", 10)
    results = [replay(steady_log(RATES, SKEWED, 2000, seed), "random") for seed in range(200)]
    for name in ("ips", "snips", "dr"):
        found = [result.estimates[name] for result in results]
        assert np.mean([e.low <= 0.05 <= e.high for e in found]) >= 0.93
        assert np.mean([e.value for e in found]) == pytest.approx(0.05, rel=0.03)
        assert np.mean([e.high - e.low for e in found]) < 5 * np.std([e.value for e in found])


def test_doubly_robust_survives_wrong_propensities():
    log = steady_log(RATES, SKEWED, 100_000)
    wrong = replace(log, propensity=log.propensity * np.array([1.5, 0.7, 1, 1])[log.story])
    estimates = replay(wrong, "random").estimates
    assert estimates["ips"].value > 0.055
    assert estimates["dr"].value == pytest.approx(0.05, rel=0.04)


@pytest.mark.parametrize("policy", ["random", "latest", "editorial"])
@pytest.mark.slow
def test_fixed_policies_match_the_simulator(random_log, policy):
    truth = run(WORLD.scenario(1), make_policy(policy)).ctr
    for estimate in replay(random_log, policy).estimates.values():
        assert abs(estimate.value - truth) < 0.8 * (estimate.high - estimate.low)


@pytest.mark.parametrize("policy", ["ucb", "thompson", "auto"])
@pytest.mark.slow
def test_a_learner_earns_what_it_would_on_the_kept_share_of_traffic(random_log, policy):
    scenario = WORLD.scenario(1)
    thinned = replace(scenario, traffic=scenario.traffic / WORLD.pool)
    truth = np.mean([run(thinned, make_policy(policy), seed).ctr for seed in range(3)])
    result = replay(random_log, policy)
    assert result.estimates["dr"].value == pytest.approx(truth, rel=0.07)
    assert any("could learn from only 20%" in note for note in result.notes)
    live = run(scenario, make_policy(policy)).ctr
    assert result.estimates["dr"].low < live < 1.05 * result.informed.high


@pytest.mark.slow
def test_lists_are_scored_at_every_position():
    scenario = replace(WORLD, positions=3).scenario(2)
    truth = run(scenario, make_policy("editorial")).ctr / 3
    result = replay(simulated_log(scenario, "random"), "editorial")
    assert result.estimates["snips"].value == pytest.approx(truth, rel=0.05)


@pytest.mark.slow
def test_a_log_that_explores_a_little_is_enough():
    scenario = WORLD.scenario(3)
    log = simulated_log(scenario, "epsilon-greedy", settings={"epsilon": 0.3})
    result, truth = replay(log, "random"), run(scenario, make_policy("random")).ctr
    assert result.logged.low > 1.2 * truth
    assert result.estimates["snips"].value == pytest.approx(truth, rel=0.06)


@pytest.mark.slow
def test_candidates_and_uniformity_are_inferred(random_log):
    bare = replace(random_log, pool=None, pools=(), propensity=None)
    assert (with_pools(bare).pool_sizes() == WORLD.pool).mean() > 0.98
    found, known = replay(bare, "latest"), replay(random_log, "latest")
    assert found.estimates["replay"].value == pytest.approx(known.estimates["replay"].value, 0.03)


def test_a_reward_other_than_clicks_is_estimated_too():
    log = steady_log(RATES, EVEN, 4000)
    result = replay(replace(log, reward=-2 * log.click), "editorial")
    reward = result.reward_estimates["ips"]
    assert reward.low < reward.value == pytest.approx(-2 * result.estimates["ips"].value)


def changed(log, **columns):
    return replace(log, **{name: make(log) for name, make in columns.items()})


@pytest.mark.parametrize(
    ("log", "policy", "reason"),
    [
        (steady_log(RATES, EVEN, 0), "ucb", "no views"),
        (steady_log(RATES, EVEN, 12), "ucb", "Only 12 views"),
        (steady_log([0, 0], [0.5, 0.5], 500), "ucb", "no clicks"),
        (steady_log(RATES, [0, 1, 0, 0], 2000), "random", "About 75% of this policy's choices"),
        (steady_log(RATES, [0, 1, 0, 0], 2000), "editorial", "About 100%"),
        (steady_log(RATES, [0.02, 0.9, 0.04, 0.04], 500), "editorial", "effective sample size"),
        (replace(steady_log(RATES, SKEWED, 2000), propensity=None), "ucb", "not uniformly random"),
        (replace(steady_log(RATES, EVEN, 2000), pool=None), "editorial", "candidates column"),
        (steady_log(RATES, EVEN, 2000), "latest", "published column"),
        (
            changed(steady_log(RATES, EVEN, 2000), propensity=lambda log: log.propensity / 3),
            "random",
            "do not fit",
        ),
    ],
)
def test_refusals_give_the_reason(log, policy, reason):
    with pytest.raises(UnusableLog, match=reason):
        replay(log, policy)
