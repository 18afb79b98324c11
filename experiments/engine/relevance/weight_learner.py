"""One bucket's weights: a Poisson regression of its clicks on the features."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from experiments.engine.relevance.features import FEATURES, Gain, Weights
from experiments.engine.relevance.traces import CLICKS, FACTOR, ONE, SHAPE, TERMS, unpacked
from experiments.engine.relevance.vectors import VectorIndex

MEMORY_CLICKS = 5000.0


class WeightLearner:
    def __init__(self) -> None:
        self._sums = np.zeros(SHAPE)

    def observe(self, sums: bytes, now: float) -> None:
        added = unpacked(sums)
        self._sums = self._sums * math.exp(-added[:, CLICKS, ONE].sum() / MEMORY_CLICKS) + added

    def observe_articles(self, rows: Iterable[tuple[str, int, float, float]], now: float) -> None:
        pass

    def weights(self, now: float, index: VectorIndex) -> Weights:
        information, score = 20 * np.eye(FEATURES), np.zeros(FEATURES)
        for sums in self._sums:
            if (clicks := sums[CLICKS, ONE]) > 0 and sums[ONE, ONE] > 0:
                moments = sums[:TERMS] / sums[ONE, ONE]
                spread = clicks * (moments - np.outer(moments[ONE], moments[ONE]))
                information += spread[:FEATURES, :FEATURES]
                score += (sums[CLICKS] - clicks * moments[ONE] + spread[FACTOR])[:FEATURES]
        return Weights(np.linalg.solve(information, score).clip(-1.5, 1.5))

    def gain(self) -> Gain | None:
        return None

    def state(self) -> dict[str, Any]:
        return {"sums": self._sums.copy()}

    def restore(self, state: Mapping[str, Any]) -> None:
        self._sums = np.array(state["sums"], float).reshape(SHAPE)
