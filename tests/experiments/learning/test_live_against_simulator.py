from functools import partial
from statistics import fmean

import pytest

from experiments.engine.policies import make_policy
from tests.harness.live_and_simulated import AsPlayed, EvenClicks, an_hour, play_all, simulated

ROUNDS = 10


def as_played(scenario):
    return AsPlayed(make_policy("auto"), scenario, ROUNDS, EvenClicks())


@pytest.mark.slow
@pytest.mark.once
def test_two_workers_earn_what_the_simulator_says(server):
    """Both sides meet the same stories, clicks and clock, so the noise is about 0.4 points."""
    scenarios = [an_hour(800, seed, ROUNDS) for seed in range(12)]
    live = fmean(play_all(server, scenarios, ROUNDS, EvenClicks))
    expected = fmean(simulated(each, partial(as_played, each)) for each in scenarios)
    assert live == pytest.approx(expected, abs=0.02)
    assert live > fmean(simulated(each, partial(make_policy, "random")) for each in scenarios) + 0.2
