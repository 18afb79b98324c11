"""What `auto` earns through HTTP on several workers, beside the simulator's figure.

python -m benchmarks.live [--workers 4] [--slots 8] [--views 6000]

Each slot is a world of its own.
"""

import argparse
import tempfile
from functools import partial

import numpy as np

from experiments.engine.policies import make_policy
from experiments.engine.simulation.summary import interval
from tests.harness.live_and_simulated import an_hour, play_all, simulated
from tests.harness.server import Server


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("workers", 4), ("slots", 8), ("views", 6000)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    scenarios = [an_hour(options.views, seed) for seed in range(options.slots)]
    with tempfile.TemporaryDirectory() as folder, Server(folder, options.workers) as server:
        live = play_all(server, scenarios)
    expected = [simulated(scenario) for scenario in scenarios]
    print("Share of the oracle's clicks, with a 95% interval over the slots")
    for name, shares in (
        ("Through HTTP", live),
        ("Simulator", expected),
        ("Difference", np.subtract(live, expected).tolist()),
        (
            "Random, simulated",
            [simulated(scenario, partial(make_policy, "random")) for scenario in scenarios],
        ),
    ):
        print("{:20}{:7.1%} ({:.1%} to {:.1%})".format(name, *interval(shares)))


if __name__ == "__main__":
    main()
