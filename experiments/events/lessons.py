"""Telling every node's publisher what a batch has added."""

import time
from collections.abc import Sequence

import orjson

from experiments.events.bulk import exclusive
from experiments.events.rollups import Sums
from experiments.events.spool import Entry
from experiments.events.state import Change
from experiments.models import Lesson
from experiments.serving.served import Reason

GRAIN = 5  # seconds
KEEP_SECONDS = 3600


def write(changes: list[Change], readings: Sequence[Entry], now: int) -> None:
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
        Lesson.objects.create(time=now, body=orjson.dumps(body).decode())


def forget_reader(reader: int) -> None:
    """Take a reader out of the lessons, and have every node blank its memory of them."""
    for lesson in Lesson.objects.filter(body__contains=str(reader)).iterator():
        body = orjson.loads(lesson.body)
        body["sightings"] = [row for row in body.get("sightings", []) if row[1] != reader]
        Lesson.objects.filter(pk=lesson.pk).update(body=orjson.dumps(body).decode())
    with exclusive():  # lessons must commit in the order of their ids
        Lesson.objects.create(time=int(time.time()), body=orjson.dumps({"forget": reader}).decode())
