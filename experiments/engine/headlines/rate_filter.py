"""The posterior of each variant's click rate, while the story's own click rate drifts.

The variants' log rates share a level that takes a random step each round. One Kalman filter runs
for each size of step, and they are weighed by how well they predicted. On a steady story all
rounds are pooled; on one that fades or moves, only variants shown side by side are compared.
"""

import numpy as np

from experiments.engine.policies.base import Floats

SPREAD = 0.2  # of log rates within a test; chosen on the training half of benchmarks/headlines.py
USUAL_RATE, RATE_SPREAD = 0.025, 1.5
STEPS = np.array([0.0, 0.03, 0.1, 0.4])
STEP_PRIOR = np.array([0.7, 0.1, 0.1, 0.1])


class LogRateFilter:
    """A Gaussian posterior of log rates by [test, variant]; simulations have many tests."""

    def __init__(self, tests: int, variants: int) -> None:
        self._eye = np.eye(variants)
        self._means = np.full((tests, len(STEPS), variants), np.log(USUAL_RATE))
        self._covariances = np.tile(
            SPREAD**2 * self._eye + RATE_SPREAD**2, (tests, len(STEPS), 1, 1)
        )
        self._log_weights = np.tile(np.log(STEP_PRIOR), (tests, 1))

    def observe(self, views: Floats, clicks: Floats) -> None:
        """Take in one round by a variational step, which stays unbiased on a handful of clicks."""
        views, clicks = views[:, None], clicks[:, None]
        prior = np.linalg.inv(self._covariances + STEPS[:, None, None] ** 2)
        mean, half_variance = self._means, np.zeros(self._means.shape)
        for _ in range(50):
            # Damped by the clicks seen, since a full Newton step overshoots from afar.
            expected = np.maximum(views * np.exp(mean + half_variance), clicks / 4)
            covariance = np.linalg.inv(prior + self._eye * expected[..., None])
            half_variance = np.diagonal(covariance, axis1=-1, axis2=-2) / 2
            residual = clicks - views * np.exp(mean + half_variance)
            gradient = residual - _matvec(prior, mean - self._means)
            step = _matvec(covariance, gradient)
            longest = np.abs(step).max(-1, keepdims=True)
            mean = mean + step / np.maximum(1.0, longest)
            if longest.max() < 0.01:
                break
        moved = mean - self._means
        divergence = (
            (moved * _matvec(prior, moved)).sum(-1)
            + (prior * covariance).sum((-1, -2))
            - np.linalg.slogdet(prior @ covariance)[1]
        ) / 2
        log_likelihood = (clicks * mean - views * np.exp(mean + half_variance)).sum(-1)
        self._log_weights += log_likelihood - divergence
        self._means, self._covariances = mean, covariance

    def moments(self) -> tuple[Floats, Floats]:
        """Mean and covariance of the mixture of filters."""
        weights = np.exp(self._log_weights - self._log_weights.max(1, keepdims=True))
        weights /= weights.sum(1, keepdims=True)
        mean = (weights[..., None] * self._means).sum(1)
        apart = self._means - mean[:, None]
        around = self._covariances + apart[..., None] * apart[..., None, :]
        return mean, (weights[..., None, None] * around).sum(1)


def _matvec(matrix: Floats, vector: Floats) -> Floats:
    return (matrix @ vector[..., None])[..., 0]
