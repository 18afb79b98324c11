from statistics import fmean

from benchmarks.live import an_hour, play_all, simulated


def test_two_workers_earn_what_the_simulator_says(server):
    scenarios = [an_hour(2400, seed) for seed in range(4)]
    live = fmean(play_all(server, scenarios, rounds=15))
    assert abs(live - fmean(map(simulated, scenarios))) < 0.08
    assert live > fmean(simulated(scenario, "random") for scenario in scenarios) + 0.2
