"""Break a whole installation under load, and compare acknowledged with counted events.

python -m benchmarks.faults [FAULT ...] [--rate 40] [--logs FILE]
python -m benchmarks.faults --soak 20 [--steady]

It needs Linux, PostgreSQL, Redis, nginx and openssl, and root for the full disk. It prints a line
of JSON for each fault, and exits with 1 if a promise was broken.
"""

import argparse
import json
import signal
import sys
from pathlib import Path

from benchmarks.faults import soak
from tests.harness.faults import cluster, run
from tests.harness.faults.catalogue import FAULTS
from tests.harness.services import Missing


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faults", nargs="*", help=f"By default all: {', '.join(FAULTS)}.")
    parser.add_argument("--rate", type=float, default=40, help="Page views a second.")
    parser.add_argument("--soak", type=int, metavar="MINUTES", help="Instead of faults.")
    parser.add_argument("--steady", action="store_true", help="Soak without new articles.")
    parser.add_argument("--logs", type=Path, help="Keep the servers' logs in this file.")
    options = parser.parse_args()
    if unknown := set(options.faults) - set(FAULTS):
        parser.error(f"There is no fault {unknown.pop()!r}.")
    names = ["soak"] if options.soak else options.faults or list(FAULTS)
    signal.signal(signal.SIGTERM, lambda *details: sys.exit(1))  # so that the servers stop too

    broken = False
    with cluster.running(small_disks="full_disk" in names, logs=options.logs) as running:
        articles = run.prepare(running)
        for name in names:
            try:
                if options.soak:
                    result = soak.run(running, articles, options.rate, options.soak, options.steady)
                else:
                    result = run.run(running, articles, FAULTS[name], options.rate)
                result["failures"] = run.failures(result)
                broken |= bool(result["failures"])
            except Missing as reason:
                result = {"skipped": str(reason)}
            print(json.dumps({"fault": name, **result}), flush=True)
    return int(broken)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Missing as reason:
        sys.exit(f"Error: {reason}.")
