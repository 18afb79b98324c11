"""What is read across the site, after what, and from where. It holds no identifier."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from experiments.engine.relevance.tables import DEVICE, PAGE, REGION, SOURCE, Tables, context_key
from experiments.engine.relevance.vectors import article_key

MEMORY = np.array([1200.0, 6 * 3600.0])
MAX_ARTICLES = 5000
MAX_PAIRS = 50_000


class Visit(NamedTuple):
    time: float
    article: str
    previous: str = ""
    source: str = ""
    region: str = ""
    count: float = 1.0
    device: str = ""


class SiteModel:
    def __init__(self) -> None:
        self._now = 0.0
        self._ids: dict[int, str] = {}
        self._pairs = np.zeros(0, np.uint64)
        self._counts = np.zeros((0, 2))

    def observe(self, visits: Sequence[Visit], now: float) -> None:
        now = max(now, self._now)
        self._counts *= np.exp((self._now - now) / MEMORY)
        self._now = now
        rows = []
        for visit in visits:
            self._ids[key := article_key(visit.article)] = visit.article
            labels = (PAGE, visit.previous), (SOURCE, visit.source), (REGION, visit.region)
            for kind, label in (*labels, (DEVICE, visit.device)):
                if label or kind == PAGE:
                    rows.append((context_key(kind, label) << 32 | key, visit.time, visit.count))
        if rows:
            pairs, times, counts = zip(*rows, strict=True)
            ages = np.maximum(now - np.array(times), 0)[:, None]
            added = np.vstack([self._counts, np.array(counts)[:, None] * np.exp(-ages / MEMORY)])
            joined = np.append(self._pairs, np.array(pairs, np.uint64))
            self._pairs, at = np.unique(joined, return_inverse=True)
            self._counts = np.stack([np.bincount(at, c) for c in added.T], axis=1).clip(min=0)
            if len(self._pairs) > MAX_PAIRS:
                keep = np.sort((-self._counts[:, 1]).argsort()[: MAX_PAIRS * 3 // 4])
                self._pairs, self._counts = self._pairs[keep], self._counts[keep]
                self._ids = {k: self._ids[k] for k in self._pairs.astype(np.uint32).tolist()}

    def tables(self, now: float) -> Tables:
        self.observe([], now)
        if not len(self._pairs):
            return Tables()
        keys, rows = np.unique(self._pairs.astype(np.uint32), return_inverse=True)
        contexts = self._pairs >> np.uint64(32)
        fast, slow = self._counts.T
        size = len(keys) + 1
        reads = np.bincount(rows, slow * (contexts % 4 == PAGE), size)
        lately, usually = (np.bincount(rows, c * (contexts == 0), size) for c in (fast, slow))
        surge = np.log((lately + 5) / (usually * MEMORY[0] / MEMORY[1] + 5))
        popular = np.log1p(np.bincount(rows, fast * (contexts % 4 == PAGE), size))
        order = np.lexsort((-slow, contexts))
        labels, starts = np.unique(contexts, return_index=True)
        ends, totals = [*starts[1:].tolist(), len(order)], np.add.reduceat(slow, starts).tolist()
        ids = tuple(self._ids[key] for key in keys.tolist())
        return Tables(
            ids,
            keys,
            np.array([popular, surge, reads / (reads.sum() + 1e-9)], np.float32),
            dict(
                zip(labels.tolist(), zip(starts.tolist(), ends, totals, strict=True), strict=True)
            ),
            rows[order].astype(np.uint16),
            slow[order].astype(np.float32),
            tuple(ids[row] for row in (-surge).argsort()[:8] if surge[row] > 1),
        )

    def state(self) -> dict[str, Any]:
        arrays = {"pairs": self._pairs.copy(), "counts": self._counts.copy()}
        return {"now": self._now, "ids": list(self._ids.values()), **arrays}

    def restore(self, state: Mapping[str, Any]) -> None:
        self._now, self._ids = state["now"], {article_key(name): name for name in state["ids"]}
        self._pairs = np.array(state["pairs"], np.uint64)
        self._counts = np.array(state["counts"], float).reshape(-1, 2)
