"""Estimators of a policy's reward per view from importance weights, with 95% intervals."""

import math
from dataclasses import dataclass

import numpy as np

from experiments.engine.policies.base import Floats


@dataclass(frozen=True, slots=True)
class Estimate:
    value: float
    low: float
    high: float


def effective_sample_size(weights: Floats) -> float:
    squares = float(weights @ weights)
    return float(weights.sum()) ** 2 / squares if squares else 0.0


def plain_mean(rewards: Floats) -> Estimate:
    return inverse_propensity(np.ones(len(rewards)), rewards)


def inverse_propensity(weights: Floats, rewards: Floats) -> Estimate:
    return _mean_of(weights * rewards, weights, rewards)


def self_normalised(weights: Floats, rewards: Floats) -> Estimate:
    weights = weights / weights.mean()
    value = float((weights * rewards).mean())
    return _mean_of(value + weights * (rewards - value), weights, rewards)


def doubly_robust(
    weights: Floats, rewards: Floats, predicted_logged: Floats, predicted_policy: Floats
) -> Estimate:
    """The predictions are a reward model's, for the logged story and for the policy's."""
    return _mean_of(predicted_policy + weights * (rewards - predicted_logged), weights, rewards)


def _mean_of(terms: Floats, weights: Floats, rewards: Floats) -> Estimate:
    """Clicks are rare and weights uneven, so a normal interval is too short above, and empty
    without a click. This is a gamma interval, whose upper end allows for one more reward on a
    row of typical weight.
    """
    from scipy.special import gammaincinv

    count = len(terms)
    value, variance = float(terms.mean()), float(terms.var()) / count
    earned = np.abs(rewards[rewards != 0])
    one_more = float(weights @ weights / weights.sum()) / count
    one_more *= float(earned.mean()) if len(earned) else 1.0
    if rewards.min() < 0:
        reach = 1.96 * math.sqrt(variance + one_more**2)
        return Estimate(value, value - reach, value + reach)

    def quantile(mean: float, spread: float, share: float) -> float:
        if mean <= 0 or spread <= 0:
            return max(mean, 0.0)
        return float(gammaincinv(mean * mean / spread, share)) * spread / mean

    value = max(value, 0.0)
    high = quantile(value + one_more, variance + one_more**2, 0.975)
    return Estimate(value, min(quantile(value, variance, 0.025), value), max(high, value))
