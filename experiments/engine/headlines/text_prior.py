"""What a site's finished tests say about a new test's variants, before anyone has seen them.

A ridge regression on each kind of feature predicts the gaps within a test. Each is judged by how
it predicted every test from those before it, and counts only as far as that worked.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, optimize, sparse
from sklearn.feature_extraction.text import HashingVectorizer

from experiments.engine.headlines.rate_filter import SPREADS
from experiments.engine.policies.base import Floats, Indices

WORDING, MEANING, ORDER = "wording", "meaning", "order"
SIGNAL = {WORDING: 0.15, MEANING: 0.035, ORDER: 0.02}  # a gap's prior variance, over its noise
MAX_GAPS = 4000  # the latest; time grows with the cube
LEAST_Z = 2.0  # of past predictions against what happened
WEIGHT_SPREAD = 0.7

Encoder = Callable[[Sequence[str]], np.ndarray]
Features = Any  # a row for each variant, sparse or dense


class FinishedTest(NamedTuple):
    """By variant, for two or more."""

    numbers: Sequence[int]
    titles: Sequence[str]
    lifts: Floats  # as reported, so without this prior
    clicks: Floats


class TextPrior:
    def __init__(self, tests: Sequence[FinishedTest], encode: Encoder | None = None) -> None:
        """`tests` are oldest first. `encode` gives a sentence model's vectors."""
        self._encode = encode
        within = np.cumsum([len(test.titles) - 1 for test in tests[::-1]]) <= MAX_GAPS
        tests = tests[len(tests) - within.sum() :]
        self.tests = len(tests)
        self._weights: dict[str, Floats] = {}
        if not tests:
            return
        blocks, gaps = zip(*map(_contrasts, tests), strict=True)
        contrasts, seen = sparse.csr_array(sparse.block_diag(blocks)), np.concatenate(gaps)
        owners = np.arange(len(tests)).repeat([len(gap) for gap in gaps])
        numbers = [number for test in tests for number in test.numbers]
        titles = [title for test in tests for title in test.titles]
        fits = {}
        for kind, features in self._features(numbers, titles).items():
            weights, predicted = _ridge(contrasts @ features, seen, owners, SIGNAL[kind])
            agreement = np.bincount(owners, predicted * seen)
            if agreement.sum() > LEAST_Z * np.linalg.norm(agreement):
                fits[kind] = weights, predicted
        if fits:
            past = np.array([predicted for _, predicted in fits.values()]).T
            past = np.vstack([past, np.eye(len(fits)) * seen.std() / WEIGHT_SPREAD])
            trust = optimize.nnls(past, np.pad(seen, (0, len(fits))))[0]
            self._weights = {kind: fits[kind][0] * trust[n] for n, kind in enumerate(fits)}

    def gaps(self, numbers: Sequence[int], titles: Sequence[str]) -> dict[str, Floats]:
        """Each kind of feature's part of the variants' log rates, around 0."""
        features = self._features(numbers, titles) if self._weights else {}
        parts = {kind: features[kind] @ weights for kind, weights in self._weights.items()}
        return {kind: part - part.mean() for kind, part in parts.items()}

    def _features(self, numbers: Sequence[int], titles: Sequence[str]) -> dict[str, Features]:
        """Runs of characters need no knowledge of a language, nor spaces between its words."""
        common = {"binary": True, "norm": None, "alternate_sign": False, "n_features": 1 << 18}
        letters = HashingVectorizer(analyzer="char", ngram_range=(2, 5), **common)
        words = HashingVectorizer(token_pattern=r"\w+|[^\w\s]", ngram_range=(1, 2), **common)
        places = np.array(numbers)
        found = {
            WORDING: sparse.hstack([letters.transform(titles), 2.5 * words.transform(titles)]),
            ORDER: np.column_stack([places == 0, np.log1p(places)]),
        }
        if self._encode:
            found[MEANING] = self._encode(titles)
        return found


def _contrasts(test: FinishedTest) -> tuple[Floats, Floats]:
    """Each variant against those before it: independent gaps, scaled to a noise of 1."""
    logs, variance = np.log1p(test.lifts), SPREADS[0] ** 2
    logs = np.clip(logs - logs.mean(), -0.5, 0.5)  # no one test may outweigh many
    # Undo the shrinkage of the reported lifts. The noise goes by the clicks that they imply.
    noise = 1 / np.maximum(test.clicks - logs / variance, test.clicks / 2 + 0.5)
    logs, precision = logs * (1 + noise / variance), 1 / (noise + variance)
    before = precision.cumsum()[:-1, None]
    shape = len(before), len(logs)
    rows = np.eye(*shape, 1) - np.tri(*shape) * precision / before
    rows /= np.sqrt(1 / precision[1:, None] + 1 / before)
    return rows, rows @ logs


def _ridge(rows: Features, seen: Floats, owners: Indices, signal: float) -> tuple[Floats, Floats]:
    """The features' weights, and each gap as the tests before its own predicted it."""
    predicted, sizes = np.zeros(len(seen)), np.ravel(sparse.csr_array(rows).power(2).sum(axis=1))
    used = (sizes > 1e-8).nonzero()[0]  # variants that differ only in their images tell no words
    if not used.size:
        return np.zeros(rows.shape[1]), predicted
    rows, scale = rows[used].astype(np.float32), signal / float(sizes[used].mean())
    kernel = rows @ rows.T
    kernel = kernel.toarray() if sparse.issparse(kernel) else kernel
    kernel *= scale
    kernel[np.diag_indices(len(used))] += 1
    factor = linalg.cholesky(kernel.T, lower=True, overwrite_a=True)
    surprises = linalg.solve_triangular(factor, seen[used].astype(np.float32), lower=True)
    dual = linalg.solve_triangular(factor, surprises, lower=True, trans="T")
    factor[owners[used, None] == owners[used]] = 0.0
    predicted[used] = factor @ surprises
    return scale * (rows.T @ dual).astype(float), predicted
