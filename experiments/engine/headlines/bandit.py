"""The headline bandit: each round's shares, and the end of the test. Variant 0 is the original."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from experiments.engine.headlines.appeal import Appeal
from experiments.engine.headlines.evidence import log_evidence
from experiments.engine.policies.base import Floats
from experiments.engine.stats.confidence_sequence import ALPHA, divide

RUNNING, WINNER, NO_DIFFERENCE = "running", "winner", "no_difference"
SURE = 0.95  # a winner's chance of being the best
MARGIN = 0.05  # variants this close are not really different
ENOUGH = -math.log(ALPHA)  # log evidence that the variants differ
DRAWS = 400
# Chosen on the training half of benchmarks/headlines.py.
OPTIMISM = 1.15
JITTER = 0.2  # spreads a round over variants whose indices are close
LEADER_SHARE = 0.3  # so that a challenger is always shown beside the leader
PROOF_FROM, PROOF_GAP = 0.9, 0.3  # the leader's chance, and a witness's log distance behind it
PROOF_SHARES, PROOF_HASTE = (0.005, 0.15), 1.5


class RoundResult(NamedTuple):
    """By test, and then by variant."""

    shares: Floats
    chance_best: Floats
    lift: Floats  # over the original: [test, (low, estimate, high), variant]
    kept: NDArray[np.intp]  # once it is over: the winner, or else the original
    outcome: NDArray[np.str_]


def round_length(views_so_far: float) -> int:
    """Rounds grow with the test, so that a million views need about a hundred."""
    return max(100, int(views_so_far) // 12)


def effective_clicks(rewards: Floats, squares: float) -> Floats:
    """Rewards of any size as clicks that are just as noisy; `squares` sums each view's square."""
    rewards = np.maximum(rewards, 0.0)
    return rewards * (rewards.sum() / squares if squares > 0 else 0.0)


class HeadlineBandit:
    def __init__(self, variants: int, tests: int = 1) -> None:
        self._appeal = Appeal(tests, variants)
        self._views = [np.zeros((tests, variants))]
        self._clicks = [np.zeros((tests, variants))]

    def observe(self, views: Floats, clicks: Floats) -> None:
        """One round's counts by [test, variant]."""
        self._appeal.observe(views, clicks)
        self._views.append(views)
        self._clicks.append(clicks)

    def standing(self, views_to_come: float, rng: np.random.Generator) -> RoundResult:
        """With no views to come, the test ends one way or the other."""
        mean, covariance = self._appeal.moments()
        tests, variants = mean.shape
        noise = rng.standard_normal((variants, DRAWS // 2))
        noise = np.hstack([noise, -noise])
        draws = mean[..., None] + np.linalg.cholesky(covariance) @ noise
        chance_best = _wins(draws)
        leader = mean.argmax(1)
        rows, only_leader = np.arange(tests), np.eye(variants)[leader]
        sure = chance_best[rows, leader]

        gap = mean - mean[:, :1]
        variance = np.diagonal(covariance, axis1=1, axis2=2)
        error = 1.96 * np.sqrt(np.abs(variance + variance[:, :1] - 2 * covariance[:, 0]))
        lift = np.expm1(np.stack([gap - error, gap, gap + error], 1))

        last = views_to_come <= 0
        beats_original = lift[rows, 0, leader] > 0
        evidence = np.zeros(tests)
        if (asked := (sure >= PROOF_FROM) | beats_original).any():
            counts = (np.stack(rounds, 1)[asked] for rounds in (self._views, self._clicks))
            evidence[asked] = log_evidence(*counts)
        # Two good variants may tie to the end, which is no reason to go back to a poor original.
        won = (evidence >= ENOUGH) & ((sure >= SURE) | (last & beats_original))
        close = (np.ptp(draws, axis=1) < math.log1p(MARGIN)).mean(1) >= SURE
        outcome = np.select([won, close | last], [WINNER, NO_DIFFERENCE], RUNNING)
        kept = np.where(won, leader, 0)

        shares = _explore(mean, covariance, views_to_come, noise)
        shares += LEADER_SHARE * (only_leader - shares)
        proof = _proof(mean, np.where(asked, ENOUGH - evidence, 0.0), views_to_come)
        shares = shares * (1 - proof.sum(1, keepdims=True)) + proof
        shares = np.where((outcome == RUNNING)[:, None], shares, np.eye(variants)[kept])

        return RoundResult(shares, chance_best, lift, kept, outcome)


def _explore(mean: Floats, covariance: Floats, views_to_come: float, noise: Floats) -> Floats:
    """Shares by a finite-horizon index: doubt is worth more, the more clicks it can still win."""
    variance = 1 / np.diagonal(np.linalg.inv(covariance), axis1=1, axis2=2)
    stake = max(views_to_come, 0) * np.exp(mean) * variance / mean.shape[1]
    bonus = OPTIMISM * np.sqrt(np.log1p(stake**2) / 2)
    return _wins(
        mean[..., None] + np.sqrt(variance)[..., None] * (bonus[..., None] + JITTER * noise)
    )


def _proof(mean: Floats, missing: Floats, views_to_come: float) -> Floats:
    """Shares for the losers, whom a bandit starves before they are shown to be losers.

    Proof is cheapest from those furthest behind. It is not worth its cost from close ones, nor
    where the traffic will run out first.
    """
    behind = mean.max(1, keepdims=True) - mean
    witnesses = behind**4 * (behind > PROOF_GAP)
    witnesses = divide(witnesses, witnesses.sum(1, keepdims=True))
    to_be_had = views_to_come * (witnesses * np.exp(mean) * behind**2 / 2).sum(1)
    needed = divide(missing + 1, to_be_had)
    least, most = PROOF_SHARES
    share = np.clip(PROOF_HASTE * needed, least, most) * (missing > 0) * (needed < most)
    return share[:, None] * witnesses


def _wins(draws: Floats) -> Floats:
    """From draws by [test, variant, draw], how often each variant is the highest."""
    return (draws == draws.max(1, keepdims=True)).mean(-1)
