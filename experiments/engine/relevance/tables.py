"""What a web worker knows of the whole site's visits."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from experiments.engine.relevance.vectors import Keys, Singles, VectorIndex, article_key

PAGE, SOURCE, REGION, DEVICE = range(4)  # kinds of context
FOLLOWERS = 8


def context_key(kind: int, label: str) -> int:
    return article_key(label) & ~3 | kind


def _keys() -> Keys:
    return np.zeros(0, np.uint32)


@dataclass(frozen=True, slots=True)
class Tables:
    """Articles are in order of key, and their arrays have a last entry for any other article."""

    ids: tuple[str, ...] = ()
    keys: Keys = field(default_factory=_keys)
    # [(popular, surging, share of reads), article]
    articles: Singles = field(default_factory=lambda: np.zeros((3, 1), np.float32))
    # Each context's range of `rows` and `counts`, the most read first, and its sum of visits.
    contexts: dict[int, tuple[int, int, float]] = field(default_factory=dict)
    rows: NDArray[np.uint16] = field(default_factory=lambda: np.zeros(0, np.uint16))
    counts: Singles = field(default_factory=lambda: np.zeros(0, np.float32))
    surging: tuple[str, ...] = ()

    def rows_of(self, keys: Keys) -> NDArray[np.intp]:
        rows = self.keys.searchsorted(keys)
        if len(self.keys):
            rows[self.keys.take(rows, mode="clip") != keys] = len(self.keys)
        return rows

    def proposals(self, page: str, index: VectorIndex) -> list[str]:
        """Candidates that a slot's pool of the latest stories may lack."""
        if not page:
            return list(self.surging)
        start, end, _ = self.contexts.get(context_key(PAGE, page), (0, 0, 0))
        after = [self.ids[row] for row in self.rows[start:end][:FOLLOWERS].tolist()]
        found = dict.fromkeys([*after, *self.surging, *index.related(page)])
        return [article for article in found if article != page]
