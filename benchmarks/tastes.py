"""What context and taste gain or cost in a simulated world, and what the slot itself estimates.

python -m benchmarks.tastes [--seeds 5] [--views 100]
"""

import argparse

import numpy as np
from scipy import stats

from tests.harness.simulated_tastes import serve


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--views", type=int, default=100, help="Page views in two minutes")
    options = parser.parse_args()
    for taste in (0.0, 0.7, 1.4):
        lifts, gains = [], []
        for seed in range(options.seeds):
            ours, plain = (serve(seed, taste, factor=f, views=options.views) for f in (True, False))
            lifts.append(ours.clicks / plain.clicks - 1)
            gains.append(ours.weights.gain or [np.nan] * 3)
        reach = stats.sem(lifts) * stats.t.ppf(0.975, len(lifts) - 1)
        estimate, low, high = np.mean(gains, axis=0)
        print(
            f"Own subject {np.exp(taste):.0f}x: {np.mean(lifts):+.1%} ± {reach:.1%} clicks;"
            f" the slot's own estimate {estimate:+.1%} ({low:+.1%} to {high:+.1%})",
            flush=True,
        )


if __name__ == "__main__":
    main()
