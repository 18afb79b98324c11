"""Many pages at once, drawn with the probabilities that serving uses for one."""

from collections.abc import Sequence

import numpy as np

from experiments.engine.policies.base import Floats, Indices, Plan


def draw_pages(
    plans: Sequence[Plan], counts: Sequence[int], size: int, rng: np.random.Generator
) -> Indices:
    """[page, position]: the stories of `counts[i]` pages from each `plans[i]`, in that order."""
    first = plans[0]
    pages, stories = sum(counts), len(first.means)
    if len(plans) == 1:
        scores, explore = first.scores, np.array(first.explore)
        exploring = first.explore > 0
    else:
        rows = max(len(plan.scores) for plan in plans)
        scores = np.concatenate([_with_rows(plan, rows) for plan in plans], axis=1)
        explore = np.repeat([plan.explore for plan in plans], counts)
        exploring = any(plan.explore for plan in plans)
    rankings = _draw_rankings(plans, counts, size, rng)
    if size == 1 and not exploring:
        leaders: Indices = scores[0].argmax(axis=1)
        return leaders[rankings[0], None]

    shown = np.empty((pages, size), np.intp)
    every = np.arange(pages)[:, None]
    for position in range(size):
        offers = scores[min(position, len(scores) - 1)][rankings[position]]
        if exploring:
            explorers = (rng.random(pages) < explore).nonzero()[0]
            offers[explorers] = rng.random((len(explorers), stories))
        if position:
            offers[every, shown[:, :position]] = -np.inf
        shown[:, position] = offers.argmax(axis=1)
    return shown


def _with_rows(plan: Plan, rows: int) -> Floats:
    if len(plan.scores) == rows:
        return plan.scores
    return plan.scores[np.minimum(np.arange(rows), len(plan.scores) - 1)]


def _draw_rankings(
    plans: Sequence[Plan], counts: Sequence[int], size: int, rng: np.random.Generator
) -> Indices:
    """[position, page]: an index into the rankings of all the plans, laid end to end."""
    if len(plans) == 1:
        shares = plans[0].shares
        if len(shares) == 1:
            return np.zeros((size, counts[0]), np.intp)
        return shares[:-1].cumsum().searchsorted(rng.random((size, counts[0])), "right")
    # Each plan's shares sum to 1, so plan i owns the stretch from i to i + 1.
    edges = np.concatenate([plan.shares for plan in plans])[:-1].cumsum()
    owners = np.arange(len(plans)).repeat(counts)
    return edges.searchsorted(owners + rng.random((size, len(owners))), "right")
