"""Water-filling: how a deterministic policy would have spread a batch of page views.

Request by request, each view lowers the index of the story that got it. Over a batch, the
stories on top are therefore drawn down to one common level, and their shares follow from it.
"""

import numpy as np

from experiments.engine.policies.base import Floats, Plan

MAX_RANKINGS = 64
FEW_VIEWS = 10  # a story seen less often gets at most half a batch, whose size is only a guess
PRIOR_CLICKS = 10.0  # the weight of the prior that a story is an average one
GRID = np.linspace(0.0, 1.0, 24)
TINY = 1e-12


def positive(scores: Floats) -> Floats:
    """The same order above zero, so that an editor's boost can multiply it."""
    return scores + (1e-4 - min(0.0, scores.min()))


def filled_plan(
    views: Floats,
    means: Floats,
    *,
    average: float,
    alpha: float,
    page_views: float,
    size: int,
    explore: float,
    rng: np.random.Generator,
) -> Plan:
    """The plan of the index mean + alpha / sqrt(views) for `page_views` (0: for one request)."""
    count = len(views)
    size = max(1, min(size, count))
    seen = np.maximum(views, 1.0)
    index = means + alpha / np.sqrt(seen)
    unseen = views < 0.5 if alpha and views.min() < 0.5 else None
    if page_views:
        # Regression to the mean: `excess` is the reward that further views will dilute.
        prior_views = PRIOR_CLICKS / max(abs(average), 1e-3)
        excess = np.maximum(means - average, 0.0) * (seen * prior_views / (seen + prior_views))
        shares, after = _fill(
            seen, means - excess / seen, excess, index, unseen, alpha, page_views, size
        )
    else:
        after = index if unseen is None else np.where(unseen, index.max() + alpha, index)
        shares = _top_shares(after, size)
    # The jitter orders ties that the shares leave open.
    scores = positive(after) * (1 + TINY * rng.random(count))
    partial = (shares > 1e-9) & (shares < 1 - 1e-9)
    if not partial.any():
        return Plan(scores.reshape(1, 1, -1), np.ones(1), positive(means), explore)
    rows, weights = _rankings(scores, shares, partial, index + after, size, rng)
    return Plan(rows, weights, positive(means), explore)


def _top_shares(index: Floats, size: int) -> Floats:
    level: float = np.sort(index)[-size]
    above, tied = index > level, index == level
    return np.where(tied, (size - np.count_nonzero(above)) / np.count_nonzero(tied), above)


def _fill(
    seen: Floats,
    shrunk_means: Floats,
    excess: Floats,
    index: Floats,
    unseen: np.ndarray | None,
    alpha: float,
    batch: float,
    size: int,
) -> tuple[Floats, Floats]:
    """Each story's share of the page views, summing to `size`, and its index afterwards."""

    def index_at(views: Floats) -> Floats:
        return shrunk_means + excess / views + alpha / np.sqrt(views)

    count = len(seen)
    floor = index_at(seen + batch)
    if count == size:
        return np.ones(count), floor
    most: Floats | float = batch
    least: Floats | float = 0.0
    low, ranked = np.sort(floor)[-size], np.sort(index)
    high = ranked[-size]
    if seen.min() < FEW_VIEWS:
        most = np.where(seen < FEW_VIEWS, batch * max(0.5, size / count), batch)
        low = np.sort(floor)[-min(2 * size, count)]
        if unseen is not None:
            least = unseen * np.minimum(most, min(1.0, size * batch / unseen.sum()))
            high = ranked[-1]
    elif low > ranked[-size - 1]:
        return (floor >= low).astype(np.float64), floor
    low, high = low - 1e-9, high + 1e-9
    budget = size * batch
    for _ in range(2):
        levels = low + (high - low) * GRID
        gap = np.maximum(levels[:, None] - shrunk_means, TINY)
        # The views at which each index falls to each level: a quadratic in 1 / sqrt(views).
        root = (alpha + np.sqrt(alpha * alpha + (4 * excess + 1e-30) * gap)) / (2 * gap)
        wanted = np.minimum(np.maximum(root * root - seen, least), most)
        if not alpha:
            wanted = np.where(gap <= TINY, most, wanted)
        sums = wanted.sum(axis=1)
        step = min(max(int(np.count_nonzero(sums >= budget)) - 1, 0), len(GRID) - 2)
        low, high = levels[step], levels[step + 1]
    drop = sums[step] - sums[step + 1]
    part = min(max((sums[step] - budget) / drop, 0.0), 1.0) if drop > 0 else 0.0
    extra = wanted[step] + part * (wanted[step + 1] - wanted[step])
    return extra / batch, index_at(seen + extra)


def _rankings(
    scores: Floats,
    shares: Floats,
    partial: np.ndarray,
    priority: Floats,
    size: int,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Lay the shares end to end along the positions, and cut them into rankings."""
    if size == 1 and len(shares) <= MAX_RANKINGS:
        leaders = partial.nonzero()[0]
        rows = np.empty((1, len(leaders), len(scores)))
        rows[:] = scores
        rows[0, np.arange(len(leaders)), leaders] = scores.max() * (1 + 1e-9)
        weights = shares[leaders]
        return rows, weights / weights.sum()
    active = (shares > 1e-9).nonzero()[0]
    order = active[np.lexsort((-scores[active], -priority[active]))]
    ends = shares[order].cumsum()
    ends *= size / ends[-1]
    cuts = np.array(sorted({0.0, 1.0, *(ends % 1).round(9).tolist()}))
    if len(cuts) - 1 <= MAX_RANKINGS:
        weights = cuts[1:] - cuts[:-1]
        points = cuts[:-1] + weights / 2
    else:  # a systematic sample keeps every share right on average
        weights = np.full(MAX_RANKINGS, 1 / MAX_RANKINGS)
        points = (np.arange(MAX_RANKINGS) + rng.random()) / MAX_RANKINGS
    positions = np.arange(size)[:, None]
    chosen = order[np.minimum(ends.searchsorted(positions + points), len(order) - 1)]
    rows = np.empty((size, len(points), len(scores)))
    rows[:] = scores
    # Stories that are on every page keep their own scores, so a pin only moves them down.
    lifted = np.where(partial, scores.max() * (1 + 1e-9), scores)
    rows[positions, np.arange(len(points)), chosen] = lifted[chosen]
    return rows, weights
