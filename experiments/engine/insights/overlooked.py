"""Strong stories that got little exposure."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from experiments.engine.policies.base import Floats

MIN_STORIES, MIN_CLICKS = 5, 5
FALSE_ALARMS = 0.1  # of days on which all stories are alike


class Overlooked(NamedTuple):
    row: int
    times: float  # its clicks over those of an average story in the same places
    typical_views: float


def overlooked(views: Floats, clicks: Floats, expected: Floats) -> list[Overlooked]:
    """Stories with under the median views and clearly more clicks than expected, the best first.

    `expected` is what an average story would have got from the same views in the same positions.
    """
    if len(views) < MIN_STORIES:
        return []
    typical = float(np.median(views))
    small = (views < typical) & (expected > 0)
    # The square root makes Poisson counts near normal; the 3/8 keeps small ones cautious.
    surplus = 2 * (np.sqrt(clicks) - np.sqrt(expected + 3 / 8))
    clear = surplus > NormalDist().inv_cdf(1 - FALSE_ALARMS / max(int(small.sum()), 1))
    rows = np.flatnonzero(small & clear & (clicks >= MIN_CLICKS) & (clicks >= 1.25 * expected))
    found = [Overlooked(int(row), float(clicks[row] / expected[row]), typical) for row in rows]
    return sorted(found, key=lambda story: -story.times)
