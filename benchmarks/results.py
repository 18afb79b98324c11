"""How long an experiment's results take to load, as simulated page views pile up.

python -m benchmarks.results [--pages 10000000] [--phases 6]

Three buckets and a holdout, 30 days, 11 segments, 3 devices, and a third of the page views from
known readers. The page views go through the drain's sink for experiments, which writes all that
results read. Follows DATABASE_URL, in a database of its own.
"""

import argparse
import os
import statistics
import tempfile
import time
from bisect import bisect

import django
import django.db
import numpy as np

from tests.harness.server import Server
from tests.harness.simulated_experiments import heavy_readers

BATCH = 10_000
DAYS = 30


def batch_of(phase, size, moment, activity, rng):
    from experiments.core.pick_state import NOTHING, PickDelta, PickState
    from experiments.core.served import Served, Shown
    from experiments.engine.goals import Goal
    from experiments.serving.assignment import uniform

    shares, goal, shown = phase.shares(), Goal(), [Shown("a", 1.0, 0)]
    buckets, ends = list(shares), np.cumsum(list(shares.values()))[:-1].tolist()
    readers = (activity.searchsorted(rng.random(size)) + 1) * (rng.random(size) < 1 / 3)
    pages, clicks = rng.integers(2**62, size=size), rng.random(size) < 0.05
    changes = []
    for reader, page, click in zip(readers.tolist(), pages.tolist(), clicks.tolist(), strict=True):
        unit = reader or page
        bucket = buckets[bisect(ends, uniform(unit, 1))]
        served = Served(phase.pk, bucket, 0, reader % 11, unit % 3, 0, shown)
        pick = phase.slot.site_id, moment, moment - moment % 3600, page, phase.slot_id, reader
        changes.append(
            PickDelta(*pick, served, goal, NOTHING, PickState(3, 2 * click), 0, +click, [])
        )
    return changes


def measure(pages, phases, secret):
    from django.contrib.auth.models import User
    from django.test import Client

    from dashboard.shell.pages import url
    from experiments.abtests import counting
    from experiments.abtests.actions import ramp, start_preset
    from experiments.core.bulk import exclusive
    from experiments.slots.actions import put_slot
    from newsroom.actions.base import OPERATOR
    from newsroom.models import Site

    site, rng = Site.objects.get(), np.random.default_rng(0)
    client = Client(headers={"Authorization": f"Bearer {secret}", "Host": "localhost"})
    client.force_login(User.objects.first())
    for count in (pages // 100, pages):
        slot, _ = put_slot(OPERATOR, site, f"slot-{count}")
        experiment = start_preset(OPERATOR, slot, "onet")
        activity = heavy_readers(rng, count // 30)[0].cumsum()
        steps, busy = max(count // BATCH, DAYS, phases), 0.0
        for step in range(steps):
            ramp(OPERATOR, experiment, share=0.05 + 0.6 * (step * phases // steps) / phases)
            moment = int(time.time() - DAYS * 86400 * (1 - step / steps))
            changes = batch_of(slot.phases.last(), count // steps, moment, activity, rng)
            started = time.perf_counter()
            with exclusive():
                counting.write(changes)
            busy += time.perf_counter() - started
        print(f"{count:,} page views, added at {count / busy:,.0f} a second; medians of 9:")
        for name, path in (
            ("REST, experiment", f"/api/v1/experiments/{experiment.pk}/results"),
            ("REST, holdout", f"/api/v1/slots/{slot}/holdout"),
            ("page, experiment", url(site, "experiment", experiment.pk)),
            ("page, list", url(site, "experiments")),
        ):
            times = []
            for _ in range(9):
                started = time.perf_counter()
                assert client.get(path).status_code == 200
                times.append(time.perf_counter() - started)
            print(f"  {name}: {1000 * statistics.median(times):.0f} ms", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=10_000_000)
    parser.add_argument("--phases", type=int, default=6)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        server = Server(directory)
        try:
            server.setup()
            os.environ |= {**server.environment, "DJANGO_SETTINGS_MODULE": "newsroom.settings"}
            django.setup()
            measure(options.pages, options.phases, server.secret_key)
        finally:
            django.db.connection.close()
            server.close()


if __name__ == "__main__":
    main()
