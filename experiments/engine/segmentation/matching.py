"""Give new clusters the numbers of the old segments that they continue."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

NUMBERS = 256
SHARED_READERS = 20  # fewer say nothing about who moved where
ALIKE = 0.3

Signature = Mapping[str, float]


def word_likeness(a: Signature, b: Signature) -> float:
    norms = np.linalg.norm(list(a.values())) * np.linalg.norm(list(b.values()))
    return float(sum(a[word] * b.get(word, 0.0) for word in a) / norms) if norms else 0.0


def carry_over(
    new: Mapping[int, Signature],
    old: Mapping[int, Signature],
    moves: NDArray[np.int64],
    retired: Sequence[int] = (),
) -> dict[int, int]:
    """A segment number for each new cluster, given `moves[cluster, old number]` in readers.

    Shared readers show kinship when the news has changed, and shared words when the readers have.
    A cluster without kin gets an unused number, so that it inherits neither a name nor what the
    bandit learned. `new` comes largest first, and `retired` longest ago first.
    """
    clusters, numbers = list(new), list(old)
    result: dict[int, int] = {}
    if numbers:
        alike = np.array([[word_likeness(new[c], old[n]) for n in numbers] for c in clusters])
        shared = moves[np.ix_(clusters, numbers)]
        by_readers = np.zeros_like(alike)
        if shared.sum() >= SHARED_READERS:
            both = shared.sum(axis=0) + shared.sum(axis=1, keepdims=True)
            by_readers = 2 * shared / np.maximum(both, SHARED_READERS / 2)
        kin = np.maximum(alike, by_readers) >= ALIKE
        pairs = linear_sum_assignment((alike + by_readers) * kin, maximize=True)
        result = {clusters[c]: numbers[n] for c, n in zip(*pairs, strict=True) if kin[c, n]}
    taken = {*numbers, *retired}
    free = iter([*(n for n in range(1, NUMBERS) if n not in taken), *retired])
    return {cluster: result[cluster] if cluster in result else next(free) for cluster in clusters}
