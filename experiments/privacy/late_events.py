"""Keeping erased readers out: their tokens stay valid for hours, and some wait in a spool."""

from experiments.core.spool import Entry
from experiments.models.erasures import Erasure

# A token's life, and time for a node that was cut off to drain its spool.
KEEP_SECONDS = 2 * 86400


def without_erased(picks: list[Entry], readings: list[Entry]) -> tuple[list[Entry], list[Entry]]:
    """Picks from before an erasure count as anonymous, and readings not at all."""
    if not (readings or any(entry[7] for entry in picks)):
        return picks, readings
    erased = dict(Erasure.objects.values_list("reader", "time"))
    if not erased:
        return picks, readings
    return (
        [(*e[:7], 0, *e[8:]) if e[4] <= erased.get(e[7], -1) else e for e in picks],
        [e for e in readings if e[4] > erased.get(e[2], -1)],
    )


def expire(now: int) -> None:
    Erasure.objects.filter(time__lt=now - KEEP_SECONDS).delete()
