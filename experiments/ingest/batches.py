"""Storing one batch of spool entries."""

import gc
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import orjson

from experiments.abtests.counting import write as write_experiment_sums
from experiments.core import spool
from experiments.core.bulk import exclusive, upsert
from experiments.core.pick_state import PickDelta
from experiments.headlines.counting import write as write_variant_counts
from experiments.ingest import count_batches, merge, rollups
from experiments.ingest.client_guard import ClientGuard
from experiments.models import CandidateSet, HealthCount, Reading
from experiments.privacy.late_events import without_erased

# Each gets every change exactly once, inside the batch's transaction.
SINKS: list[Callable[[list[PickDelta]], None]] = [
    rollups.write,
    write_experiment_sums,
    write_variant_counts,
]


def _write_history(changed: list[PickDelta], readings: list[spool.Entry]) -> None:
    latest: dict[tuple[int, int, str], int] = {}
    clicked = [
        (spool.READING, change.site, change.reader, gain.article, change.time)
        for change in changed
        if change.reader and change.after.clicked
        for gain in change.gains
        if gain.counts[1] and gain.article
    ]
    for _, site, reader, article, time in (*readings, *clicked):
        latest[site, reader, article] = max(time, latest.get((site, reader, article), 0))
    rows = [(*key, time) for key, time in latest.items()]
    upsert(Reading, ("site_id", "reader", "article"), rows, greatest=["time"])


def _write_tallies(entries: list[spool.Entry], notes: merge.Notes, now: int) -> None:
    totals = Counter({(site, now - now % 60, name, ""): n for (site, name), n in notes.items()})
    for _, site, time, name, detail, count in entries:
        totals[site, time - time % 60, name, detail] += count
    rows = [(*key, count) for key, count in totals.items()]
    upsert(HealthCount, ("site_id", "time", "name", "detail"), rows, add=["count"])


def _write_candidates(entries: list[spool.Entry]) -> None:
    rows = {
        (slot, digest): (slot, digest, orjson.dumps(ids).decode(), offered, time)
        for _, slot, digest, ids, offered, time in entries
    }
    keys = ("slot_id", "digest")
    upsert(CandidateSet, keys, rows.values(), put=["articles", "offered"], greatest=["last_used"])


@contextmanager
def _uncollected() -> Iterator[None]:
    """A batch makes many tuples and no cycles, so the garbage collector would only rescan them."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@_uncollected()
def store(entries: Iterable[spool.Entry], guard: ClientGuard, now: int, teach: bool = True) -> None:
    """All or nothing. Without `teach`, policies do not hear of it: for loading past events."""
    kinds: dict[int, list[spool.Entry]] = defaultdict(list)
    for entry in entries:
        kinds[entry[0]].append(entry)
    if strange := kinds.keys() - {spool.PICK, spool.READING, spool.TALLY, spool.CANDIDATES}:
        raise ValueError(f"Spool entries of unknown kinds: {strange}")
    notes: merge.Notes = Counter()
    with exclusive():
        picks, readings = without_erased(kinds[spool.PICK], kinds[spool.READING])
        changed = merge.apply(picks, guard, now, notes) if picks else []
        if changed:
            for sink in SINKS:
                sink(changed)
        _write_history(changed, readings)
        _write_candidates(kinds[spool.CANDIDATES])
        _write_tallies(kinds[spool.TALLY], notes, now)
        if teach:
            count_batches.write(changed, readings, now)
