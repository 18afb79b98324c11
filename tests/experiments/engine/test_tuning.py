import json
from dataclasses import asdict, replace

import pytest

from experiments.engine.policies import make_policy
from experiments.engine.replay.log import UnusableLog
from experiments.engine.simulation.runner import run
from experiments.engine.simulation.worlds import World
from experiments.engine.tuning.fitting import count_log, fit_world
from experiments.engine.tuning.sweep import PolicyChoice, tune
from tests.harness.simulated_logs import simulated_log, steady_log
from tests.harness.thesis_worlds import mean, steady_world, two_buckets

WORLD = World(
    views_per_day=40_000, days=2, warmup_hours=0, pool=12, lifetime_hours=4, half_life_hours=3,
    ctr=0.06, positions=3, segments=3, half_life_spread=0.1, surges=0,
)  # fmt: skip


@pytest.mark.parametrize("policy", ["random", "thompson"])
@pytest.mark.slow
def test_the_world_is_recovered_whatever_policy_wrote_the_log(policy):
    world, notes = fit_world(count_log(simulated_log(WORLD.scenario(1), policy)))
    assert (world.pool, world.positions, world.segments, notes) == (12, 3, 3, [])
    for name in ("views_per_day", "lifetime_hours", "daily_cycle"):
        assert getattr(world, name) == pytest.approx(getattr(WORLD, name), rel=0.06)
    for name in ("half_life_hours", "ctr", "position_decay", "story_spread", "taste"):
        assert getattr(world, name) == pytest.approx(getattr(WORLD, name), rel=0.35)


def test_equal_tastes_are_not_mistaken_for_different_ones():
    scenario = replace(WORLD, taste=0, story_taste=0).scenario(1)
    world, _ = fit_world(count_log(simulated_log(scenario, "random")))
    assert max(world.taste, world.story_taste) < 0.1


def test_a_fixed_catalogue_has_no_turnover():
    world, notes = fit_world(count_log(steady_log([0.02, 0.1, 0.05], [0.3, 0.4, 0.3], 9000)))
    assert len(world.scenario().ids) == 3
    assert "less than a day" in notes[0]


def test_too_few_clicks_are_refused():
    with pytest.raises(UnusableLog, match="at least 30"):
        fit_world(count_log(steady_log([0.02, 0.1], [0.5, 0.5], 100)))


@pytest.mark.slow
def test_the_recommendation_beats_a_bad_setting():
    world, shares = World(views_per_day=40_000, days=0.25, warmup_hours=1, segments=2), []
    bad = PolicyChoice("epsilon-greedy", {"epsilon": 0.8})
    tuning = tune(world, current=bad, seeds=1, progress=shares.append)
    assert tuning.random_ctr < tuning.current.ctr < tuning.recommended.ctr < tuning.oracle_ctr
    assert tuning.auto.ctr > tuning.current.ctr
    swept = {sweep.setting for sweep in tuning.sweeps}
    assert swept == {"alpha", "epsilon", "window_hours", "segmented"}
    assert shares == sorted(shares)
    assert shares[-1] == 1
    json.dumps(asdict(tuning), allow_nan=False)


@pytest.mark.slow
def test_the_thesis_alpha_beats_both_extremes():
    def ctr(alpha):
        world = steady_world(5000, hours=2)
        return mean([run(world, make_policy("ucb", {"alpha": alpha}), s) for s in range(20)])

    assert ctr(0) < ctr(0.4) > ctr(1.6)


@pytest.mark.slow
def test_ucb_beats_epsilon_greedy_in_the_thesis_set_up():
    random, ucb = two_buckets("random", 0, days=3), two_buckets("ucb", 0, days=3)
    assert abs(random[0]) < 0.02
    assert ucb[2] > random[2] + 0.2
