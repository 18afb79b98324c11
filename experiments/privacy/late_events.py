"""Keeping erased readers out: their tokens stay valid for hours, and some wait in a spool."""

from experiments.core.spool_entries import PickEntry, ReadingEntry
from experiments.models.erasures import Erasure

# A token's life, and time for a node that was cut off to drain its spool.
KEEP_SECONDS = 2 * 86400


def without_erased(
    picks: list[PickEntry], readings: list[ReadingEntry]
) -> tuple[list[PickEntry], list[ReadingEntry]]:
    """Picks from before an erasure count as anonymous, and readings not at all."""
    if not (readings or any(pick.reader for pick in picks)):
        return picks, readings
    erased_at = dict(Erasure.objects.values_list("reader", "time"))
    if not erased_at:
        return picks, readings
    return (
        [p._replace(reader=0) if p.time <= erased_at.get(p.reader, -1) else p for p in picks],
        [reading for reading in readings if reading.time > erased_at.get(reading.reader, -1)],
    )


def expire(now: int) -> None:
    Erasure.objects.filter(time__lt=now - KEEP_SECONDS).delete()
