"""Click rates as they would be at the first position.

A story's clicks are taken as its own rate times its position's weight. The weights come only from
the same story in the same hour at different positions, so that the better stories being higher
does not pass for an effect of position.
"""

import math
from typing import NamedTuple

import numpy as np

from experiments.engine.policies.base import Floats

Z = 1.96
PRIOR_SPREAD = 0.7  # of a log weight, around 1 / sqrt(position)


class CorrectedRate(NamedTuple):
    value: float
    low: float
    high: float


class PositionCorrection:
    def __init__(self, views: Floats, clicks: Floats) -> None:
        """From counts by [story-hour, position]: Newton's method on the conditional likelihood."""
        size = views.shape[1]
        useful = (clicks.sum(1) > 0) & ((views > 0).sum(1) > 1)
        views, clicks = views[useful], clicks[useful]
        totals = clicks.sum(1, keepdims=True)
        prior = -0.5 * np.log(np.arange(1, size + 1))
        logs = prior.copy()
        self._covariance = np.zeros((size, size))
        for _ in range(25 if size > 1 else 0):
            shares = views * np.exp(logs)
            shares /= shares.sum(1, keepdims=True)
            expected = totals * shares
            gradient = (clicks - expected).sum(0) - (logs - prior) / PRIOR_SPREAD**2
            information = np.diag(expected.sum(0) + PRIOR_SPREAD**-2) - expected.T @ shares
            self._covariance[1:, 1:] = np.linalg.inv(information[1:, 1:])
            step = self._covariance @ gradient
            logs += step / max(1.0, float(np.abs(step).max()))
            if np.abs(step).max() < 1e-3:
                break
        self.weights: Floats = np.exp(logs)

    def rate(self, views: Floats, clicks: float) -> CorrectedRate | None:
        """From a story's views by position. The 95% range allows for error in the weights."""
        exposure = views * self.weights
        total = float(exposure.sum())
        if total <= 0:
            return None
        value = min(clicks / total, 1.0)
        centre = (value + Z**2 / (2 * total)) / (1 + Z**2 / total)  # Wilson's interval
        spread = value * (1 - min(clicks / float(views.sum()), 1.0)) / total
        half = Z * math.sqrt(spread + (Z / (2 * total)) ** 2) / (1 + Z**2 / total)
        weight_error = Z * value * math.sqrt(exposure @ self._covariance @ exposure) / total
        low = value - math.hypot(value - (centre - half), weight_error)
        high = value + math.hypot(centre + half - value, weight_error)
        return CorrectedRate(value, max(low, 0.0), min(high, 1.0))


def trend(now: CorrectedRate | None, before: CorrectedRate | None) -> int:
    """1 or -1 where the rate has moved by more than chance explains, else 0."""
    if not now or not before:
        return 0
    low, high = sorted((now, before))
    moved = high.value - low.value > math.hypot(high.value - high.low, low.high - low.value)
    return (1 if now is high else -1) if moved else 0
