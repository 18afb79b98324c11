"""How long clicks trail their views, and reading times their clicks.

What has not had time to be answered must not count as refused, or new stories would look bad.
"""

import math

import numpy as np

from experiments.engine.policies.auto.story_counts import Rows, StoryCounts
from experiments.engine.policies.base import Floats

GRAIN = 5  # seconds of picks that make a cohort
COHORTS = 180
HORIZON = GRAIN * COHORTS  # anything older is a backlog, not a slow reader
MEMORY = 6 * 3600.0
PROMPT = 2.0  # imagined answers that came at once, to steady the first estimates
RING = np.arange(COHORTS)
VIEWS, CLICKS, READING = range(3)


class FeedbackDelay:
    def __init__(self, reading: bool) -> None:
        self.arrivals = np.zeros((3, HORIZON))  # [kind, seconds since the cohort began]
        # What waits, what answers it, and the table's columns for its cohorts and its open part.
        self._pairs = [(VIEWS, CLICKS, "exposure_cohorts", "pending_exposure")]
        if reading:
            self._pairs.append((CLICKS, READING, "click_cohorts", "pending_clicks"))
        self._shares: dict[str, Floats] = {}  # unanswered, by seconds; only where there is a wait
        self._cohort = 0
        self._measured = -math.inf
        self._fresh = self._known = 0.0

    @property
    def for_clicks(self) -> bool:
        return "exposure_cohorts" in self._shares

    def advance(self, table: StoryCounts, now: float) -> None:
        cohort = int(now // GRAIN)
        if cohort > self._cohort and self._shares:
            reused = (cohort - RING[: cohort - self._cohort]) % COHORTS
            for name in self._shares:
                getattr(table, name)[:, reused] = 0.0
        self._cohort = cohort

    def add(
        self,
        table: StoryCounts,
        rows: Rows,
        times: Floats,
        counts: Floats,
        exposure: Floats,
        now: float,
    ) -> None:
        """`counts` is [kind, observation]."""
        cohorts = (np.minimum(times, now) // GRAIN).astype(np.intp)
        lags = int(now) - cohorts * GRAIN
        if lags.max() >= HORIZON:
            timely = lags < HORIZON
            rows, cohorts, lags = rows[timely], cohorts[timely], lags[timely]
            counts, exposure = counts[:, timely], exposure[timely]
        for kind in range(len(self._pairs) + 1):
            np.add.at(self.arrivals[kind], lags, np.abs(counts[kind]))
        self._fresh += float(counts[CLICKS].sum())
        if self._fresh > self._known / 4 or now > self._measured + HORIZON:
            self._measure(table, now)
        for name, amounts in (("exposure_cohorts", exposure), ("click_cohorts", counts[CLICKS])):
            if name in self._shares:
                np.add.at(getattr(table, name), (rows, cohorts % COHORTS), amounts)

    def settle(self, table: StoryCounts, now: float) -> None:
        """Bring the table's open amounts up to date."""
        if not self._shares:
            return
        ages = (self._cohort - RING) % COHORTS * GRAIN + int(now) % GRAIN
        for asked, _, name, column in self._pairs:
            if name in self._shares:
                still_open = getattr(table, name) @ self._shares[name][ages]
                worth = (
                    table.rate * table.variance
                    if asked == VIEWS
                    else 1 / (table.reading_clicks + 4)
                )
                table.staleness += np.abs(still_open - getattr(table, column)) * worth
                setattr(table, column, still_open)

    def _measure(self, table: StoryCounts, now: float) -> None:
        if self._measured > -math.inf:
            self.arrivals *= math.exp(max((self._measured - now) / MEMORY, -1))
        arrived = self.arrivals.cumsum(axis=1)
        self._measured, self._fresh, self._known = now, 0.0, arrived[CLICKS, -1]
        for asked, answer, name, column in self._pairs:
            came = (arrived[asked] + 1e-9) / (arrived[asked, -1] + 1e-9)
            answered = (arrived[answer] + PROMPT * came) / (arrived[answer, -1] + PROMPT)
            if (came - answered).max() > 0.02:
                self._shares[name] = np.maximum(1 - answered / came, 0.0)
                table.widen((name,), COHORTS)
            elif self._shares.pop(name, None) is not None:
                getattr(table, name)[:] = getattr(table, column)[:] = 0.0
