"""Running sums from which variance by reader follows, without reading any reader again.

A unit is a known reader, or one anonymous page view. Each has totals (pages n, reward y,
whole-page clicks z) per cell. The variance of any weighted mix of phases is a quadratic form in
the sums, over units, of products of two cells' totals. A reader who returns in a later phase adds
to the products across phases; leaving those out would make the intervals too narrow.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

WHOLE, SEGMENT, DEVICE, DAY = range(4)  # the ways in which results are cut

Cell = tuple[int, int, int, int]  # phase, bucket, segment, device
Totals = Sequence[float]  # n, y, z
History = dict[Cell, Totals]  # one reader's
NOTHING: Totals = (0, 0, 0)


class Part(NamedTuple):
    """One bucket in one phase, within one cut."""

    cut: int
    value: int  # the segment, device or day
    phase: int
    bucket: int


class UnitSums:
    __slots__ = ("products", "totals")

    def __init__(self) -> None:
        self.totals = [0.0] * 4  # n, y, z, units
        # With this or an earlier (phase, bucket), whose totals are primed:
        # nn', yn', ny', yy', zn', nz', zz'.
        self.products: dict[tuple[int, int], list[float]] = defaultdict(_no_products)


def _no_products() -> list[float]:
    return [0.0] * 7


def _add(sums: list[float], more: Sequence[float]) -> None:
    for index, value in enumerate(more):
        sums[index] += value


def _multiply(sums: list[float], first: Totals, second: Totals) -> None:
    n, y, z = first
    n2, y2, z2 = second
    sums[0] += n * n2
    sums[1] += y * n2
    sums[2] += n * y2
    sums[3] += y * y2
    sums[4] += z * n2
    sums[5] += n * z2
    sums[6] += z * z2


class SufficientStats:
    """What a batch of changed page views adds to the sums."""

    def __init__(self) -> None:
        self._totals: dict[tuple[Cell, int], list[float]] = defaultdict(lambda: [0.0] * 4)
        self._products: dict[tuple[Cell, Cell], list[float]] = defaultdict(_no_products)

    def add(
        self, cell: Cell, day: int, before: Totals, after: Totals, history: History | None = None
    ) -> None:
        """Count one page view's change, and update its reader's `history` if it has a reader."""
        change = n, y, z = after[0] - before[0], after[1] - before[1], after[2] - before[2]
        old, new, units = before, after, n
        if history is not None:
            # An erased reader has no history, and goes on from this page view alone.
            old = history.get(cell, before)
            new = old[0] + n, old[1] + y, old[2] + z
            for other, theirs in history.items():
                if other[:2] == cell[:2]:
                    units = 0
                    if other != cell:
                        _multiply(self._products[cell, other], change, theirs)
                        _multiply(self._products[other, cell], theirs, change)
                elif other < cell:
                    _multiply(self._products[cell, other], change, theirs)
                else:
                    _multiply(self._products[other, cell], theirs, change)
            history[cell] = new
        totals = self._totals[cell, day]
        totals[0] += n
        totals[1] += y
        totals[2] += z
        totals[3] += units
        own = self._products[cell, cell]
        _multiply(own, change, new)  # new² - old² = change × new + old × change
        if old[0]:
            _multiply(own, old, change)

    def sums(self) -> dict[Part, UnitSums]:
        parts: dict[Part, UnitSums] = defaultdict(UnitSums)
        for ((phase, bucket, segment, device), day), totals in self._totals.items():
            for cut, value in ((WHOLE, 0), (SEGMENT, segment), (DEVICE, device), (DAY, day)):
                _add(parts[Part(cut, value, phase, bucket)].totals, totals)
        for (cell, other), products in self._products.items():
            phase, bucket, segment, device = cell
            for cut, value, shared in (
                (WHOLE, 0, True),
                (SEGMENT, segment, segment == other[2]),
                (DEVICE, device, device == other[3]),
            ):
                if shared:
                    _add(parts[Part(cut, value, phase, bucket)].products[other[:2]], products)
        return parts
