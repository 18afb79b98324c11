"""Simulated experiments with a known lift, looked at after every period."""

from collections.abc import Callable
from itertools import compress

import numpy as np

from experiments.engine.policies.base import Floats
from experiments.engine.stats.confidence_sequence import Lift, LiftSums, lift_bounds
from experiments.engine.stats.moments import REWARD, Moments, PhaseBucket, StoredSums, lifts
from experiments.engine.stats.sufficient_stats import NOTHING, WHOLE, ReaderCells, SufficientStats

LOOKS = 40
STRANGER = -1
RAMP = np.repeat([0.01, 0.05, 0.2, 0.5], LOOKS // 4)


def page_view_intervals(
    rng: np.random.Generator, runs: int, views: int, shares: Floats, rates: Floats, lift: float = 0
) -> tuple[Floats, Floats]:
    """Low and high by [run, period]; `shares` is the bucket's, and `rates` the control's."""
    shown = rng.binomial(views, shares, (runs, len(shares)))
    clicks = rng.binomial(shown, rates * (1 + lift)), rng.binomial(views - shown, rates)
    counts = np.array([shown, clicks[0], views - shown, clicks[1]], dtype=float)
    bounds = lift_bounds(LiftSums.by_stratum(*counts).cumulative())
    return bounds.low, bounds.high


def heavy_readers(rng: np.random.Generator, count: int) -> tuple[Floats, Floats]:
    """Each reader's share of the page views, and their own click rate against the usual."""
    activity = rng.lognormal(0, 1.2, count)
    return activity / activity.sum(), rng.gamma(0.7, 1 / 0.7, count).clip(max=6)


def reader_lifts(
    rng: np.random.Generator,
    readers: int,
    views: int,
    shares: Floats,
    rates: Floats,
    lift: float = 0,
    known: bool = True,
    admitted: Callable[[list[int]], list[bool]] | None = None,
    false_clicks: int = 0,
) -> list[Lift]:
    """One experiment randomised by reader. With `known` off, it is analysed by page view.

    `admitted` says which of a period's page views count, given their readers. Each period begins
    with `false_clicks` page views by the STRANGER, all clicked and all in the bucket.
    """
    activity, click_factor = heavy_readers(rng, readers)
    hashes = rng.random(readers)
    phases = np.cumsum(np.diff(shares, prepend=-1) != 0).tolist()
    histories: list[ReaderCells] = [{} for _ in range(readers)]
    blocks: dict[PhaseBucket, StoredSums] = {}
    contrasts = []
    for phase, share, rate in zip(phases, shares, rates, strict=True):
        stats = SufficientStats()
        who = rng.choice(readers, views, p=activity)
        buckets = (hashes[who] < share).astype(int)
        clicks = (rng.random(views) < rate * click_factor[who] * (1 + lift * buckets)).tolist()
        pages = [(STRANGER, 1, True)] * false_clicks
        pages += zip(who.tolist(), buckets.tolist(), clicks, strict=True)
        if admitted:
            pages = list(compress(pages, admitted([reader for reader, *_ in pages])))
        for reader, bucket, click in pages:
            history = histories[reader] if known and reader != STRANGER else None
            stats.add((phase, bucket, 0, 0), 0, NOTHING, (1, click, click), history)
        for part, sums in stats.sums().items():
            if part.cut == WHOLE:
                key, block = (part.phase, part.bucket), StoredSums.of(sums)
                blocks[key] = blocks[key].plus(block) if key in blocks else block
        moments = Moments(blocks, sorted(set(phases)))
        contrasts.append(moments.contrast(moments.arm([1]), moments.arm([0]), REWARD))
    return lifts(contrasts)
