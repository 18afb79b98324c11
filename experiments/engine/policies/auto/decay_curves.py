"""The decay curves that a story's click rate may follow, and each one's likelihood.

A story's click rate is a level times one of a fixed set of curves over its age. For each curve the
counts reduce to three sufficient statistics, which take late or unordered events exactly. The
level is log-normal.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from experiments.engine.policies.base import Floats

HOUR = 3600.0
DECAY_RATES = np.array(
    [0, 0.02, 0.04, 0.065, 0.1, 0.15, 0.22, 0.33, 0.55, 1.2]
)  # log rate, an hour
EASING_HOURS = 72.0  # fading slows down over about this long
STEPS = 2048  # of age: nine minutes each at first, and reaching to half a year
STEPS_PER_LOG = 500.0
SURGE_HOURS = (2.0, 4.0, 8.0)
# Stories that fade, climb first, fade and then hold, or surge: the prior of each shape.
SHAPE_PRIOR = np.array([0.6, 0.12, 0.18, 0.04, 0.03, 0.03])


def _curves() -> Floats:
    """[age step, curve]: the log of the rate against the story's level."""
    eased = EASING_HOURS * (np.arange(STEPS)[:, None] + 0.5) / STEPS_PER_LOG
    hours = EASING_HOURS * np.expm1(eased / EASING_HOURS)
    fade = -DECAY_RATES * eased
    climb = fade + 0.1 - 0.6 * np.exp(-hours / 1.2)
    hold = DECAY_RATES * 4 * np.expm1(-hours / 4) - 0.01 * eased * (DECAY_RATES > 0)
    surges = [fade + 0.9 * np.clip(2 * hours / at - 1.4, 0, 1) for at in SURGE_HOURS]
    return np.hstack([fade, climb, hold, *surges]).clip(min=-12.0)


def _prior_and_features() -> tuple[Floats, Floats]:
    """Each curve's log prior, and the features on which a slot's own prior is regressed."""
    speed = np.log(np.maximum(DECAY_RATES, 0.01) / 0.1) / 0.85
    weights = np.exp(-(speed**2) / 2) * np.gradient(speed) + 0.01
    weights[0] = 0.04 * weights.sum()
    kinds = np.arange(len(SHAPE_PRIOR)).repeat(len(DECAY_RATES))
    by_speed = np.tile([speed, speed**2 / 4, 2.0 * (DECAY_RATES == 0)], len(SHAPE_PRIOR))
    by_kind = 0.7 * np.array([kinds == 1, kinds == 2, kinds > 2])
    return np.log(np.outer(SHAPE_PRIOR, weights)).ravel(), np.vstack([by_speed, by_kind]).T


LOG_CURVES = _curves()
CURVES = np.exp(LOG_CURVES)
LOG_PRIOR, CURVE_FEATURES = _prior_and_features()
CURVE_COUNT = len(LOG_PRIOR)


def age_steps(seconds: Floats) -> NDArray[np.intp]:
    steps = STEPS_PER_LOG * np.log1p(np.maximum(seconds, 0.0) / (EASING_HOURS * HOUR))
    return np.minimum(steps, STEPS - 1).astype(np.intp)


def normalised(log_weights: Floats) -> Floats:
    weights: Floats = np.exp(log_weights - log_weights.max(axis=-1, keepdims=True))
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights


class CurveFit(NamedTuple):
    """[story, curve]: the log likelihood, and the posterior of the log level."""

    log_likelihood: Floats
    offset: Floats  # from the prior's mean
    variance: Floats


def fit(clicks: Floats, expected: Floats, click_log_curves: Floats, variance: Floats) -> CurveFit:
    """Laplace's approximation. `expected` is the clicks of a story at the prior's median level.

    `click_log_curves` sums the log curve over the clicks. `clicks` and `variance` are columns.
    """
    log_expected = np.log(variance * expected + 1e-200)
    # At the mode, w = variance × fitted clicks solves w + log w = target.
    target = log_expected + variance * clicks
    soft = np.log1p(np.exp(-np.abs(target))) + np.maximum(target, 0.0)
    w = soft * (1 - np.log1p(soft) / (2 + soft))
    w *= (1 + target - np.log(w)) / (1 + w)
    mode = np.log(w) - log_expected
    shrink = 1 / (1 + w)
    log_likelihood = (
        click_log_curves + clicks * mode - (w + mode * mode / 2) / variance + np.log(shrink) / 2
    )
    narrowed = variance * shrink
    return CurveFit(log_likelihood, mode - narrowed * (1 - shrink) / 2, narrowed)
