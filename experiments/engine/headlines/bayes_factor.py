"""Whether variants differ at all: evidence that may be checked after every round.

A round is a stretch with fixed shares. Only the way a round's clicks divide among its variants
counts (Cox's partial likelihood), so an ageing story or a move down the page favours nobody,
however the shares shifted meanwhile. Among identical variants, the Bayes factor ever reaches 20
in at most one test in 20 (Ville's inequality).
"""

import numpy as np

from experiments.engine.policies.base import Floats
from experiments.engine.stats.confidence_sequence import divide

SPREAD = 0.24  # of log rates where variants differ; any value keeps the guarantee


def log_bayes_factor(views: Floats, clicks: Floats) -> Floats:
    """Laplace's approximation of the log Bayes factor, from counts by [test, round, variant]."""
    eye = np.eye(views.shape[-1])
    exposure = divide(views, views.sum(-1, keepdims=True))
    by_round, by_variant = clicks.sum(-1, keepdims=True), clicks.sum(-2)
    mean = np.zeros(by_variant.shape)
    for _ in range(100):
        hazard = exposure * np.exp(mean)[:, None]
        level = hazard.sum(-1, keepdims=True)
        probabilities = divide(hazard, level)
        expected = probabilities * by_round
        total = expected.sum(-2)
        outer = expected.swapaxes(-1, -2) @ probabilities
        precision = eye * (total[..., None] + SPREAD**-2) - outer
        gradient = by_variant - total - mean / SPREAD**2
        step = np.linalg.solve(precision, gradient[..., None])[..., 0]
        longest = np.abs(step).max(-1, keepdims=True)
        if longest.max() < 1e-3:
            break
        mean = mean + step / np.maximum(1.0, 2 * longest)  # Newton overshoots from afar
    log_level = np.log(level, out=np.zeros_like(level), where=level > 0)
    return np.asarray(
        (by_variant * mean - mean**2 / (2 * SPREAD**2)).sum(-1)
        - (by_round * log_level).sum((-1, -2))
        - np.linalg.slogdet(precision * SPREAD**2)[1] / 2
    )
