"""Break a whole installation under load, and compare acknowledged with counted events.

python -m benchmarks.faults [FAULT ...] [--rate 40] [--at-once 3] [--logs FILE]
python -m benchmarks.faults --soak [DAYS]

It needs Linux, PostgreSQL, Redis, nginx and openssl, and root for the full disk. It prints a line
of JSON for each fault, and exits with 1 if a promise was broken.
"""

import argparse
import json
import signal
import sys
import threading
import traceback
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from benchmarks.faults import soak
from tests.harness.faults import cluster, features, run  # noqa: F401  (features adds faults)
from tests.harness.faults.catalogue import FAULTS
from tests.harness.services import Missing

# They mostly wait, for an alarm or a retry, so they start first.
LONGEST = ["beat_dead", "full_disk", "node_lost_holding_the_lock", "mail_server_hung_then_down"]

_printing = threading.Lock()


def _report(name: str, result: dict[str, Any]) -> bool:
    """Says whether a promise was broken."""
    with _printing:
        print(json.dumps({"fault": name, **result}), flush=True)
    return bool(result.get("failures"))


def _lane(waiting: list[str], stack: ExitStack, options: Any, broken: list[str]) -> None:
    """Faults one after another on one installation, which is replaced if it does not recover."""
    running = None
    while waiting:
        name = waiting.pop(0)
        try:
            if not running:
                small = "full_disk" in (name, *waiting)
                running = stack.enter_context(cluster.running(2, small, options.logs))
                articles = run.prepare(running)
            result = run.run(running, articles, FAULTS[name], options.rate)
            result["failures"] = run.failures(result)
        except Missing as reason:
            if not running:
                broken.append(name)
                waiting.clear()
            result = {"skipped": str(reason)}
        except Exception as error:
            traceback.print_exc()
            result, running = {"failures": [repr(error)]}, None
            stack.close()
        if _report(name, result):
            broken.append(name)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faults", nargs="*", help=f"By default all: {', '.join(FAULTS)}.")
    parser.add_argument("--rate", type=float, default=40, help="Page views a second.")
    parser.add_argument("--at-once", type=int, default=3, help="Installations, side by side.")
    parser.add_argument("--soak", type=float, nargs="?", const=9, metavar="DAYS")
    parser.add_argument("--logs", type=Path, help="Add the servers' logs to this file.")
    options = parser.parse_args()
    if unknown := set(options.faults) - set(FAULTS):
        parser.error(f"There is no fault {unknown.pop()!r}.")
    signal.signal(signal.SIGTERM, lambda *details: sys.exit(1))  # so that the servers stop too
    if options.soak:
        result = soak.run(options.rate, options.soak, options.logs)
        return _report("soak", result | {"failures": run.failures(result)})

    waiting, broken = options.faults or [*dict.fromkeys([*LONGEST, *FAULTS])], list[str]()
    with ExitStack() as all_lanes:
        stacks = [all_lanes.enter_context(ExitStack()) for _ in range(options.at_once)]
        all_lanes.callback(waiting.clear)
        lanes = [
            threading.Thread(target=_lane, args=(waiting, stack, options, broken), daemon=True)
            for stack in stacks
        ]
        for lane in lanes:
            lane.start()
        for lane in lanes:
            lane.join()
    return bool(broken)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Missing as reason:
        sys.exit(f"Error: {reason}.")
