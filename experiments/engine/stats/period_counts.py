"""Lift from views and clicks per period, for tests randomised by page view."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from experiments.engine.policies.base import Floats
from experiments.engine.stats.confidence_sequence import ALPHA, Lift, LiftSums, lift_bounds

CONTROL = "control"

# Period, in order of time, to bucket to (views, clicks).
Periods = Mapping[str, Mapping[str, tuple[int, int]]]


class Look(NamedTuple):
    """An interim analysis."""

    experiment: str
    bucket: str
    period: str
    lift: Lift


def analyse(experiments: Mapping[str, Periods]) -> Iterator[Look]:
    """Each other bucket against the control, on the data up to each period."""
    names: list[tuple[str, str, str]] = []
    sums, alphas = [], []
    for experiment, periods in experiments.items():
        first_seen: dict[str, int] = {}
        for index, counts in enumerate(periods.values()):
            for bucket in counts:
                first_seen.setdefault(bucket, index)
        first_seen.pop(CONTROL, None)
        # Only the buckets known by then share a period's error, so later rows never change it.
        joined = np.bincount(list(first_seen.values()), minlength=len(periods)).tolist()
        alpha = ALPHA / np.maximum(list(accumulate(joined)), 1)
        control = _columns(list(periods.values()), CONTROL)
        for bucket in first_seen:
            terms = LiftSums.by_stratum(*_columns(list(periods.values()), bucket), *control)
            sums.append(terms.cumulative())
            alphas.append(alpha)
            names += [(experiment, bucket, period) for period in periods]
    if names:
        bounds = lift_bounds(LiftSums.join(sums), np.concatenate(alphas))
        for name, lift in zip(names, bounds.lifts(), strict=True):
            yield Look(*name, lift)


def _columns(periods: Sequence[Mapping[str, tuple[int, int]]], bucket: str) -> Floats:
    return np.array([counts.get(bucket, (0, 0)) for counts in periods], dtype=float).T
