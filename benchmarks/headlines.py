"""The headline bandit on the Upworthy Research Archive's tests, and on identical variants.

python -m benchmarks.headlines [regret|errors] [--file upworthy.csv]

Every other test of the file trains: the prior's spread and the bandit's constants come from those.
The rest are scored, with their shrunken rates as the truth. All methods update after the same
rounds. The archive is CC BY 4.0: Matias, Munger, Aubin Le Quere and Ebersole, 2021.
"""

import argparse
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from experiments.engine.headlines.bandit import WINNER
from experiments.engine.policies.base import Floats
from newsroom.tables import Table, TableError
from tests.harness.simulated_headlines import LEVELS, even_then_winner, simulate, thompson


def read_tests(path: Path) -> list[Floats]:
    """Each as [(views, clicks), variant]."""
    tests = defaultdict(list)
    for row in Table(path, ["clickability_test_id", "impressions", "clicks"]).rows():
        tests[row["clickability_test_id"]].append(
            (row.integer("impressions"), row.integer("clicks"))
        )
    arrays = (np.array(rows, dtype=float).T for rows in tests.values())
    return [test for test in arrays if test.shape[1] > 1 and test[1].sum() > 0]


def variances(test: Floats) -> tuple[float, Floats]:
    """Relative to the test's mean rate: the true rates' variance, and each variant's noise."""
    views, clicks = test
    mean = clicks.sum() / views.sum()
    noise = (1 - mean) / (mean * views)
    return float(np.var(clicks / views / mean, ddof=1) - noise.mean()), noise


def shrink(test: Floats, variance: float) -> Floats:
    views, clicks = test
    mean = clicks.sum() / views.sum()
    return mean + (clicks / views - mean) * variance / (variance + variances(test)[1])


def score(name: str, truths: list[Floats], repeats: tuple[int, int], misjudge: float = 1.0) -> None:
    sizes = sorted({len(rates) for rates in truths})
    groups = [np.array([rates for rates in truths if len(rates) == size]) for size in sizes]
    clear_tests = sum((g.max(1) > 1.2 * np.sort(g)[:, -2]).sum() for g in groups)
    for views, seeds in zip((20_000, 200_000), repeats, strict=True):
        lost = np.zeros((seeds, 2, 3))  # during and with after; ours, Thompson, the even split
        proven = right = 0.0
        for seed in range(seeds):
            rng = np.random.default_rng(seed)
            for rates in groups:
                runs = [simulate(rates, views, rng, misjudge=misjudge)]
                runs += [peer(rates, views, rng) for peer in (thompson, even_then_winner)]
                lost[seed] += [run.regret.sum() for run in runs]
                lost[seed, 1] += [run.regret_after(rates, views).sum() for run in runs]
                clear = rates.max(1) > 1.2 * np.sort(rates)[:, -2]
                proven += (runs[0].outcome == WINNER)[clear].sum()
                right += (runs[0].kept == rates.argmax(1))[clear].sum()
        during, overall = (lost.mean(0)[:, :1] / lost.mean(0)[:, 1:]).tolist()
        error = (lost[:, 0, 0] / lost[:, 0, 1]).std(ddof=1) / seeds**0.5
        print(
            f"{name}, {views:,} views: {during[0]:.3f}x (± {error:.3f}) Thompson's regret, and "
            f"{during[1]:.3f}x an even split's; with as many views afterwards, {overall[0]:.3f}x "
            f"and {overall[1]:.3f}x. A lead of 20% or more is kept in "
            f"{right / seeds / clear_tests:.0%}, and proven in {proven / seeds / clear_tests:.0%}",
            flush=True,
        )


def regret(path: Path, repeats: int) -> None:
    tests = read_tests(path)
    training, scored = tests[::2], tests[1::2]
    variance = float(np.mean([variances(test)[0] for test in training]))
    print(f"Spread {variance**0.5:.3f}, from {len(training)} tests; {len(scored)} others scored")
    common = [shrink(test, variance) for test in scored]
    score("Shrunk by the common spread", common, (6 * repeats, repeats))  # short tests are noisy
    own = [shrink(test, max(variances(test)[0], 0.0)) for test in scored]
    score("Shrunk by each test's own spread", own, (repeats, repeats))
    score("Common spread, expecting three times the traffic", common, (2, 2), misjudge=3)


def errors(tests: int = 300) -> None:
    print(f"Simulated. Identical variants that yield a winner, of {tests} tests of 200,000 views:")
    for name, level in LEVELS.items():
        found = []
        for variants in (2, 4, 11):
            rng = np.random.default_rng(variants)
            run = simulate(np.full((tests, variants), 0.04), 200_000, rng, level)
            found.append(f"{(run.outcome == WINNER).mean():.1%} with {variants} variants")
        print(f"  CTR {name}: {', '.join(found)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["regret", "errors"])
    parser.add_argument("--file", type=Path, default=Path("../shared/data/upworthy.csv"))
    parser.add_argument("--repeats", type=int, default=4)
    options = parser.parse_args()
    if options.part != "errors":
        try:
            regret(options.file, max(options.repeats, 2))
        except TableError as error:
            sys.exit(f"Error: {error}")
    if options.part != "regret":
        errors()


if __name__ == "__main__":
    main()
