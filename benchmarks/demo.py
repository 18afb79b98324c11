"""Seconds from `abovefold demo` until it serves picks: the first time, and again.

python -m benchmarks.demo
"""

import time
from tempfile import TemporaryDirectory

from tests.harness.demo import Demo


def main() -> None:
    with TemporaryDirectory() as folder:
        for run in ("first start", "second start"):
            started = time.perf_counter()
            with Demo(folder) as demo:
                seconds = time.perf_counter() - started
                pages = demo.column("SELECT count(DISTINCT page) FROM experiments_pick")[0]
            print(f"{run}: {seconds:.1f} s, with {pages:,} page views of history", flush=True)


if __name__ == "__main__":
    main()
