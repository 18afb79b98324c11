"""Telling every node's publisher what a batch has added."""

from collections.abc import Sequence

import orjson

from experiments.core.bulk import Sums
from experiments.core.pick_state import PickDelta
from experiments.core.served import Reason
from experiments.core.spool import Entry
from experiments.models import CountBatch

GRAIN = 5  # seconds
KEEP_SECONDS = 3600


def write(changes: list[PickDelta], readings: Sequence[Entry], now: int) -> None:
    counts = Sums()
    sightings = [
        (site, reader, 0, article, 0, 0, read_at, True)
        for _, site, reader, article, read_at in readings
    ]
    for change in changes:
        bucket, segment = change.served.bucket, change.served.segment
        moment = change.time - change.time % GRAIN
        for position, shown, article, muted, gained in change.gains:
            if not muted:
                key = (bucket, moment, article, segment, position - 1)
                counts.add(key, (gained[0], gained[1], gained[5]))
            if change.reader and (gained[0] or gained[1]):
                place = 0 if shown.reason == Reason.PINNED else position
                who = (change.site, change.reader, change.slot)
                read = gained[1] > 0
                sightings.append((*who, shown.article, place, shown.variant, change.time, read))
    if counts or sightings:
        body = {"counts": list(counts.rows()), "sightings": sightings}
        CountBatch.objects.create(time=now, body=orjson.dumps(body).decode())
