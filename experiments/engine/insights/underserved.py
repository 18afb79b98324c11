"""The Onet paper's rule for under-served segments, with a guard against sampling noise."""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MIN_READERS = 30
FALSE_ALARMS = 0.025  # of days on which all segments are served alike
PRIOR_VIEWS = 50.0


class RewardSums(NamedTuple):
    """Sums over a segment's readers of each one's reward in a day."""

    readers: int
    reward: float
    squares: float


@dataclass(frozen=True, slots=True)
class SegmentScore:
    segment: int
    readers: int
    performance: float  # mean reward per reader
    average: float  # of the segments' performances
    threshold: float  # one standard deviation below that
    noise: float  # the gap to the average that chance can explain
    below_threshold: bool
    underserved: bool
    label: str = ""  # for reports


def score_segments(totals: Mapping[int, RewardSums]) -> list[SegmentScore]:
    """Compare the segments that had enough readers. Segment 0 has no interests to serve."""
    numbers = sorted(n for n, t in totals.items() if n and t.readers >= MIN_READERS)
    if len(numbers) < 2:
        return []
    readers, reward, squares = np.array([totals[n] for n in numbers], dtype=float).T
    means, count = reward / readers, len(numbers)
    own = np.maximum(squares - reward * means, 0) / (readers - 1)
    # Rewards are skewed: an unlucky segment also looks steady, so its own variance flatters it.
    variances = np.maximum(own, np.average(own, weights=readers)) / readers
    errors = np.sqrt(variances * (1 - 2 / count) + variances.sum() / count**2)
    noise = NormalDist().inv_cdf(1 - FALSE_ALARMS / count) * errors
    average, threshold = float(means.mean()), float(means.mean() - means.std())
    # The lower of two segments lies exactly on the threshold; rounding must not decide.
    below = means < threshold + (1e-9 if count == 2 and means.std() else -1e-12)
    return [
        SegmentScore(
            segment=number,
            readers=int(readers[i]),
            performance=float(means[i]),
            average=average,
            threshold=threshold,
            noise=float(noise[i]),
            below_threshold=bool(below[i]),
            underserved=bool(below[i] and average - means[i] > noise[i]),
        )
        for i, number in enumerate(numbers)
    ]


def favourites(
    reward: NDArray[np.float64], exposure: NDArray[np.float64], column: int, limit: int = 3
) -> list[tuple[int, float]]:
    """Articles that did unusually well with one segment, as (row, times the other segments' rate).

    Both tables are [article, segment]; `exposure` counts views, or readers who could have read it.
    As in the paper, an article's rates are standardised across the segments. That score ignores
    size, so it is weighted by the surplus reward, and a surplus within noise does not count.
    """
    reward = np.maximum(reward, 0)
    overall = reward.sum(axis=1, keepdims=True) / np.maximum(exposure.sum(axis=1, keepdims=True), 1)
    rates = (reward + PRIOR_VIEWS * overall) / (exposure + PRIOR_VIEWS)
    score = (rates[:, column] - rates.mean(axis=1)) / np.maximum(rates.std(axis=1), 1e-12)
    expected = exposure[:, column] * overall[:, 0]
    surplus = (reward[:, column] - expected) / np.sqrt(expected + 1)
    others = np.delete(rates, column, axis=1).mean(axis=1)
    rows = np.flatnonzero((score > 0) & (surplus > 2))
    best = rows[np.argsort(-(score * surplus)[rows], kind="stable")][:limit]
    return [(int(row), float(rates[row, column] / others[row])) for row in best]
