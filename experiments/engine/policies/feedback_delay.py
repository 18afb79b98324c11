"""The model of delayed feedback: how long clicks trail their views, and reading times both.

Feedback that is still on its way must not count as a refusal, or new stories would look bad.
This learns the delays' distributions. A policy keeps its recent counts in a ring of cohorts, and
multiplies that by `pending_shares` to get the part that still awaits feedback.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from experiments.engine.policies.base import Floats, Indices

GRAIN = 5  # seconds of picks that make a cohort
COHORTS = 180
HORIZON = GRAIN * COHORTS  # anything older is a backlog, not a slow reader
MEMORY = 6 * 3600.0
PRIOR_EVENTS = 2.0  # imagined feedback without delay, to steady the first estimates
MIN_PENDING = 0.02  # a delay that never holds back a larger share is ignored
RING = np.arange(COHORTS)
VIEWS, CLICKS, READING = range(3)


class Delay(NamedTuple):
    """From one kind of count to the kind that follows it."""

    cause: int
    feedback: int


CLICK_AFTER_VIEW = Delay(VIEWS, CLICKS)
READING_AFTER_VIEW = Delay(VIEWS, READING)
READING_AFTER_CLICK = Delay(CLICKS, READING)


def ring_columns(times: Floats, now: float) -> Indices:
    """Where picks made at `times` lie in a ring of cohorts; -1 beyond the horizon."""
    cohorts = (np.minimum(times, now) // GRAIN).astype(np.intp)
    return np.where(int(now) - cohorts * GRAIN < HORIZON, cohorts % COHORTS, -1)


class FeedbackDelay:
    def __init__(self, *delays: Delay) -> None:
        self.arrivals = np.zeros((3, HORIZON))  # [kind, seconds since the cohort began]
        self.survival: dict[Delay, Floats] = {}  # the pending share by seconds, where there is any
        self._delays = delays
        self._kinds = max(delay.feedback for delay in delays) + 1
        self._cohort = 0
        self._fitted_at = -math.inf
        self._new_clicks = self._fitted_clicks = 0.0

    def advance(self, now: float) -> Indices:
        """Move the clock. Gives the ring's columns that start a new cohort and must be cleared."""
        before, self._cohort = self._cohort, max(self._cohort, int(now // GRAIN))
        return (self._cohort - RING[: self._cohort - before]) % COHORTS

    def add(self, times: Floats, counts: Floats, now: float) -> None:
        """Learn from `counts`, [kind, observation], that arrive `now` for picks made at `times`."""
        lags = int(now) - (np.minimum(times, now) // GRAIN).astype(np.intp) * GRAIN
        if lags.max() >= HORIZON:
            counts, lags = counts[:, lags < HORIZON], lags[lags < HORIZON]
        for kind in range(self._kinds):
            np.add.at(self.arrivals[kind], lags, np.abs(counts[kind]))
        self._new_clicks += float(counts[CLICKS].sum())
        if self._new_clicks > self._fitted_clicks / 4 or now > self._fitted_at + HORIZON:
            self._fit(now)

    def pending_shares(self, delay: Delay, now: float) -> Floats:
        """For each of the ring's columns, the share of its counts whose feedback is still due."""
        return self.survival[delay][(self._cohort - RING) % COHORTS * GRAIN + int(now) % GRAIN]

    def restore_means(self, counts: Sequence[float], total_seconds: Sequence[float]) -> None:
        """From a checkpoint of 0.1.0, which has each kind's count and total delay. Both stay."""
        for kind, (count, seconds) in enumerate(zip(counts, total_seconds, strict=True)):
            mean = min(max(seconds / count, 0), HORIZON - 1) if count > 0 else 0
            self.arrivals[kind] = count * np.maximum(1 - np.abs(np.arange(HORIZON) - mean), 0)

    def _fit(self, now: float) -> None:
        if self._fitted_at > -math.inf:
            self.arrivals *= math.exp(max((self._fitted_at - now) / MEMORY, -1))
        arrived = self.arrivals.cumsum(axis=1)
        self._fitted_at, self._new_clicks, self._fitted_clicks = now, 0.0, arrived[CLICKS, -1]
        self.survival = {}
        for delay in self._delays:
            causes, feedback = arrived[delay.cause], arrived[delay.feedback]
            cause_cdf = (causes + 1e-9) / (causes[-1] + 1e-9)
            feedback_cdf = (feedback + PRIOR_EVENTS * cause_cdf) / (feedback[-1] + PRIOR_EVENTS)
            if (cause_cdf - feedback_cdf).max() > MIN_PENDING:
                self.survival[delay] = np.maximum(1 - feedback_cdf / cause_cdf, 0.0)
