"""Give new clusters the numbers of the old segments that they continue."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

NUMBERS = 256
SHARED_READERS = 20  # fewer say nothing about who moved where
MIN_SIMILARITY = 0.3
REVIVED_FROM = 0.5  # a retired segment has no readers to match by, so its words must agree more

Signature = Mapping[str, float]


def cosine_similarity(a: Signature, b: Signature) -> float:
    norms = np.linalg.norm(list(a.values())) * np.linalg.norm(list(b.values()))
    return float(sum(a[word] * b.get(word, 0.0) for word in a) / norms) if norms else 0.0


def match_segments(
    new: Mapping[int, Signature],
    old: Mapping[int, Signature],
    moves: NDArray[np.int64],
    retired: Mapping[int, Signature],
) -> dict[int, int]:
    """A segment number for each new cluster, given `moves[cluster, old number]` in readers.

    Shared readers match them when the news has changed, and shared words when the readers have.
    A retired segment comes back if its words do, as after going from five to three and back.
    A cluster without a match gets an unused number, so that it inherits neither a name nor what the
    bandit learned. `new` comes largest first, and `retired` longest ago first.
    """
    clusters, numbers = list(new), [*old, *retired]
    signatures = {**old, **retired}
    result: dict[int, int] = {}
    if numbers:
        by_words = np.array(
            [[cosine_similarity(new[c], signatures[n]) for n in numbers] for c in clusters]
        )
        shared = moves[np.ix_(clusters, numbers)]
        by_readers = np.zeros_like(by_words)
        if shared.sum() >= SHARED_READERS:
            both = shared.sum(axis=0) + shared.sum(axis=1, keepdims=True)
            by_readers = 2 * shared / np.maximum(both, SHARED_READERS / 2)
        matches = np.maximum(by_words, by_readers) >= [MIN_SIMILARITY] * len(old) + [
            REVIVED_FROM
        ] * len(retired)
        pairs = linear_sum_assignment((by_words + by_readers) * matches, maximize=True)
        result = {clusters[c]: numbers[n] for c, n in zip(*pairs, strict=True) if matches[c, n]}
    unused = [n for n in range(1, NUMBERS) if n not in signatures]
    free = iter(unused + [n for n in retired if n not in result.values()])
    return {cluster: result[cluster] if cluster in result else next(free) for cluster in clusters}
