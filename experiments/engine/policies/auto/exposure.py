"""A slot's exposure: its present rate, and a forecast over the horizon of exploration."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from experiments.engine.policies.auto.decay_curves import HOUR
from experiments.engine.policies.base import Floats, Indices

TIME_CONSTANTS = np.array([HOUR / 2, 24 * HOUR])
PEAK_MEMORY = 60.0
LIVE_SECONDS = 120.0  # older views are a backlog, not a burst
BY_HOUR_MEMORY = 14 * 24 * HOUR
OBSERVED, EXPOSURE, STORIES = range(3)
# The share of what is known about a story that each newer story makes useless.
OBSOLESCENCE = np.geomspace(0.001, 5, 30)


class Exposure:
    def __init__(self) -> None:
        self.peak = 0.0  # a second; it follows a rise at once and a fall slowly
        self.age = 0.0
        self.sums = np.zeros((2, 1))  # [memory, segment]
        self.by_hour = np.zeros((3, 24))  # hours observed, exposure and new stories
        self._hour = 0
        self._live = 0.0
        self._live_seconds = 1.0

    @property
    def recent(self) -> float:
        """The exposure of about the last half hour."""
        return float(self.sums[0].sum())

    def advance(self, elapsed: float, now: float) -> None:
        self.sums *= np.exp(-elapsed / TIME_CONSTANTS)[:, None]
        self.age += elapsed
        self.peak *= math.exp(-elapsed / PEAK_MEMORY)
        self._live, self._live_seconds = 0.0, max(elapsed, 1.0)
        if (hour := int(now // HOUR) % 24) != self._hour:
            self._hour = hour
            self.by_hour *= math.exp(-HOUR / BY_HOUR_MEMORY)
        self.by_hour[OBSERVED, hour] += min(elapsed / HOUR, 1.0)

    def add(self, exposure: Floats, lags: Floats, columns: Indices) -> None:
        self.age = max(self.age, float(lags.max()))
        live = float(exposure @ (lags < LIVE_SECONDS))
        self._live += live
        self.peak = max(self.peak, self._live / self._live_seconds)
        self.by_hour[EXPOSURE, self._hour] += live
        members = columns[:, None] == np.arange(self.sums.shape[1])
        self.sums += (exposure * np.exp(-lags / TIME_CONSTANTS[:, None])) @ members

    def add_stories(self, count: int) -> None:
        if self.age > 600:  # the first pool was not written in a moment
            self.by_hour[STORIES, self._hour] += count

    def add_segments(self, count: int) -> None:
        self.sums = np.pad(self.sums, ((0, 0), (0, count - self.sums.shape[1])))

    def forecast(self, decay_rate: float, now: float) -> Floats:
        """At each of OBSOLESCENCE, the exposure to come, discounted by decay and newer stories.

        So a story of the late evening, which will last until morning, is explored more.
        """
        age = max(self.age, HOUR / 2)  # a burst of seconds is not taken to last
        recent, daily = (
            self.sums.sum(axis=1) * HOUR / (TIME_CONSTANTS * -np.expm1(-age / TIME_CONSTANTS))
        )
        observed, exposure, stories = self.by_hour
        usual = (exposure.sum() + 1) / (observed.sum() + 1e-3)
        readers = daily * (exposure / usual + 0.3) / (observed + 0.3)
        usual = (stories.sum() + 2) / (observed.sum() + 2)
        stories, observed = (x + (np.roll(x, 1) + np.roll(x, -1)) / 2 for x in (stories, observed))
        hours = (round(now / HOUR) + np.arange(24)) % 24
        readers, arrivals = readers[hours], ((stories + usual) / (observed + 1))[hours]

        loss = decay_rate + OBSOLESCENCE[:, None] * arrivals
        lost = loss.cumsum(axis=1)
        useful = np.exp(loss - lost) * -np.expm1(-loss) / loss  # hours
        burst = max(recent - 2 * readers[0], 0.0)
        total = useful @ readers / -np.expm1(-lost[:, -1]) + useful[:, 0] * burst
        # A story that lasts also meets weaker rivals, so a long outlook counts for more.
        return np.asarray(total * np.minimum(total / (2 * daily + 1e-9), 5.0) ** 0.3)

    def shares(self) -> list[float]:
        daily = self.sums[1].tolist()
        total = sum(daily) + len(daily)
        return [(exposure + 1) / total for exposure in daily]

    def state(self) -> dict[str, Any]:
        arrays = {"sums": self.sums.copy(), "clock": self.by_hour.copy()}
        return {"peak": self.peak, "age": self.age, **arrays}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.peak, self.age = state["peak"], state["age"]
        self.sums, self.by_hour = np.array(state["sums"]), np.array(state["clock"])
