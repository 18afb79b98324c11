"""Many headline tests at once, against known click rates."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from experiments.engine.headlines.bandit import RUNNING, HeadlineBandit, round_length
from experiments.engine.policies.base import Floats

LEVELS: dict[str, Callable[[float], float]] = {
    "steady": lambda _: 1.0,
    "decaying to a tenth": lambda gone: 2 * 0.1**gone,
    "moving up and down the page": lambda gone: 2.0 if int(gone**0.5 * 15) % 2 else 0.4,
}


class Outcomes(NamedTuple):
    """By test."""

    regret: Floats  # clicks lost against showing the best variant throughout
    kept: NDArray[np.intp]
    outcome: NDArray[np.str_] | None = None
    # By [test, variant], as they stood when the test ended.
    lifts: Floats | None = None
    clicks: Floats | None = None

    def regret_after(self, rates: Floats, views: int) -> Floats:
        """Clicks lost in so many further views of what was kept."""
        return views * (rates.max(1) - rates[np.arange(len(rates)), self.kept])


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
    head_start: Floats | None = None,
) -> Outcomes:
    """`rates` is by [test, variant]; a test that ends early shows the variant it kept.

    `level` scales all rates by the fraction of the views gone, and the bandit expects `misjudge`
    times the views that really remain.
    """
    tests, variants = rates.shape
    bandit = HeadlineBandit(variants, tests, head_start=head_start)
    regret, kept = np.zeros(tests), np.zeros(tests, dtype=np.intp)
    outcome = np.full(tests, RUNNING, dtype="U16")
    shares = np.full(rates.shape, 1 / variants)
    if head_start is not None:
        shares = bandit.evaluate(1.0, rng).shares  # the traffic is not known yet
    seen, clicks = 0, np.zeros(rates.shape)
    for length in round_lengths(views):
        now = rates * level((seen + length / 2) / views)
        shown = rng.multinomial(length, shares)
        hits, running = rng.binomial(shown, now), outcome == RUNNING
        bandit.observe(shown * 1.0 * running[:, None], hits * 1.0 * running[:, None])
        clicks[running] += hits[running]
        regret += length * (now.max(1) - (now * shares).sum(1))
        seen += length
        result = bandit.evaluate((views - seen) * misjudge, rng)
        outcome[running], kept[running] = result.outcome[running], result.kept[running]
        shares[running] = result.shares[running]
    return Outcomes(regret, kept, outcome, bandit.lifts()[1], clicks)


def thompson(rates: Floats, views: int, rng: np.random.Generator) -> Outcomes:
    """With a flat prior. A round's views are shared out by 200 draws from the posterior."""
    shown, clicked, regret = np.zeros(rates.shape), np.zeros(rates.shape), np.zeros(len(rates))
    for length in round_lengths(views):
        best = rng.beta(1 + clicked, 1 + shown - clicked, (200, *rates.shape)).argmax(-1)
        shares = (best[..., None] == np.arange(rates.shape[1])).mean(0)
        new = rng.multinomial(length, shares)
        shown, clicked = shown + new, clicked + rng.binomial(new, rates)
        regret += length * (rates.max(1) - (rates * shares).sum(1))
    return Outcomes(regret, ((1 + clicked) / (2 + shown)).argmax(1))


def even_then_winner(rates: Floats, views: int, rng: np.random.Generator) -> Outcomes:
    gaps = rates.max(1, keepdims=True) - rates
    clicks = rng.binomial(views // 4 // rates.shape[1], rates) + rng.random(rates.shape)
    kept = clicks.argmax(1)
    return Outcomes(views * (gaps.mean(1) / 4 + gaps[np.arange(len(rates)), kept] * 3 / 4), kept)
