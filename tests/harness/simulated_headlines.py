"""Many headline tests at once, against known click rates."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from experiments.engine.headlines.bandit import RUNNING, HeadlineBandit, round_length
from experiments.engine.policies.base import Floats


class Outcomes(NamedTuple):
    """By test."""

    regret: Floats  # clicks lost against showing the best variant throughout
    outcome: NDArray[np.str_]
    kept: NDArray[np.intp]


def round_lengths(views: int) -> list[int]:
    lengths, seen = [], 0
    while seen < views:
        lengths.append(min(round_length(seen), views - seen))
        seen += lengths[-1]
    return lengths


def simulate(
    rates: Floats,
    views: int,
    rng: np.random.Generator,
    level: Callable[[float], float] = lambda _: 1.0,
    misjudge: float = 1.0,
) -> Outcomes:
    """`rates` is by [test, variant]; a test that ends early shows the variant it kept.

    `level` scales all rates by the fraction of the views gone, and the bandit expects `misjudge`
    times the views that really remain.
    """
    tests, variants = rates.shape
    bandit = HeadlineBandit(variants, tests)
    regret, kept = np.zeros(tests), np.zeros(tests, dtype=np.intp)
    outcome = np.full(tests, RUNNING, dtype="U16")
    shares = np.full(rates.shape, 1 / variants)
    seen = 0
    for length in round_lengths(views):
        now = rates * level((seen + length / 2) / views)
        shown = rng.multinomial(length, shares)
        bandit.observe(shown.astype(float), rng.binomial(shown, now).astype(float))
        regret += length * (now.max(1) - (now * shares).sum(1))
        seen += length
        standing = bandit.standing((views - seen) * misjudge, rng)
        running = outcome == RUNNING
        outcome[running], kept[running] = standing.outcome[running], standing.kept[running]
        shares[running] = standing.shares[running]
    return Outcomes(regret, outcome, kept)
