"""Dividing 0..1 among buckets so that a new split moves as few readers as it must."""

from collections.abc import Mapping, Sequence

Ranges = list[tuple[int, float]]  # bucket and upper end, in order
_TOLERANCE = 1e-9


def reshare(old: Sequence[Sequence[float]], weights: Mapping[int, float]) -> Ranges:
    """Buckets that shrink give up the tail of their ranges, and those that grow fill the gaps."""
    total = sum(weights.values())
    owed = {bucket: weight / total for bucket, weight in weights.items()}
    pieces: list[tuple[int | None, float]] = []
    start = 0.0
    for owner, end in old or [(-1, 1.0)]:
        bucket = int(owner)
        kept = min(end - start, owed.get(bucket, 0.0))
        if kept > _TOLERANCE:
            owed[bucket] -= kept
            pieces.append((bucket, kept))
        pieces.append((None, end - start - kept))
        start = end
    if old and max(owed.values()) <= _TOLERANCE:
        return [(int(bucket), end) for bucket, end in old]
    ranges: Ranges = []
    start = 0.0
    for holder, length in pieces:
        while length > _TOLERANCE:
            taker = max(owed, key=owed.__getitem__) if holder is None else holder
            taken = length
            if holder is None and owed[taker] > _TOLERANCE:
                taken = min(length, owed[taker])
                owed[taker] -= taken
            start, length = start + taken, length - taken
            if ranges and ranges[-1][0] == taker:
                ranges.pop()
            ranges.append((taker, round(start, 12)))
    return [*ranges[:-1], (ranges[-1][0], 1.0)]
