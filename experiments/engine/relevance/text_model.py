"""From an article's text to its vector."""

import io
import zlib
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from experiments.engine.relevance.vectors import DIMENSIONS, Singles, Vectors, quantised
from experiments.engine.segmentation.words import words_of

FIT_ON = 20_000
COLUMNS = 1 << 14


class TextModelError(Exception):
    pass


class Document(NamedTuple):
    title: str
    section: str = ""
    text: str = ""


def _counts(documents: Sequence[Document]) -> sparse.csr_array:
    counts = sparse.lil_array((len(documents), COLUMNS), dtype=np.float32)
    for row, document in enumerate(documents):
        words = words_of(" ".join(document).lower())
        for column, times in Counter(zlib.crc32(w.encode()) % COLUMNS for w in words).items():
            counts[row, column] = np.log1p(times)
    return counts.tocsr()


class TextModel:
    def __init__(self, pretrained: str, fitted_on: int, projection: Singles) -> None:
        self.pretrained, self._fitted_on, self._projection = pretrained, fitted_on, projection

    def embed(self, documents: Sequence[Document]) -> Vectors:
        return quantised(_counts(documents) @ self._projection)

    def outdated(self, added: int) -> bool:
        return added > self._fitted_on / 2

    def dump(self) -> bytes:
        file = io.BytesIO()
        np.savez_compressed(file, a=self.pretrained, b=self._fitted_on, c=self._projection)
        return file.getvalue()


def load(data: bytes) -> TextModel:
    saved = np.load(io.BytesIO(data))
    return TextModel(str(saved["a"]), int(saved["b"]), saved["c"])


def fit(documents: Sequence[Document], pretrained: str = "") -> TextModel:
    projection = np.zeros((COLUMNS, DIMENSIONS), np.float32)
    if (counts := _counts(documents)).nnz:
        rarity = np.log((len(documents) + 1) / (np.bincount(counts.indices, None, COLUMNS) + 0.5))
        axes = randomized_svd((counts * rarity).tocsr(), DIMENSIONS, random_state=0)[2]
        projection[:, : len(axes)] = (axes * rarity).T
    return TextModel(pretrained, len(documents), projection)
