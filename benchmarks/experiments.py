"""How often the analysis errs, on simulated experiments, and how fast `analyse` is.

python -m benchmarks.experiments [errors|guard|analyse]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import django
import numpy as np

from newsroom.tables import write_csv
from tests.harness.simulated_experiments import LOOKS, RAMP, page_view_intervals, reader_lifts


def errors(runs: int) -> None:
    rng = np.random.default_rng(1)
    even, steady = np.full(LOOKS, 0.5), np.full(LOOKS, 0.05)
    drifting = np.linspace(0.08, 0.03, LOOKS)
    print("Simulated. Share of experiments whose interval ever misses the true lift:")
    for name, views, shares, rates, lift in (
        ("identical, 40 looks", 5000, even, steady, 0),
        ("identical, 1,000 looks", 5000, np.full(1000, 0.5), np.full(1000, 0.05), 0),
        ("identical, ramp from 1% and drifting CTR", 5000, RAMP, drifting, 0),
        ("identical, 1% bucket", 50_000, np.full(LOOKS, 0.01), steady, 0),
        ("+30%, ramp from 1% and drifting CTR", 5000, RAMP, drifting, 0.3),
    ):
        count = 20 * runs if len(shares) == LOOKS else 4 * runs
        low, high = page_view_intervals(rng, count, views, shares, rates, lift)
        print(f"  {name}: {((low > lift) | (high < lift)).any(1).mean():.1%} of {count}")
    for name, shares, rates, known in (
        ("heavy readers", even, steady, True),
        ("heavy readers, ramp and drift", RAMP, drifting, True),
        ("heavy readers, wrongly analysed by page view", even, steady, False),
    ):
        wrong = sum(
            any(look.differs for look in reader_lifts(rng, 1000, 1250, shares, rates, 0, known))
            for _ in range(runs)
        )
        print(f"  identical, {name}: {wrong / runs:.1%} of {runs}", flush=True)
    low, _ = page_view_intervals(rng, 20 * runs, 5000, even, steady, 0.1)
    print(f"+10% on 5% is found within 100,000 views a bucket in {(low > 0).any(1).mean():.1%}")


def guard(runs: int) -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "newsroom.settings")
    django.setup()
    from tests.harness.guarded_experiments import is_ever_wrong

    print("Simulated, with the client guard. Share whose interval ever misses the true lift:")
    for name, options in {
        "identical, own addresses": {},
        "identical, 30% of readers behind ten addresses": {"shared": 0.3},
        "+30%, 30% behind ten addresses": {"shared": 0.3, "lift": 0.3},
        "identical, the same and 2,000 false clicks": {"shared": 0.3, "false_clicks": 50},
        "the last without the guard": {"shared": 0.3, "false_clicks": 50, "guarded": False},
    }.items():
        rng = np.random.default_rng(1)
        wrong = sum(is_ever_wrong(rng, **options) for _ in range(runs))
        print(f"  {name}: {wrong / runs:.1%} of {runs}", flush=True)


def analyse() -> None:
    rng = np.random.default_rng(1)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "counts.csv"
        for count in (1, 1000, 10_000):
            rows = (
                (f"e{experiment}", period, bucket, 2500, int(rng.binomial(2500, 0.05)))
                for experiment in range(count)
                for period in range(LOOKS)
                for bucket in ("control", "b")
            )
            write_csv(path, ["experiment", "period", "bucket", "views", "clicks"], rows)
            start = time.perf_counter()
            command = [sys.executable, "-m", "newsroom", "analyse", str(path), "--json"]
            output = subprocess.run(command, check=True, capture_output=True).stdout
            seconds = time.perf_counter() - start
            print(f"{count} experiments, {len(json.loads(output))} entries: {seconds:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["errors", "guard", "analyse"])
    parser.add_argument("--runs", type=int, default=300, help="experiments with readers")
    options = parser.parse_args()
    if options.part in (None, "errors"):
        errors(options.runs)
    if options.part in (None, "guard"):
        guard(options.runs)
    if options.part in (None, "analyse"):
        analyse()


if __name__ == "__main__":
    main()
