"""Adding a batch to the sums from which experiments' results are read."""

from base64 import b64encode
from collections import defaultdict
from datetime import datetime
from zoneinfo import ZoneInfo

import orjson
from django.db.models import Q

from experiments.core.bulk import chunks, upsert
from experiments.core.pick_state import PickDelta
from experiments.engine.stats.moments import StoredSums
from experiments.engine.stats.sufficient_stats import (
    DAY,
    NOTHING,
    ReaderCells,
    SufficientStats,
    ViewTotals,
)
from experiments.models import ReaderTotals, ResultSums
from experiments.models.results import PHASES_ANALYSED
from newsroom.models import Site

_CELLS = 2 * PHASES_ANALYSED  # kept for each reader and slot


class _Days(dict[tuple[int, int], int]):
    """A site and one of its hours, to the ordinal of its day."""

    def __init__(self) -> None:
        self._zones = dict(Site.objects.values_list("pk", "time_zone"))

    def __missing__(self, key: tuple[int, int]) -> int:
        zone = ZoneInfo(self._zones.get(key[0], "UTC"))
        self[key] = datetime.fromtimestamp(key[1], zone).toordinal()
        return self[key]


def _histories(wanted: set[tuple[int, int]]) -> dict[tuple[int, int], ReaderCells]:
    histories: dict[tuple[int, int], ReaderCells] = {key: {} for key in wanted}
    for readers in chunks({reader for reader, _ in wanted}):
        rows = ReaderTotals.objects.filter(reader__in=readers)
        for reader, slot, cells in rows.values_list("reader", "slot_id", "cells"):
            if (reader, slot) in wanted:
                histories[reader, slot] = {tuple(c[:4]): c[4:] for c in orjson.loads(cells)}
    return histories


def _dump(history: ReaderCells) -> str:
    return orjson.dumps([(*cell, *history[cell]) for cell in sorted(history)[-_CELLS:]]).decode()


def write(changes: list[PickDelta]) -> None:
    moved = []
    for change in changes:
        served, goal = change.served, change.goal
        if change.muted or not served.phase:  # phase 0: every reader had the editors' order
            continue
        before: ViewTotals = NOTHING
        # Pinned positions count: every bucket has the same pins, and readers got what they got.
        if change.before.seen:
            before = 1, change.before.reward(goal), change.page_clicks_before
        after = 1, change.after.reward(goal), change.page_clicks_after
        if after != before:
            moved.append((change, before, after))
    if not moved:
        return
    histories = _histories({(c.reader, c.slot) for c, _, _ in moved if c.reader})
    stats, days = SufficientStats(), _Days()
    last_seen: dict[tuple[int, int], int] = defaultdict(int)
    for change, before, after in moved:
        served, history = change.served, None
        if change.reader:
            history = histories[who := (change.reader, change.slot)]
            last_seen[who] = max(last_seen[who], change.time)
        cell = served.phase, served.bucket, served.general_segment, served.device
        stats.add(cell, days[change.site, change.hour], before, after, history)
    rows = [(*who, _dump(history), last_seen[who]) for who, history in histories.items()]
    upsert(ReaderTotals, ("reader", "slot_id"), rows, put=["cells"], greatest=["last_seen"])
    add_sums(stats)


def add_sums(stats: SufficientStats) -> None:
    """Call it while no drain runs: inside a batch, or under `bulk.exclusive`."""
    sums = stats.sums()
    days = {part.value for part in sums if part.cut == DAY}
    stored = ResultSums.blocks(
        ResultSums.objects.filter(
            Q(cut__lt=DAY) | Q(value__in=days), phase_id__in={part.phase for part in sums}
        )
    )
    rows = []
    for part, more in sums.items():
        block = stored[part].plus(StoredSums.of(more)) if part in stored else StoredSums.of(more)
        rows.append((*part, b64encode(block.dump()).decode()))
    upsert(ResultSums, ("cut", "value", "phase_id", "bucket_id"), rows, put=["numbers"])


def expire_readers(before: int) -> None:
    """Forget readers who have not been back. In steps, so that the drain never waits long."""
    idle = ReaderTotals.objects.filter(last_seen__lt=before)
    for step in range(-128, 128):
        idle.filter(reader__range=(step << 56, ((step + 1) << 56) - 1)).delete()
