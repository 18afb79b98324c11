"""The features of a page's candidates, for any page view.

All its slots are worked out together, since NumPy's cost is mostly by the call. Arrays are
[slot, candidate], with the shorter lists padded.
"""

from collections.abc import Sequence
from functools import lru_cache
from math import log
from typing import NamedTuple

import numpy as np

from experiments.engine.keys import Keys, article_key, find, keys_of
from experiments.engine.policies.base import Floats
from experiments.engine.relevance.features import FEATURES, MAX_READS, Feature, PageView, Weights
from experiments.engine.relevance.ranking import Ranking, Weighting
from experiments.engine.relevance.subjects import Crowded
from experiments.engine.relevance.tables import DEVICE, PAGE, REGION, SOURCE, Tables, context_key
from experiments.engine.relevance.traces import TRACE_BYTES
from experiments.engine.relevance.vectors import DIMENSIONS, Singles, VectorIndex, section_key

MAX_CACHED = 256
PRIOR_READS = 3.0  # a reader starts with so many typical ones
LAST_READS = 2  # whose followers count
# These make a weight of 1 a strong one, as it is for the log ratios.
TASTE_SCALE, LIKENESS_SCALE, READ_SCALE = 8.0, 2.0, 3.0
LEAST_VISITS = 30  # for a typical read
LEAST_MEAN, PADDING_MEAN = 1e-12, 1e-30

# NumPy takes a plain int as an index sooner than it takes an enum.
(
    _SURGING, _PRIOR, _FOLLOWS, _LIKE_PAGE, _SECTION, _SOURCE, _REGION, _DEVICE,
    _TASTE, _LIKE_READ, _FOLLOWS_READ, _READ_SECTION, _READ_BEFORE,
) = map(int, Feature)  # fmt: skip


class Offer(NamedTuple):
    """One slot's candidates, and what its bucket has learned."""

    articles: Sequence[str]
    sections: Sequence[str]
    means: Floats
    weights: Weights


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


class _ForTaste(NamedTuple):
    """What only readers with reads need."""

    places: dict[int, list[int]]  # where an article's READ_BEFORE lies among the flat values
    typical: Singles  # the cosine with a typical read
    sections: list[tuple[int, float]]  # each with its share of typical reads
    section: np.ndarray  # which of those


class Ranker:
    def __init__(self, offers: Sequence[Offer], tables: Tables, index: VectorIndex) -> None:
        self._offers, self._tables, self._index = offers, tables, index
        self._shape = slots, width = len(offers), max([len(offer.articles) for offer in offers])
        self._keys = keys = keys_of(self._padded([offer.articles for offer in offers]))
        self._vectors = index.vectors(index.rows(keys))  # the slots end to end, like the keys
        vectors = self._vectors.reshape(slots, width, DIMENSIONS)
        self._shared = shared = np.zeros((slots, width, TRACE_BYTES))
        weights, means = np.zeros((slots, TRACE_BYTES)), np.empty(self._shape)
        for slot, (articles, _, own_means, learned) in enumerate(offers):
            weights[slot, :FEATURES] = learned.features
            np.maximum(own_means, LEAST_MEAN, out=means[slot, : len(articles)])
            if len(articles) < width:
                means[slot, len(articles) :] = PADDING_MEAN
            if len(learned.prior.keys):
                own = keys[slot * width : (slot + 1) * width]
                shared[slot, :, _PRIOR] = learned.prior.of(own, vectors[slot])
        if tables.ids:
            self._rows = find(tables.articles, keys)
            shared[:, :, _SURGING] = tables.surges[self._rows].reshape(slots, width)
        self._means, self._weighting = means, Weighting(weights, np.log(means))
        self.plain = Ranking(shared, self._weighting)
        self._for_all: list[list[int]] = []
        self.crowded = [*map(Crowded, vectors)]
        self._lifts: dict[int, Singles | None] = {}
        self._pages: dict[tuple[str, str], Floats] = {}
        self._centring: tuple[Floats, Floats] | None = None
        self._for_taste: _ForTaste | None = None

    def rank(self, view: PageView) -> Ranking:
        page, source, region, section, device, reads = view
        labelled = (source or region or device) and len(self._tables.contexts)
        if not (page or section or labelled or len(reads)):
            return self.plain
        values = (self._on_page(page, section) if page or section else self._shared).copy()
        if labelled:
            labels = (_SOURCE, SOURCE, source), (_REGION, REGION, region), (_DEVICE, DEVICE, device)
            for feature, kind, label in labels:
                if label:
                    self._lift(values, feature, kind, article_key(label))
        if len(reads):
            self._add_taste(values, np.asarray(reads[:MAX_READS], np.uint32), page)
        if not self._for_all:
            orders = zip(self.plain.orders(), self._offers, strict=True)
            self._for_all = [order[: len(offer.articles)] for order, offer in orders]
        return Ranking(values, self._weighting, self._for_all)

    def _padded(self, lists: Sequence[Sequence[str]]) -> Sequence[str]:
        if len(lists) == 1:
            return lists[0]
        return [text for own in lists for text in (*own, *[""] * (self._shape[1] - len(own)))]

    def _sections(self) -> Keys:
        names = self._padded([offer.sections for offer in self._offers])
        return np.fromiter(map(section_key, names), np.uint32, len(names)).reshape(self._shape)

    def _lift(self, values: Floats, feature: int, kind: int, key: int) -> None:
        context = context_key(kind, key)
        if context in self._lifts:
            lift = self._lifts[context]
        else:
            lift = self._tables.lifts(context, self._keys, self._rows) if self._tables.ids else None
            lift = None if lift is None else lift.reshape(self._shape)
            if len(self._lifts) < MAX_CACHED:
                self._lifts[context] = lift
        if lift is not None:
            values[:, :, feature] += lift

    def _on_page(self, page: str, section: str) -> Floats:
        if (values := self._pages.get((page, section))) is None:
            values, own, index = self._shared.copy(), section_key(section), self._index
            if page:
                self._lift(values, _FOLLOWS, PAGE, key := article_key(page))
                if (row := index.row(key)) < len(index):
                    cosines = (self._vectors @ index.vectors(row)).reshape(self._shape)
                    values[:, :, _LIKE_PAGE] = LIKENESS_SCALE * self._centred(cosines, of_text=True)
                    own = own or int(index.sections[row])
            if own:
                values[:, :, _SECTION] = self._centred(self._sections() == own)
            if len(self._pages) < MAX_CACHED // 4:
                self._pages[page, section] = values
        return values

    def _centred(self, values: np.ndarray, of_text: bool = False) -> Floats:
        """Less a likely click's, so that what suits every story lifts none.

        With `of_text`, stories without any stay at 0.
        """
        if not self._centring:
            chances = self._means * self.plain.factors
            chances /= np.add.reduce(chances, 1, keepdims=True)
            known = np.logical_or.reduce(self._vectors, 1).reshape(self._shape).astype(float)
            self._centring = chances, known / (np.vecdot(chances, known)[:, None] + 1e-9)
        chances, scale = self._centring
        mean = np.vecdot(values, chances)[:, None]
        centred: Floats = values - (scale * mean if of_text else mean)
        return centred

    def _prepare_taste(self) -> _ForTaste:
        """On a site that reports no visits, a slot's candidates stand for what is read."""
        places: dict[int, list[int]] = {}
        for place, key in enumerate(self._keys.tolist()):
            places.setdefault(key, []).append(place * TRACE_BYTES + _READ_BEFORE)
        vectors, names = self._vectors.reshape(*self._shape, DIMENSIONS), self._sections()
        of_site, typical = (
            _typical_read(self._tables, self._index),
            np.empty(self._shape, np.float32),
        )
        sections: dict[tuple[int, float], int] = {}
        which = []
        for slot, own in enumerate(names.tolist()):
            count = len(self._offers[slot].articles)
            vector, shares = of_site or _typical(
                vectors[slot, :count], names[slot, :count], np.ones(count, np.float32)
            )
            typical[slot] = vectors[slot] @ vector
            which.append([sections.setdefault((s, shares.get(s, 0.0)), len(sections)) for s in own])
        self._for_taste = _ForTaste(places, typical, list(sections), np.array(which))
        return self._for_taste

    def _add_taste(self, values: Floats, reads: Keys, page: str) -> None:
        places, typical, sections, section = self._for_taste or self._prepare_taste()
        keys: list[int] = reads.tolist()
        flat = values.reshape(-1).data
        for key in places.keys() & keys:
            for place in places[key]:
                flat[place] = READ_SCALE  # type: ignore[call-overload]
        if len(self._tables.contexts):
            here = article_key(page)
            for key in [key for key in keys[: LAST_READS + 1] if key != here][:LAST_READS]:
                self._lift(values, _FOLLOWS_READ, PAGE, key)
        rows = self._index.known_rows(reads)
        if known := len(rows):
            cosines = self._index.vectors(rows).dot(self._vectors.T).reshape(known, *self._shape)
            values[:, :, _LIKE_READ] = LIKENESS_SCALE * self._centred(np.maximum.reduce(cosines))
            taste = self._centred(np.add.reduce(cosines) - known * typical, of_text=True)
            values[:, :, _TASTE] = taste * (TASTE_SCALE / (known + PRIOR_READS))
            count = self._index.sections[rows].tolist().count
            lifts = [log((count(name) + 1) / (known * share + 1)) for name, share in sections]
            values[:, :, _READ_SECTION] = np.array(lifts)[section]
