"""The features and factors of one pool's candidates, for any page view."""

from collections.abc import Sequence

import numpy as np

from experiments.engine.policies.base import Floats
from experiments.engine.relevance import tables as kinds
from experiments.engine.relevance.features import (
    FEATURES,
    MAX_READS,
    Feature,
    PageView,
    Weights,
)
from experiments.engine.relevance.tables import Tables, context_key
from experiments.engine.relevance.traces import EXPECTED_SHIFT, STEP, TRACE_BYTES
from experiments.engine.relevance.vectors import VectorIndex, keys_of

ALIKE = 0.85  # cosine
LEAST_REASON = 0.14


class Ranking:
    def __init__(self, features: Floats, weights: Floats, means: Floats) -> None:
        self._features, self._weights, self._means = features, weights, means
        self._logs = (weights @ features).clip(-7, 7)
        self.factors: Floats = np.exp(self._logs)

    def trace(self, candidate: int, position: int) -> bytes:
        values = np.zeros(TRACE_BYTES)
        values[:FEATURES] = self._features[:, candidate]
        values[FEATURES : FEATURES + 2] = self._logs[candidate]
        values[FEATURES + 1] += np.log(self._means[candidate]) + EXPECTED_SHIFT
        return (values / STEP).round().clip(-127, 127).astype(np.int8).tobytes()

    def reason(self, candidate: int) -> Feature | None:
        parts = self._features[:, candidate] * self._weights
        return Feature(int(parts.argmax())) if parts.max() >= LEAST_REASON else None


class Ranker:
    def __init__(
        self,
        articles: Sequence[str],
        sections: Sequence[str],
        means: Floats,
        weights: Weights,
        tables: Tables,
        index: VectorIndex,
    ) -> None:
        self._weights, self._tables, self._index = weights.features, tables, index
        self._means = np.maximum(means, 1e-9)
        keys = keys_of(articles)
        self._vectors = index.vectors(index.rows(keys))
        self._rows = tables.rows_of(keys)
        self._shared = np.zeros((FEATURES, len(keys)))
        self._shared[Feature.SURGING] = tables.articles[1, self._rows]
        self.plain = Ranking(self._shared, self._weights, self._means)
        close = (self._vectors @ self._vectors.T > ALIKE) & ~np.eye(len(keys), dtype=bool)
        self.alike = [int.from_bytes(row, "little") for row in np.packbits(close, 1, "little")]

    def crowded(self, placed: int) -> int:
        return sum(1 << index for index, mask in enumerate(self.alike) if mask & placed)

    def rank(self, view: PageView) -> Ranking:
        if not (any(view[:-1]) or len(view.reads)):
            return self.plain
        tables, features = self._tables, self._shared.copy()
        for feature, kind, label in (
            (Feature.FOLLOWS, kinds.PAGE, view.page),
            (Feature.SOURCE, kinds.SOURCE, view.source),
            (Feature.REGION, kinds.REGION, view.region),
        ):
            if label and (found := tables.contexts.get(context_key(kind, label))):
                counts = np.zeros(len(tables.keys) + 1)
                counts[tables.rows[found[0] : found[1]]] = tables.counts[found[0] : found[1]]
                expected = found[2] * tables.articles[2, self._rows]
                features[feature] = np.log((counts[self._rows] + 1) / (expected + 1))
        if len(view.reads):
            reads = self._index.rows(np.asarray(view.reads[:MAX_READS], np.uint32))
            taste = self._vectors @ self._index.vectors(reads).mean(axis=0)
            features[Feature.TASTE] = 10 * (taste - taste.mean())
        return Ranking(features, self._weights, self._means)
