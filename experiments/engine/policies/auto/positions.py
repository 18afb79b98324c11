"""Position bias, from how far off a story's forecast is when the story moves.

Comparing a story's own counts across positions would be biased, since luck is what moves it up.
A forecast is made before its clicks, so its errors are free of that.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from experiments.engine.policies.auto.table import Rows
from experiments.engine.policies.base import Floats

DEPTH = 32  # deeper positions count as the last of these

_LOGS = np.log(np.arange(2.0, DEPTH + 1))
# The first guess is a power law, free to be steeper, flatter or uneven. Position 0 weighs 1.
_GUESS = -0.6 * _LOGS
_PRECISION = np.linalg.inv(
    0.35**2 * np.outer(_LOGS, _LOGS)
    + 0.15**2 * np.minimum.outer(_LOGS, _LOGS)
    + 0.05**2 * np.eye(DEPTH - 1)
)


class Positions:
    def __init__(self) -> None:
        self.weights = np.exp(np.append(0.0, _GUESS))
        self._precision = np.zeros((DEPTH, DEPTH))
        self._weighted = np.zeros(DEPTH)  # the precision times the estimate of the log weights

    def add(self, places: Rows, history: Floats, expected: Floats, clicks: Floats) -> None:
        """`history` is [count, position]: the views behind each count's forecast."""
        depth = history.shape[1]
        weights = self.weights[:depth]
        moves = history * (-weights / (history @ weights + 1e-9)[:, None])
        moves[np.arange(len(places)), places] += history.any(axis=1)
        self._precision[:depth, :depth] += (moves.T * expected) @ moves
        self._weighted[:depth] += (clicks + expected * (moves @ np.log(weights) - 1)) @ moves

    def refit(self, keep: float) -> None:
        logs = np.linalg.solve(
            _PRECISION + self._precision[1:, 1:], _PRECISION @ _GUESS + self._weighted[1:]
        )
        old = np.log(self.weights[1:])
        self.weights = np.exp(np.append(0.0, np.clip(logs, old - 0.5, old + 0.5).clip(-7, 3)))
        self._precision *= keep
        self._weighted *= keep

    def state(self) -> dict[str, Any]:
        return {
            "precision": self._precision.copy(),
            "weighted": self._weighted.copy(),
            "weights": self.weights,
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self._precision, self._weighted = np.array(state["precision"]), np.array(state["weighted"])
        self.weights = np.array(state["weights"])
