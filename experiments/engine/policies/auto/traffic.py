"""How much exposure a slot has: this second, and in the hours for which learning pays."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from experiments.engine.policies.auto.lives import HOUR
from experiments.engine.policies.base import Floats

MEMORIES = np.array([HOUR / 2, 24 * HOUR])
PEAK_MEMORY = 60.0
LIVE_SECONDS = 120.0  # older views are a backlog, not a rush


class Traffic:
    def __init__(self) -> None:
        self.peak = 0.0  # a second; it follows a rise at once and a fall slowly
        self.age = 0.0
        self.sums = np.zeros((2, 1))  # [memory, segment]
        self._live = 0.0
        self._unrated = 0.0

    def advance(self, elapsed: float) -> None:
        self.sums *= np.exp(-elapsed / MEMORIES)[:, None]
        self.age += elapsed
        self.peak *= math.exp(-elapsed / PEAK_MEMORY)
        self._live, self._unrated = 0.0, max(elapsed, 1.0)

    def add(self, exposure: Floats, lags: Floats, columns: np.ndarray) -> None:
        oldest = float(lags.max())
        self.age = max(self.age, oldest)
        self._live += float(
            exposure.sum() if oldest < LIVE_SECONDS else exposure @ (lags < LIVE_SECONDS)
        )
        self.peak = max(self.peak, self._live / max(self._unrated, 1.0))
        members = columns[:, None] == np.arange(self.sums.shape[1])
        self.sums += (exposure * np.exp(-lags / MEMORIES[:, None])) @ members

    def add_segments(self, count: int) -> None:
        self.sums = np.pad(self.sums, ((0, 0), (0, count - self.sums.shape[1])))

    def hourly(self) -> float:
        """Between the present rate and the day's. A rush of seconds is not taken to last."""
        age = max(self.age, HOUR / 2)
        recent, daily = (
            total * HOUR / (memory * -math.expm1(-age / memory))
            for total, memory in zip(self.sums.sum(axis=1).tolist(), MEMORIES.tolist(), strict=True)
        )
        return math.sqrt(max(recent, daily / 10) * daily)

    def shares(self) -> list[float]:
        daily = self.sums[1].tolist()
        total = sum(daily) + len(daily)
        return [(exposure + 1) / total for exposure in daily]

    def state(self) -> dict[str, Any]:
        return {"peak": self.peak, "age": self.age, "sums": self.sums.copy()}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.peak, self.age, self.sums = state["peak"], state["age"], np.array(state["sums"])
