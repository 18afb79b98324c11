"""What `auto` earns through HTTP on several workers, beside the simulator's figure.

python -m benchmarks.live [--workers 4] [--slots 8] [--views 6000]

Each slot is a world of its own: an hour with a new story every few minutes, played faster than
real time. So rates are constant, as the server's clock cannot be hurried.
"""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean

import numpy as np

from experiments.engine.policies import make_policy
from experiments.engine.simulation import Scenario, World, run
from experiments.engine.simulation.summary import interval
from tests.harness.api import eventually
from tests.harness.server import Server

SIMULATED_SEEDS = 10


def an_hour(views: int, seed: int) -> Scenario:
    return World(
        views_per_day=views * 24,
        days=1 / 24,
        warmup_hours=0,
        lifetime_hours=1,
        half_life_hours=np.inf,
        ctr=0.08,
        positions=2,
        drift=0,
        surges=0,
        slow_starters=0,
        daily_cycle=0,
    ).scenario(seed)


def simulated(scenario: Scenario, policy: str = "auto") -> float:
    """The share of the oracle's clicks."""
    results = [run(scenario, make_policy(policy), seed) for seed in range(SIMULATED_SEEDS)]
    return fmean(result.ctr / result.oracle_ctr for result in results)


def play(server: Server, slot: str, scenario: Scenario, rounds: int, seed: int) -> float:
    """The same share, through HTTP. Each round's events are counted before the next begins."""
    rng, weights = np.random.default_rng(seed), scenario.positions
    ids = [f"{slot}-{name}" for name in scenario.ids]
    rates = dict(zip(ids, scenario.ctr[:, 0, 0].tolist(), strict=True))
    server.put_slot(slot, size=len(weights), holdout=0)
    known = views = 0
    earned = possible = 0.0
    for minute in range(0, 60, 60 // rounds):
        published = int(scenario.published.searchsorted(minute, "right"))
        for story in range(known, published):
            server.put_article(ids[story], section=scenario.sections[story])
        known = published
        time.sleep(0.6)  # for the workers' next snapshot
        pool = ids[:known][::-1][: scenario.pool]
        offered = ",".join(pool)
        eventually(lambda offered=offered: server.shown(slot, candidates=offered))
        best = np.sort([rates[story] for story in pool])[::-1][: len(weights)] @ weights
        events = []
        for _ in range(round(scenario.traffic.sum() / rounds)):
            pick = eventually(lambda offered=offered: server.pick(slot, candidates=offered))
            possible += best
            for article, weight in zip(pick["articles"], weights, strict=True):
                chance = rates[article["id"]] * weight
                kind = "click" if rng.random() < chance else "view"  # a click implies its view
                events.append({"type": kind, "token": pick["token"], "article": article["id"]})
                earned += chance
        for start in range(0, len(events), 100):
            views += server.events(*events[start : start + 100]).json["accepted"]
        eventually(lambda views=views: server.stats(slot)["views"] == views, 60)
    return earned / possible


def play_all(server: Server, scenarios: list[Scenario], rounds: int) -> list[float]:
    with ThreadPoolExecutor(len(scenarios)) as sites:
        played = [
            sites.submit(play, server, f"slot{seed}", scenario, rounds, seed)
            for seed, scenario in enumerate(scenarios)
        ]
        return [share.result() for share in played]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("workers", 4), ("slots", 8), ("views", 6000)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    scenarios = [an_hour(options.views, seed) for seed in range(options.slots)]
    with tempfile.TemporaryDirectory() as folder, Server(folder, options.workers) as server:
        live = play_all(server, scenarios, 60)
    expected = [simulated(scenario) for scenario in scenarios]
    print("Share of the oracle's clicks, with a 95% interval over the slots")
    for name, shares in (
        ("Through HTTP", live),
        ("Simulator", expected),
        ("Difference", np.subtract(live, expected).tolist()),
        ("Random, simulated", [simulated(scenario, "random") for scenario in scenarios]),
    ):
        print("{:20}{:7.1%} ({:.1%} to {:.1%})".format(name, *interval(shares)))


if __name__ == "__main__":
    main()
