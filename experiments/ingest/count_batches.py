"""Telling every node's policies what a batch has added."""

from experiments.core.bulk import Sums
from experiments.core.count_batch import BatchBody, ReaderView, StoryCount
from experiments.core.pick_state import PickDelta
from experiments.core.served import Reason
from experiments.core.spool_entries import ReadingEntry
from experiments.models import CountBatch

GRAIN = 5  # seconds
_NO_PLACE = (Reason.PINNED, Reason.HELD, Reason.TESTED)  # none that a visit should keep


def write(picks: list[PickDelta], readings: list[ReadingEntry], now: int) -> None:
    counts = Sums()
    views = [ReaderView(r.site, r.reader, 0, r.article, 0, 0, r.time, True) for r in readings]
    for pick in picks:
        bucket, segment = pick.served.bucket, pick.served.segment
        moment = pick.time - pick.time % GRAIN
        for position, shown, article, muted, added in pick.positions:
            if not (muted or pick.only_variants):
                key = (bucket, moment, article, segment, position - 1)
                counts.add(key, (added.views, added.clicks, added.reward))
            if pick.reader and (added.views or added.clicks):
                place = 0 if shown.reason in _NO_PLACE else position
                who = (pick.site, pick.reader, max(pick.slot, 0))
                read = added.clicks > 0
                views.append(ReaderView(*who, shown.article, place, shown.variant, pick.time, read))
    if counts or views:
        body = BatchBody([StoryCount._make(row) for row in counts.rows()], views)
        CountBatch.objects.create(time=now, body=body.dump())
