"""The features and factors of one pool's candidates, for any page view."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from experiments.engine.policies.base import Floats
from experiments.engine.relevance import traces
from experiments.engine.relevance.features import FEATURES, MAX_READS, Feature, PageView, Weights
from experiments.engine.relevance.tables import (
    DEVICE,
    PAGE,
    REGION,
    SOURCE,
    Tables,
    context_key,
    find,
)
from experiments.engine.relevance.vectors import (
    Keys,
    Singles,
    VectorIndex,
    article_key,
    keys_of,
    section_key,
)

DUPLICATE, SAME_SUBJECT = 0.9, 0.65  # cosines
OF_A_SUBJECT = 2  # stories in one list
LEAST_REASON = 0.14  # in the log factor
MAX_LOG_FACTOR = 6.0
MAX_CACHED = 256
PRIOR_READS = 3.0  # a reader starts with so many typical ones
LAST_READS = 2  # whose followers count
# These make a weight of 1 a strong one, as it is for the log ratios.
TASTE_SCALE, LIKENESS_SCALE, READ_SCALE = 8.0, 2.0, 3.0
LEAST_VISITS = 30  # for a typical read


class Ranking:
    """The factors for one page view. `plain` is the ranking for a page view that says nothing."""

    def __init__(
        self, features: Floats, weights: Floats, log_means: Floats, plain: "Ranking | None" = None
    ) -> None:
        self._features, self._weights, self._plain = features, weights, plain
        self._logs = np.minimum(np.maximum(weights @ features, -MAX_LOG_FACTOR), MAX_LOG_FACTOR)
        self._expected = log_means + self._logs
        self.factors: Floats = np.exp(self._logs)
        self._traces = b""
        self._values: list[float] = []

    @cached_property
    def order(self) -> list[int]:
        """The candidates by expected reward, the best first."""
        order: list[int] = (-self._expected).argsort(kind="stable").tolist()
        return order

    def traces(self) -> NDArray[np.int8]:
        """[candidate, byte], with no gain."""
        return traces.encode(self._features, self._logs, self._expected)

    def trace(self, candidate: int, position: int) -> bytes:
        """Its gain is over what one list for all has there, and none where that list was used."""
        if not self._traces:
            self._traces, self._values = self.traces().tobytes(), self._expected.tolist()
        gain = 0
        if self._plain:
            values, rank = self._values, min(position, len(self._values) - 1)
            for_all = values[self._plain.order[rank]]
            _, middle, _ = sorted([for_all, values[self.order[rank]], values[candidate]])
            gain = min(max(round((middle - for_all) / traces.STEP), -127), 127)
        start = candidate * traces.TRACE_BYTES
        return self._traces[start : start + traces.GAIN] + bytes([gain & 255])

    def reason(self, candidate: int) -> Feature | None:
        parts = self._features[:, candidate] * np.maximum(self._weights, 0.0)
        best = int(parts.argmax())
        return Feature(best) if parts[best] >= LEAST_REASON else None


def _typical(
    vectors: Singles, sections: Keys, weights: Singles
) -> tuple[Singles, dict[int, float]]:
    """The mean vector, and each section's share."""
    weights = weights / weights.sum()
    names, which = np.unique(sections, return_inverse=True)
    shares = dict(zip(names.tolist(), np.bincount(which, weights).tolist(), strict=True))
    return weights @ vectors, shares


@lru_cache(8)
def _typical_read(tables: Tables, index: VectorIndex) -> tuple[Singles, dict[int, float]] | None:
    """The root keeps today's hit from standing for what readers have read for weeks."""
    rows = index.rows(tables.articles)
    reads = tables.reads[:-1] * (rows < len(index))
    if reads.sum() < LEAST_VISITS:
        return None
    return _typical(index.vectors(rows), index.sections[rows], np.sqrt(reads))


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
        self._keys = keys_of(articles)
        self._wide_keys = self._keys.astype(np.uint64)
        self._sections = np.fromiter(map(section_key, sections), np.uint32, len(sections))
        self._vectors = index.vectors(index.rows(self._keys))
        rows = find(tables.articles, self._keys)
        self._shares = tables.shares[rows]
        self._log_means = np.log(np.maximum(means, 1e-12))
        self._shared = np.zeros((FEATURES, len(articles)))
        self._shared[Feature.SURGING] = tables.surges[rows]
        self._shared[Feature.PRIOR] = weights.prior.of(self._keys, self._vectors)
        self.plain = Ranking(self._shared, self._weights, self._log_means)
        self._lifts: dict[int, Singles | float] = {}
        self._pages: dict[tuple[str, str], Floats] = {}
        self._crowded: dict[int, int] = {}

    def rank(self, view: PageView) -> Ranking:
        page, source, region, section, device, reads = view
        if not (page or source or region or section or device or len(reads)):
            return self.plain
        features = (self._on_page(page, section) if page or section else self._shared).copy()
        if source:
            features[Feature.SOURCE] = self._lift(SOURCE, article_key(source))
        if region:
            features[Feature.REGION] = self._lift(REGION, article_key(region))
        if device:
            features[Feature.DEVICE] = self._lift(DEVICE, article_key(device))
        if len(reads):
            self._add_taste(features, np.asarray(reads[:MAX_READS], np.uint32), page)
        return Ranking(features, self._weights, self._log_means, self.plain)

    @cached_property
    def alike(self) -> list[int]:
        """For each candidate, the mask of its near-duplicates."""
        return self._closer_than(DUPLICATE)

    def crowded(self, placed: int) -> int:
        """The mask of near-duplicates of placed stories, and of subjects that have their share."""
        if (crowded := self._crowded.get(placed)) is None:
            crowded = sum(
                1 << candidate
                for candidate, subject in self._subjects
                if self.alike[candidate] & placed or (subject & placed).bit_count() >= OF_A_SUBJECT
            )
            if len(self._crowded) < MAX_CACHED:
                self._crowded[placed] = crowded
        return crowded

    @cached_property
    def _subjects(self) -> list[tuple[int, int]]:
        return [(n, mask) for n, mask in enumerate(self._closer_than(SAME_SUBJECT)) if mask]

    def _closer_than(self, cosine: float) -> list[int]:
        close = self._vectors @ self._vectors.T > cosine
        np.fill_diagonal(close, False)
        return [int.from_bytes(row.tobytes(), "little") for row in np.packbits(close, 1, "little")]

    def _lift(self, kind: int, key: int) -> Singles | float:
        context = context_key(kind, key)
        if (lift := self._lifts.get(context)) is None:
            found = self._tables.lifts(context, self._wide_keys, self._shares)
            lift = 0.0 if found is None else found
            if len(self._lifts) < MAX_CACHED:
                self._lifts[context] = lift
        return lift

    def _on_page(self, page: str, section: str) -> Floats:
        if (features := self._pages.get((page, section))) is None:
            features, own = self._shared.copy(), section_key(section)
            if page:
                features[Feature.FOLLOWS] = self._lift(PAGE, key := article_key(page))
                if len(self._index):
                    row = self._index.rows(np.array([key], np.uint32))
                    features[Feature.LIKE_PAGE] = LIKENESS_SCALE * (
                        self._centred @ self._index.vectors(row)[0]
                    )
                    own = own or int(self._index.sections[row[0]])
            if own:
                same = self._sections == own
                features[Feature.SECTION] = same - same @ self._chances
            if len(self._pages) < MAX_CACHED // 4:
                self._pages[page, section] = features
        return features

    @cached_property
    def _chances(self) -> Singles:
        chances = np.exp(self._log_means) * self.plain.factors
        return np.asarray(chances / chances.sum(), np.float32)

    @cached_property
    def _centred(self) -> Singles:
        """So that a reader who is close to every story lifts none. Those without text stay 0."""
        known = np.asarray(self._vectors.any(axis=1))
        mean = self._chances @ self._vectors / max(float(self._chances @ known), 1e-9)
        return np.asarray(self._vectors - known[:, None] * mean, np.float32)

    @cached_property
    def _typical(self) -> tuple[Singles, Floats]:
        """On a site that reports no visits, the candidates stand for what is read."""
        vector, shares = _typical_read(self._tables, self._index) or _typical(
            self._vectors, self._sections, np.ones(len(self._keys), np.float32)
        )
        return vector, np.array([shares.get(section, 0.0) for section in self._sections.tolist()])

    def _add_taste(self, features: Floats, reads: NDArray[np.uint32], page: str) -> None:
        features[Feature.READ_BEFORE] = READ_SCALE * (reads[:, None] == self._keys).any(axis=0)
        here = article_key(page)
        for key in [key for key in reads[: LAST_READS + 1].tolist() if key != here][:LAST_READS]:
            features[Feature.FOLLOWS_READ] += self._lift(PAGE, key)
        rows = self._index.rows(reads)
        if known := len(rows := rows[rows < len(self._index)]):
            vector, shares = self._typical
            read = self._index.vectors(rows)
            closest = (read @ self._vectors.T).max(axis=0)
            features[Feature.LIKE_READ] = LIKENESS_SCALE * (closest - closest @ self._chances)
            taste = read.sum(axis=0) - known * vector
            features[Feature.TASTE] = self._centred @ taste * (TASTE_SCALE / (known + PRIOR_READS))
            counts = (self._index.sections[rows, None] == self._sections).sum(axis=0)
            features[Feature.READ_SECTION] = np.log((counts + 1) / (known * shares + 1))
