"""What a pin did to its slot's clicks: its minutes against the unpinned minutes around them.

Nothing was randomised, and click rates drift. So the same comparison is made at times when nothing
was pinned (a placebo), and its usual error there sets the range.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from experiments.engine.policies.base import Floats

AROUND = 60  # unpinned minutes with readers, on each side
REACH = 12 * 3600  # seconds within which they must lie
MIN_CLICKS = 20  # around the pin
MIN_PLACEBOS = 4  # comparisons that do not overlap
USUAL_DRIFT = 0.2  # assumed, relative, where there are too few of them
MAX_PLACEBOS = 400


class PinEffect(NamedTuple):
    clicks: float
    low: float
    high: float


class MinuteSeries:
    """A slot's counts in each minute that had readers, in order of time."""

    def __init__(self, times: Floats, views: Floats, clicks: Floats, pinned_views: Floats) -> None:
        counts, unpinned = np.column_stack([views, clicks]), pinned_views == 0
        self._times = times
        self._pinned_times, self._pinned = times[~unpinned], _cumulative(counts[~unpinned])
        self._unpinned_times, self._unpinned = times[unpinned], _cumulative(counts[unpinned])

    def effect(self, spans: Sequence[tuple[float, float]]) -> PinEffect | None:
        """Clicks gained (negative: lost) with a 95% range, or None if too little surrounds it.

        `spans` are the times when the pin held, in order.
        """
        start, end = spans[0][0], spans[-1][1]
        first, last = self._times.searchsorted([start - start % 60, end])
        views, clicks, counted = 0.0, 0.0, 0
        for since, until in spans:
            low, high = self._pinned_times.searchsorted([since - since % 60, until]).tolist()
            views, clicks = (views, clicks) + self._pinned[high] - self._pinned[max(low, counted)]
            counted = high  # two spans may touch the same minute
        edges = [start - REACH, start - start % 60, end, end + REACH]
        earliest, before, after, latest = self._unpinned_times.searchsorted(edges).tolist()
        lead, lag = min(AROUND, before - earliest), min(AROUND, latest - after)
        sums = self._unpinned
        base_views, base_clicks = (
            sums[before] - sums[before - lead] + sums[after + lag] - sums[after]
        )
        if not views or base_clicks < MIN_CLICKS:
            return None
        expected = views * base_clicks / base_views
        noise = max(clicks, expected) + expected**2 / base_clicks
        drift = self._drift(lead, int(last - first), lag)
        half = 1.96 * math.sqrt(noise + drift * expected**2)
        gain = float(clicks - expected)
        return PinEffect(gain, gain - half, min(gain + half, float(clicks)))

    def _drift(self, lead: int, length: int, lag: int) -> float:
        """The squared relative error, beyond sampling noise, of placebo comparisons."""
        sums, span = self._unpinned, lead + length + lag
        placebos = (len(sums) - 1) / span
        if placebos < MIN_PLACEBOS:
            return USUAL_DRIFT**2
        at = np.unique(np.linspace(0, len(sums) - 1 - span, MAX_PLACEBOS).astype(int))
        inside = sums[at + lead + length] - sums[at + lead]
        (views, clicks), (base_views, base_clicks) = (
            inside.T,
            (sums[at + span] - sums[at] - inside).T,
        )
        enough = (base_clicks >= MIN_CLICKS) & (views > 0)
        if enough.sum() < len(at) / placebos * MIN_PLACEBOS:
            return USUAL_DRIFT**2
        expected = views[enough] * base_clicks[enough] / base_views[enough]
        excess = (clicks[enough] - expected) ** 2 - expected - expected**2 / base_clicks[enough]
        # The factor allows for the drift itself being estimated, as Student's t does.
        return max(float(excess.sum() / (expected**2).sum()), 0.0) * (1 + 3 / placebos)


def _cumulative(counts: Floats) -> Floats:
    """Row n holds the views and clicks of the first n minutes."""
    return np.concatenate([np.zeros((1, 2)), counts.cumsum(0)])
