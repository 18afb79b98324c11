"""Running sums from which variance by reader follows, without reading any reader again.

A unit is a known reader, or one anonymous page view. Each has totals per cell: page views, reward,
and clicks anywhere on the page. The variance of any weighted mix of phases is a quadratic form in
the sums, over units, of products of two cells' totals. A reader who returns in a later phase adds
to the products across phases; leaving those out would make the intervals too narrow.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import NamedTuple

WHOLE, SEGMENT, DEVICE, DAY = range(4)  # the ways in which results are cut

# The drain builds these for every event, and named tuples take far longer to build.
CellKey = tuple[int, int, int, int]  # phase, bucket, segment, device
ViewTotals = Sequence[float]  # views, reward, clicks
ReaderCells = dict[CellKey, ViewTotals]  # one reader's
NOTHING: ViewTotals = (0, 0, 0)


class SumsKey(NamedTuple):
    """One bucket in one phase, within one cut."""

    cut: int
    value: int  # the segment, device or day
    phase: int
    bucket: int


@dataclass(slots=True)
class UnitTotals:
    """The fields are in their stored order."""

    views: float = 0.0
    reward: float = 0.0
    clicks: float = 0.0
    units: float = 0.0

    def add(self, views: float, reward: float, clicks: float, units: float) -> None:
        self.views += views
        self.reward += reward
        self.clicks += clicks
        self.units += units


@dataclass(slots=True)
class CrossProducts:
    """Sums over units of a total in one cell times a total in another, in their stored order."""

    views_views: float = 0.0
    reward_views: float = 0.0
    views_reward: float = 0.0
    reward_reward: float = 0.0
    clicks_views: float = 0.0
    views_clicks: float = 0.0
    clicks_clicks: float = 0.0

    def add(self, first: ViewTotals, second: ViewTotals) -> None:
        views, reward, clicks = first
        other_views, other_reward, other_clicks = second
        self.views_views += views * other_views
        self.reward_views += reward * other_views
        self.views_reward += views * other_reward
        self.reward_reward += reward * other_reward
        self.clicks_views += clicks * other_views
        self.views_clicks += views * other_clicks
        self.clicks_clicks += clicks * other_clicks


PRODUCTS = [product.name for product in fields(CrossProducts)]
_totals_row = attrgetter(*(total.name for total in fields(UnitTotals)))
_products_row = attrgetter(*PRODUCTS)


@dataclass(slots=True)
class UnitSums:
    """`UnitTotals`, and `CrossProducts` with this or an earlier (phase, bucket), as stored rows."""

    totals: list[float] = field(default_factory=lambda: [0.0] * 4)
    products: dict[tuple[int, int], list[float]] = field(
        default_factory=lambda: defaultdict(lambda: [0.0] * len(PRODUCTS))
    )


def _add_row(row: list[float], more: Sequence[float]) -> None:
    for index, value in enumerate(more):
        row[index] += value


class SufficientStats:
    """What a batch of changed page views adds to the sums."""

    def __init__(self) -> None:
        self._totals: dict[tuple[CellKey, int], UnitTotals] = defaultdict(UnitTotals)
        self._products: dict[tuple[CellKey, CellKey], CrossProducts] = defaultdict(CrossProducts)

    def add(
        self,
        cell: CellKey,
        day: int,
        before: ViewTotals,
        after: ViewTotals,
        history: ReaderCells | None = None,
    ) -> None:
        """Count one page view's change, and update its reader's `history` if it has a reader."""
        views, reward, clicks = after
        views_before, reward_before, clicks_before = before
        change = views - views_before, reward - reward_before, clicks - clicks_before
        views, reward, clicks = change
        old, new, units = before, after, views
        if history is not None:
            # An erased reader has no history, and goes on from this page view alone.
            views_before, reward_before, clicks_before = old = history.get(cell, before)
            new = views_before + views, reward_before + reward, clicks_before + clicks
            phase, bucket, _, _ = cell
            for other, theirs in history.items():
                other_phase, other_bucket, _, _ = other
                if other_phase == phase and other_bucket == bucket:
                    units = 0
                    if other != cell:
                        self._products[cell, other].add(change, theirs)
                        self._products[other, cell].add(theirs, change)
                elif other < cell:
                    self._products[cell, other].add(change, theirs)
                else:
                    self._products[other, cell].add(theirs, change)
            history[cell] = new
        self._totals[cell, day].add(views, reward, clicks, units)
        own = self._products[cell, cell]
        own.add(change, new)  # new² - old² = change × new + old × change
        if views_before:
            own.add(old, change)

    def sums(self) -> dict[SumsKey, UnitSums]:
        sums: dict[SumsKey, UnitSums] = defaultdict(UnitSums)
        for ((phase, bucket, segment, device), day), totals in self._totals.items():
            row = _totals_row(totals)
            for cut, value in ((WHOLE, 0), (SEGMENT, segment), (DEVICE, device), (DAY, day)):
                _add_row(sums[SumsKey(cut, value, phase, bucket)].totals, row)
        for (cell, other), products in self._products.items():
            phase, bucket, segment, device = cell
            other_phase, other_bucket, other_segment, other_device = other
            row = _products_row(products)
            for cut, value, other_value in (
                (WHOLE, 0, 0),
                (SEGMENT, segment, other_segment),
                (DEVICE, device, other_device),
            ):
                if value == other_value:
                    found = sums[SumsKey(cut, value, phase, bucket)]
                    _add_row(found.products[other_phase, other_bucket], row)
        return sums
