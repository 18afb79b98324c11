"""The headline bandit: each round's shares, and the end of the test. Variant 0 is the original."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from experiments.engine.headlines.bayes_factor import log_bayes_factor
from experiments.engine.headlines.rate_filter import LogRateFilter, gap_variances
from experiments.engine.policies.base import Floats
from experiments.engine.stats.confidence_sequence import ALPHA, divide

RUNNING, WINNER, LIKELY, NO_DIFFERENCE = "running", "winner", "likely", "no_difference"
CONFIDENCE = 0.95  # a winner's posterior probability of being the best
LIKELY_FROM = 0.6  # an unproven leader's probability of beating the incumbent
FORCED = 0.5  # over the root of the views: the least share, so that a bad start can be made good
MARGIN = 0.05  # variants this close are not really different
MIN_LOG_BAYES_FACTOR = -math.log(ALPHA)  # that the variants differ
DRAWS = 400
# Chosen on the training half of benchmarks/headlines.py.
OPTIMISM = 1.15
JITTER = 0.2  # spreads a round over variants whose indices are close
LEADER_SHARE = 0.3  # so that a challenger is always shown beside the leader
CONFIRM_FROM = 0.9  # the leader's probability of being best, from which losers get extra views
CONFIRM_GAP = 0.3  # how far behind such a loser is, in log rate
CONFIRM_SHARES, CONFIRM_SPEED = (0.005, 0.15), 1.5


class RoundResult(NamedTuple):
    """By test, and then by variant."""

    shares: Floats
    chance_best: Floats
    kept: NDArray[np.intp]  # once it is over: the leader, or else the incumbent
    outcome: NDArray[np.str_]


def round_length(views_so_far: float) -> int:
    """Rounds grow with the test, so that a million views need about a hundred."""
    return max(100, int(views_so_far) // 12)


def effective_clicks(rewards: Floats, squares: float) -> Floats:
    """Rewards of any size as clicks that are just as noisy; `squares` sums each view's square."""
    rewards = np.maximum(rewards, 0.0)
    return rewards * (rewards.sum() / squares if squares > 0 else 0.0)


class HeadlineBandit:
    def __init__(
        self,
        variants: int,
        tests: int = 1,
        incumbent: int = 0,
        earlier_lift: float = 0.0,
        head_start: Floats | None = None,
    ) -> None:
        """The `incumbent` is what readers got before, with its lift in the test that chose it.

        `head_start` guesses the log rates by [test, variant]. It moves the shares, and no result.
        """
        self._incumbent = incumbent
        gaps = np.eye(variants)[incumbent] * math.log1p(earlier_lift)
        self._rates = LogRateFilter(tests, gaps)
        self._guided = None if head_start is None else LogRateFilter(tests, gaps + head_start)
        self._views = [np.zeros((tests, variants))]
        self._clicks = [np.zeros((tests, variants))]

    def observe(self, views: Floats, clicks: Floats) -> None:
        """One round's counts by [test, variant]."""
        self._rates.observe(views, clicks)
        if self._guided:
            self._guided.observe(views, clicks)
        self._views.append(views)
        self._clicks.append(clicks)

    def lifts(self) -> Floats:
        """Over the original, by [(low, median, high), test, variant]."""
        return np.expm1(self._rates.gap_quantiles(np.array([0.025, 0.5, 0.975])))

    def evaluate(self, views_to_come: float, rng: np.random.Generator) -> RoundResult:
        """With no views to come, the test ends one way or the other."""
        # Allowing for huge gaps here would write variants off after a poor start.
        mean, covariance = self._rates.usual_moments()
        tests, variants = mean.shape
        noise = rng.standard_normal((variants, DRAWS // 2))
        noise = np.hstack([noise, -noise])
        draws = mean[..., None] + np.linalg.cholesky(covariance) @ noise
        chance_best = _win_rates(draws)
        leader = mean.argmax(1)
        rows = np.arange(tests)
        confidence = chance_best[rows, leader]

        last = views_to_come <= 0
        error = np.sqrt(gap_variances(covariance)[rows, leader])
        beats_original = mean[rows, leader] - mean[:, 0] > 1.96 * error
        evidence = np.zeros(tests)
        if (tested := (confidence >= CONFIRM_FROM) | beats_original).any():
            counts = (np.stack(rounds, 1)[tested] for rounds in (self._views, self._clicks))
            evidence[tested] = log_bayes_factor(*counts)
        # Two good variants may tie to the end, which is no reason to go back to a poor original.
        won = (evidence >= MIN_LOG_BAYES_FACTOR) & (
            (confidence >= CONFIDENCE) | (last & beats_original)
        )
        close = (np.ptp(draws, axis=1) < math.log1p(MARGIN)).mean(1) >= CONFIDENCE
        beats_incumbent = (draws[rows, leader] > draws[:, self._incumbent]).mean(1)
        likely = last & (beats_incumbent >= LIKELY_FROM)
        outcome = np.select([won, likely, close | last], [WINNER, LIKELY, NO_DIFFERENCE], RUNNING)
        kept = np.where(won | likely, leader, self._incumbent)

        guide = self._guided.usual_moments() if self._guided else (mean, covariance)
        shares = _explore(*guide, views_to_come, noise)
        shares += LEADER_SHARE * (np.eye(variants)[guide[0].argmax(1)] - shares)
        missing = np.where(tested, MIN_LOG_BAYES_FACTOR - evidence, 0.0)
        extra = _confirmation_shares(mean, missing, views_to_come)
        shares = shares * (1 - extra.sum(1, keepdims=True)) + extra
        shares = np.maximum(shares, FORCED / np.sqrt(625 + np.sum(self._views, (0, 2))[:, None]))
        shares /= shares.sum(1, keepdims=True)
        shares = np.where((outcome == RUNNING)[:, None], shares, np.eye(variants)[kept])

        return RoundResult(shares, chance_best, kept, outcome)


def _explore(mean: Floats, covariance: Floats, views_to_come: float, noise: Floats) -> Floats:
    """Shares by a finite-horizon index: the bonus for variance grows with the clicks to come."""
    variance = 1 / np.diagonal(np.linalg.inv(covariance), axis1=1, axis2=2)
    stake = max(views_to_come, 0) * np.exp(mean) * variance / mean.shape[1]
    bonus = OPTIMISM * np.sqrt(np.log1p(stake**2) / 2)
    return _win_rates(
        mean[..., None] + np.sqrt(variance)[..., None] * (bonus[..., None] + JITTER * noise)
    )


def _confirmation_shares(mean: Floats, missing: Floats, views_to_come: float) -> Floats:
    """Shares for the losers, which a bandit stops showing before they are known to be losers.

    Those furthest behind give the missing evidence most cheaply. Close ones get none, and neither
    does a test whose traffic will run out first.
    """
    behind = mean.max(1, keepdims=True) - mean
    weights = behind**4 * (behind > CONFIRM_GAP)
    weights = divide(weights, weights.sum(1, keepdims=True))
    obtainable = views_to_come * (weights * np.exp(mean) * behind**2 / 2).sum(1)
    needed = divide(missing + 1, obtainable)
    least, most = CONFIRM_SHARES
    share = np.clip(CONFIRM_SPEED * needed, least, most) * (missing > 0) * (needed < most)
    return share[:, None] * weights


def _win_rates(draws: Floats) -> Floats:
    """From draws by [test, variant, draw], how often each variant is the highest."""
    return np.asarray((draws == draws.max(1, keepdims=True)).mean(-1))
