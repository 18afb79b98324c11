"""What a pin did to its slot's clicks: its minutes against the unpinned minutes around them.

Nothing was randomised, and click rates drift. So the same comparison is made at times when nothing
was pinned, and its usual error there sets the range.
"""

import math
from typing import NamedTuple

import numpy as np

from experiments.engine.policies.base import Floats

AROUND = 60  # unpinned minutes with readers, on each side
REACH = 12 * 3600  # seconds within which they must lie
MIN_CLICKS = 20  # around the pin
MIN_TRIALS = 4  # comparisons that do not overlap
USUAL_DRIFT = 0.2  # assumed, relative, where there are too few of them
MAX_TRIALS = 400


class Effect(NamedTuple):
    clicks: float
    low: float
    high: float


class Series:
    """A slot's minutes, in order, as columns: time, views, clicks, pinned views."""

    def __init__(self, minutes: Floats) -> None:
        free = minutes[minutes[:, 3] == 0]
        self._times, self._sums = minutes[:, 0], _running(minutes)
        self._free_times, self._free = free[:, 0], _running(free)

    def effect(self, start: float, end: float) -> Effect | None:
        """Clicks gained (negative: lost) with a 95% range, or None if too little surrounds it."""
        first, last = self._times.searchsorted([start - start % 60, end])
        views, clicks = self._sums[last] - self._sums[first]
        places = self._free_times.searchsorted(
            [start - REACH, start - start % 60, end, end + REACH]
        )
        earliest, before, after, latest = places.tolist()
        lead, lag = min(AROUND, before - earliest), min(AROUND, latest - after)
        free = self._free
        other_views, others = free[before] - free[before - lead] + free[after + lag] - free[after]
        if not views or others < MIN_CLICKS:
            return None
        expected = views * others / other_views
        chance = max(clicks, expected) + expected**2 / others
        drift = self._drift(lead, int(last - first), lag)
        half = 1.96 * math.sqrt(chance + drift * expected**2)
        gain = float(clicks - expected)
        return Effect(gain, gain - half, min(gain + half, float(clicks)))

    def _drift(self, lead: int, length: int, lag: int) -> float:
        """The squared relative error, beyond chance, of this comparison where no pin was."""
        free, span = self._free, lead + length + lag
        trials = (len(free) - 1) / span
        if trials < MIN_TRIALS:
            return USUAL_DRIFT**2
        at = np.unique(np.linspace(0, len(free) - 1 - span, MAX_TRIALS).astype(int))
        inside = free[at + lead + length] - free[at + lead]
        around = free[at + span] - free[at] - inside
        enough = (around[:, 1] >= MIN_CLICKS) & (inside[:, 0] > 0)
        inside, around = inside[enough], around[enough]
        if len(inside) < len(at) / trials * MIN_TRIALS:
            return USUAL_DRIFT**2
        expected = inside[:, 0] * around[:, 1] / around[:, 0]
        excess = (inside[:, 1] - expected) ** 2 - expected - expected**2 / around[:, 1]
        # The factor allows for the drift itself being estimated, as Student's t does.
        return max(float(excess.sum() / (expected**2).sum()), 0.0) * (1 + 3 / trials)


def _running(minutes: Floats) -> Floats:
    return np.concatenate([np.zeros((1, 2)), minutes[:, 1:3].cumsum(0)])
