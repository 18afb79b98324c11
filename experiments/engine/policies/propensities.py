"""From plans to the exact probability of each story at a position, and draws with it.

Sets of stories are bit masks over a plan's candidates.
"""

from bisect import bisect
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate

import numpy as np

from experiments.engine.policies.base import Floats, Plan

_INDEX_BITS = 12
_INDEX_MASK = np.int64((1 << _INDEX_BITS) - 1)
_NOT_INDEX = ~np.arange(1 << _INDEX_BITS, dtype=np.int64)
_BYTE = 256  # up to so many candidates, a ranking is a string of bytes


@lru_cache(4096)
def members(mask: int) -> Sequence[int]:
    found = []
    while mask:
        found.append((mask & -mask).bit_length() - 1)
        mask &= mask - 1
    return bytes(found) if not found or found[-1] < _BYTE else found


class Plans:
    """Several plans, whose rankings are sorted together: NumPy's cost is mostly by the call."""

    def __init__(self, plans: Sequence[Plan], boosts: Sequence[Floats | None]) -> None:
        self._width = max([len(plan.means) for plan in plans])
        sizes = [plan.scores.size // len(plan.means) + 1 for plan in plans]
        # A plan's means come first, then its rankings. The padding's zeros rank last.
        self._scores, self._sizes = np.zeros((sum(sizes), self._width)), np.array(sizes)
        self._layouts, start = [], 0
        for plan, boost, size in zip(plans, boosts, sizes, strict=True):
            own = self._scores[start : start + size, : len(plan.means)]
            own[0], own[1:] = plan.means, plan.scores.reshape(size - 1, -1)
            if boost is not None:
                own *= boost
            self._layouts.append(_Layout(plan, start * self._width, self._width))
            start += size

    def propensities(self, factors: Floats | None = None) -> list["Propensities"]:
        """With each story's scores multiplied by `factors`, [plan, story]."""
        if factors is None:
            scores = self._scores.copy()
        else:
            scores = factors.repeat(self._sizes, axis=0)
            scores *= self._scores
        # Positive floats sort as their bits do. Inverted, and with the story's index in the last
        # few, they give the best first and ties in the editors' order. Argsort is slower.
        keys = scores.view(np.int64)
        keys |= _INDEX_MASK
        keys ^= _NOT_INDEX[: self._width]
        keys.sort()
        if self._width <= _BYTE:
            orders: Sequence[int] = keys.astype(np.uint8).tobytes()
        else:
            orders = (keys & _INDEX_MASK).ravel().data
        return [Propensities(layout, orders) for layout in self._layouts]


class _Layout:
    """Where a plan's rankings lie among the sorted ones, and how it mixes them."""

    __slots__ = ("count", "ends", "even", "explore", "last", "row", "shares", "start", "width")

    def __init__(self, plan: Plan, start: int, width: int) -> None:
        self.start, self.width, self.count = start, width, len(plan.means)
        self.last, self.explore = len(plan.scores) - 1, plan.explore
        self.shares: list[float] = plan.shares.tolist()
        self.row = len(self.shares) * width  # its length
        self.even = min(self.shares) == max(self.shares)
        *self.ends, _ = accumulate(self.shares)


class Propensities:
    """One plan's conditional probabilities. `taken` are the stories ruled out."""

    __slots__ = ("_layout", "_orders")

    def __init__(self, layout: _Layout, orders: Sequence[int]) -> None:
        self._layout, self._orders = layout, orders

    @staticmethod
    def of(plan: Plan) -> "Propensities":
        return Plans([plan], [None]).propensities()[0]

    def leaders(self, position: int, taken: int) -> tuple[int, Sequence[int]]:
        """The free story with the best mean, and each ranking's best. One must be free."""
        layout, orders = self._layout, self._orders
        means, width, length = layout.start, layout.width, layout.row
        start = means + width + length * (position if position < layout.last else layout.last)
        if type(orders) is bytes:
            out = members(taken)
            both = orders[means : means + width] + orders[start : start + length]
            found: Sequence[int] = both.translate(None, out)[:: width - len(out)]  # type: ignore[arg-type]
        else:
            found = [
                next(story for story in orders[at : at + width] if not taken >> story & 1)
                for at in (means, *range(start, start + length, width))
            ]
        return found[0], found[1:]

    def draw(self, leaders: Sequence[int], taken: int, chance: float) -> int:
        """A story, from a uniform number below 1."""
        layout = self._layout
        if explore := layout.explore:
            if chance < explore:
                free = members((1 << layout.count) - 1 & ~taken)
                return free[min(int(chance / explore * len(free)), len(free) - 1)]
            chance = (chance - explore) / (1 - explore)
        return leaders[bisect(layout.ends, chance)]

    def chance(self, story: int, leaders: Sequence[int], taken: int) -> float:
        """That `draw` gives this free story."""
        layout = self._layout
        if layout.even:
            share = layout.shares[0] * leaders.count(story)
        else:
            share = sum(
                [x for x, first in zip(layout.shares, leaders, strict=True) if first == story]
            )
        if explore := layout.explore:
            return share * (1 - explore) + explore / (layout.count - taken.bit_count())
        return share

    def at(self, position: int, taken: int) -> dict[int, float]:
        """Story index to probability; empty when every story is taken."""
        if not (free := (1 << self._layout.count) - 1 & ~taken):
            return {}
        _, leaders = self.leaders(position, taken)
        stories = members(free) if self._layout.explore else dict.fromkeys(leaders)
        return {story: self.chance(story, leaders, taken) for story in stories}
