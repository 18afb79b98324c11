"""Position bias, from how far off a story's forecast is when the story moves.

Comparing a story's own counts across positions would be biased, since luck is what moves it up.
A forecast is made before its clicks, so its errors are free of that.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from experiments.engine.policies.auto.story_counts import StoryCounts
from experiments.engine.policies.base import Floats, Indices

DEPTH = 32  # deeper positions count as the last of these
LONGEST_WINDOW = 600.0
MEMORY = 14 * 86_400.0

_LOGS = np.log(np.arange(2.0, DEPTH + 1))
# The prior is a power law, free to be steeper, flatter or uneven. Position 0 weighs 1.
_PRIOR_MEAN = -0.6 * _LOGS
_PRIOR_PRECISION = np.linalg.inv(
    0.35**2 * np.outer(_LOGS, _LOGS)
    + 0.15**2 * np.minimum.outer(_LOGS, _LOGS)
    + 0.05**2 * np.eye(DEPTH - 1)
)


class ForecastWindow:
    """The forecasts of one moment, and the counts of the picks made soon after."""

    def __init__(self, table: StoryCounts, weights: Floats, now: float) -> None:
        self.start = now
        self.rate, self.variance = table.rate.copy(), table.variance.copy()
        self.history = table.position_views * weights[: table.position_views.shape[1]]
        self.views, self.clicks = np.zeros((2, *self.history.shape))


class PositionBias:
    def __init__(self) -> None:
        self.weights = np.exp(np.append(0.0, _PRIOR_MEAN))
        self._precision = np.zeros((DEPTH, DEPTH))
        self._weighted = np.zeros(DEPTH)  # the precision times the estimate of the log weights
        self._windows: list[ForecastWindow] = []  # the present one, then one awaiting late clicks

    def add(
        self, rows: Indices, places: Indices, times: Floats, views: Floats, clicks: Floats
    ) -> None:
        end = math.inf
        for window in self._windows:
            stories, depth = window.history.shape
            inside = (times >= window.start) & (times < end) & (rows < stories) & (places < depth)
            if inside.any():
                cells = rows[inside], places[inside]
                np.add.at(window.views, cells, views[inside])
                np.add.at(window.clicks, cells, clicks[inside])
            end = window.start

    def keep(self, kept: np.ndarray) -> None:
        for window in self._windows:
            for name in ("rate", "variance", "history", "views", "clicks"):
                values = getattr(window, name)
                setattr(window, name, values[kept[: len(values)]])

    def due(self, now: float, slot_age: float) -> bool:
        """Windows are short while the slot is new."""
        length = min(max(slot_age / 4, 5.0), LONGEST_WINDOW)
        return not self._windows or now >= self._windows[0].start + length

    def roll(self, table: StoryCounts, now: float) -> None:
        """Learn from the older window, restate the table in the new weights, and open another."""
        if len(self._windows) == 2:
            depth, before = table.position_views.shape[1], self.weights
            self._learn(self._windows.pop(), now)
            exposures = table.position_views @ np.array([self.weights, before])[:, :depth].T + 1e-9
            table.rescale(exposures[:, 0] / exposures[:, 1])
        self._windows.insert(0, ForecastWindow(table, self.weights, now))

    def _learn(self, window: ForecastWindow, now: float) -> None:
        """A Newton step. The forecast enters as clicks made at the positions it was based on."""
        used = window.history.any(axis=1) & window.views.any(axis=1) & (window.rate > 0)
        history, clicks = window.history[used], window.clicks[used]
        depth, logs = history.shape[1], np.log(self.weights)
        source = history / history.sum(axis=1, keepdims=True)
        strength = 1 / (window.variance[used] + 0.002)
        forecast = window.views[used] * self.weights[:depth] * window.rate[used, None]
        total = strength + clicks.sum(axis=1)
        fitted = forecast * (total / (strength + forecast.sum(axis=1)))[:, None]
        errors = clicks - fitted
        slope = errors.sum(axis=0) - errors.sum(axis=1) @ source
        anchors = source * (total - fitted.sum(axis=1))[:, None]
        centre = fitted + anchors
        curvature = np.diag(fitted.sum(axis=0)) + anchors.T @ source - centre.T / total @ centre

        keep = math.exp(max((window.start - now) / 2 / MEMORY, -1))
        self._precision *= keep
        self._weighted *= keep
        self._precision[:depth, :depth] += curvature
        self._weighted[:depth] += curvature @ logs[:depth] + slope
        best = np.linalg.solve(
            _PRIOR_PRECISION + self._precision[1:, 1:],
            _PRIOR_PRECISION @ _PRIOR_MEAN + self._weighted[1:],
        )
        best = np.clip(best, logs[1:] - 0.5, logs[1:] + 0.5).clip(-7, 3)
        self.weights = np.exp(np.append(0.0, best))

    def state(self) -> dict[str, Any]:
        return {
            "precision": self._precision.copy(),
            "weighted": self._weighted.copy(),
            "weights": self.weights,
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        self._precision, self._weighted = np.array(state["precision"]), np.array(state["weighted"])
        self.weights = np.array(state["weights"])
