"""What one page view's features make of its slots' candidates: factors, traces and reasons."""

import numpy as np
from numpy.typing import NDArray

from experiments.engine.policies.base import Floats
from experiments.engine.relevance import traces
from experiments.engine.relevance.features import FEATURES, Feature
from experiments.engine.relevance.traces import EXPECTED, FACTOR, GAIN, STEP, TRACE_BYTES

LEAST_REASON = 0.14  # in the log factor
MAX_LOG_FACTOR = 6.0

_REASONS = [*Feature, None]
_GAINS = [bytes([gain & 255]) for gain in range(-127, 128)]


class Weighting:
    """What a ranker's rankings share. `weights` are [slot, byte of a trace]."""

    def __init__(self, weights: Floats, log_means: Floats) -> None:
        # Spelled out for each candidate, since NumPy is slow to broadcast short rows.
        self.weights, self.log_means = weights[:, None].repeat(log_means.shape[1], 1), log_means
        self.positive = np.maximum(self.weights, 0.0)


class Ranking:
    """`values` is [slot, candidate, byte of a trace], with the features filled in.

    `for_all` is each slot's order for a page view that says nothing, unless this is one.
    """

    def __init__(
        self, values: Floats, weighting: Weighting, for_all: list[list[int]] | None = None
    ) -> None:
        self._values, self._weighting, self._for_all = values, weighting, for_all
        logs = np.vecdot(values, weighting.weights)
        np.minimum(np.maximum(logs, -MAX_LOG_FACTOR, out=logs), MAX_LOG_FACTOR, out=logs)
        self.factors: Floats = np.exp(logs)  # [slot, candidate]
        values[:, :, FACTOR] = logs
        self._expected = values[:, :, EXPECTED] = logs + weighting.log_means
        self._traces, self._width = b"", logs.shape[1]

    def orders(self) -> list[list[int]]:
        """Each slot's candidates by expected reward, the best first and any padding last."""
        orders: list[list[int]] = (-self._expected).argsort(kind="stable").tolist()
        return orders

    def traces(self) -> NDArray[np.int8]:
        """[slot, candidate, byte], with no gain."""
        return traces.encode(self._values)

    def explain(self, slot: int, candidate: int, position: int) -> tuple[bytes, Feature | None]:
        """Its trace, and the feature that lifts it most if that is by much.

        The trace's gain is over what one list for all has there, and none where that list was used.
        """
        if not self._traces:
            parts = self._values * self._weighting.positive
            parts[:, :, FEATURES] = LEAST_REASON  # which is the greatest where there is no reason
            self._reasons = parts.argmax(axis=2).data
            self._rewards = self._expected.data
            if self._for_all:
                (ranked := self._expected.copy()).sort()
                self._ranked = ranked.data
            self._traces = self.traces().tobytes()  # last, since threads share this
        start = (slot * self._width + candidate) * TRACE_BYTES
        reason = _REASONS[self._reasons[slot, candidate]]
        if self._for_all:
            order = self._for_all[slot]
            rank = position if position < len(order) else len(order) - 1
            if order[rank] != candidate:
                for_all = self._rewards[slot, order[rank]]
                own, best = self._rewards[slot, candidate], self._ranked[slot, -1 - rank]
                gain = round((sorted((for_all, best, own))[1] - for_all) / STEP)
                gain = 127 if gain > 127 else -127 if gain < -127 else gain
                return self._traces[start : start + GAIN] + _GAINS[gain + 127], reason
        return self._traces[start : start + TRACE_BYTES], reason
