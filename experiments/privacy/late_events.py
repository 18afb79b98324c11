"""Keeping erased readers out: their tokens stay valid for hours, and some wait in a spool."""

from hashlib import blake2b

from experiments.core.served import Served
from experiments.core.spool_entries import PickEntry, ReadingEntry
from experiments.models.erasures import Erasure

# A token's life, and time for a node that was cut off to drain its spool.
KEEP_SECONDS = 2 * 86400


def tombstone(reader: int) -> int:
    """What an Erasure holds, so that the reader's hash itself can go."""
    digest = blake2b(b"%d" % reader, digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def _anonymous(pick: PickEntry) -> PickEntry:
    return pick._replace(reader=0, served=pick.served and Served.parse(pick.served).untraced())


def without_erased(
    picks: list[PickEntry], readings: list[ReadingEntry]
) -> tuple[list[PickEntry], list[ReadingEntry]]:
    """Picks from before an erasure count as anonymous, and readings not at all."""
    if not (readings or any(pick.reader for pick in picks)):
        return picks, readings
    erased_at = dict(Erasure.objects.values_list("reader", "time"))
    if not erased_at:
        return picks, readings

    def is_erased(entry: PickEntry | ReadingEntry) -> bool:
        keys = (tombstone(entry.reader), entry.reader)  # version 0.1 stored the hash
        return any(entry.time <= erased_at.get(key, -1) for key in keys)

    return (
        [_anonymous(pick) if pick.reader and is_erased(pick) else pick for pick in picks],
        [reading for reading in readings if not is_erased(reading)],
    )


def expire(now: int) -> None:
    Erasure.objects.filter(time__lt=now - KEEP_SECONDS).delete()
