"""Simulated experiments whose page views pass through the real client guard. Needs Django."""

from itertools import count

import numpy as np

from experiments.core.periods import DAY
from experiments.ingest.client_guard import ClientGuard
from tests.harness.simulated_experiments import LOOKS, STRANGER, reader_lifts

READERS, VIEWS, DAYS = 2500, 1250, 5  # VIEWS between two looks


def is_ever_wrong(rng, shared=0.0, lift=0.0, false_clicks=0, guarded=True):
    """`shared` is the share of readers who are behind ten addresses."""
    addresses = np.where(
        rng.random(READERS) < shared, rng.integers(1, 11, READERS), 100 + np.arange(READERS)
    ).tolist()
    guard, looks = ClientGuard(), count()

    def admitted(readers):
        now = next(looks) * DAYS * DAY // LOOKS
        clients = [99 if reader == STRANGER else addresses[reader] for reader in readers]
        guard.start_batch(now)
        guard.calibrate(1, clients, now)
        return [guard.admits_page(1, client) for client in clients]

    even, steady = np.full(LOOKS, 0.5), np.full(LOOKS, 0.05)
    options = {"admitted": admitted if guarded else None, "false_clicks": false_clicks}
    found = reader_lifts(rng, READERS, VIEWS, even, steady, lift, **options)
    return any(
        (look.low is not None and look.low > lift) or (look.high is not None and look.high < lift)
        for look in found
    )
