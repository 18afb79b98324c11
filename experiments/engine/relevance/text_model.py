"""From an article's text to its vector, by a model that is fitted to the site's own articles."""

import hashlib
import io
import zlib
from array import array
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from experiments.engine.relevance.sentence_model import TextModelError, sentence_model
from experiments.engine.relevance.vectors import DIMENSIONS, Singles, Vectors, quantised
from experiments.engine.segmentation.words import NOISE, lower, words_of

__all__ = ["FIT_ON", "Document", "TextModel", "TextModelError", "fit", "load"]

FIT_ON = 20_000
FIT_PRETRAINED_ON = 3000
LEAD = 1500  # characters of the text
COLUMNS = 1 << 18  # that words are hashed to
VOCABULARY = 20_000
STEM = 7  # letters
TITLE_WEIGHT = 2.0
COMMON = 0.02  # a word in a larger share of the articles carries ever less of a subject
OWN_WORDS = 0.1
CHUNK = 5000


class Document(NamedTuple):
    title: str
    section: str = ""
    text: str = ""


@lru_cache(1 << 16)
def _column(word: str) -> int:
    return zlib.crc32(lower(word, "")[:STEM].encode(errors="replace")) % COLUMNS


def _word_counts(documents: Sequence[Document]) -> sparse.csr_array:
    columns, values, ends = array("i"), array("f"), [0]
    for title, _, text in documents:
        for part, weight in ((title, TITLE_WEIGHT), (text[:LEAD], 1.0)):
            words = words_of(part)
            columns.extend(map(_column, words))
            values.extend([weight] * len(words))
        ends.append(len(columns))
    counts = sparse.csr_array((values, columns, ends), (len(documents), COLUMNS), np.float32)
    counts.sum_duplicates()
    counts.data = np.log1p(counts.data)
    return counts


def _weighted(counts: sparse.csr_array, rarity: Singles) -> sparse.csr_array:
    counts.data *= rarity[counts.indices]
    lengths = np.sqrt(counts.power(2).sum(axis=1))
    counts.data /= np.maximum(lengths, 1e-9).repeat(np.diff(counts.indptr))
    return counts


@cache
def _signs() -> Singles:
    """A fixed random direction for each word; a hash, so no library's version can change it."""
    noise = np.frombuffer(hashlib.shake_128().digest(DIMENSIONS << 13), np.uint8)
    signs = np.unpackbits(noise).reshape(-1, DIMENSIONS) * np.float32(2) - 1
    return np.asarray(signs / DIMENSIONS**0.5, np.float32)


def _sentences(documents: Sequence[Document], pretrained: str) -> Singles:
    texts = [NOISE.sub(" ", f"{title} {text[:LEAD]}").strip() for title, _, text in documents]
    return sentence_model(pretrained).encode(texts)


class TextModel:
    """Latent semantic analysis of words or, with `pretrained`, a sentence model's main axes."""

    def __init__(self, pretrained: str, fitted_on: int, arrays: dict[str, np.ndarray]) -> None:
        self.pretrained, self._fitted_on, self._arrays = pretrained, fitted_on, arrays

    def embed(self, documents: Sequence[Document]) -> Vectors:
        vectors = np.zeros((len(documents), DIMENSIONS), np.int8)
        for start in range(0, len(documents), CHUNK):
            chunk = documents[start : start + CHUNK]
            project = self._by_sentences if self.pretrained else self._by_words
            vectors[start : start + CHUNK] = quantised(project(chunk))
        return vectors

    def outdated(self, added: int) -> bool:
        """A sentence model is slow to run again, and its axes settle."""
        settled = self.pretrained and self._fitted_on >= FIT_PRETRAINED_ON
        return not settled and added > self._fitted_on / (1 if self.pretrained else 4)

    def dump(self) -> bytes:
        file = io.BytesIO()
        named = {"pretrained": self.pretrained, "fitted_on": self._fitted_on, **self._arrays}
        np.savez_compressed(file, **named)  # type: ignore[arg-type]
        return file.getvalue()

    def _by_words(self, documents: Sequence[Document]) -> Singles:
        """A word's own direction ties together stories on a name that the fit never met."""
        words = _weighted(_word_counts(documents), self._arrays["rarity"])
        themes = words[:, self._arrays["words"]] @ self._arrays["axes"].astype(np.float32)
        folded = (words.data, words.indices % len(_signs()), words.indptr)
        own = sparse.csr_array(folded, (len(documents), len(_signs()))) @ _signs()
        return np.asarray(themes + OWN_WORDS * own)

    def _by_sentences(self, documents: Sequence[Document]) -> Singles:
        sentences, mean = _sentences(documents, self.pretrained), self._arrays["mean"]
        if sentences.shape[1] != len(mean):
            raise TextModelError(f"{self.pretrained!r} is no longer the model that was fitted.")
        written = np.array([bool(title.strip() or text.strip()) for title, _, text in documents])
        # In double precision, a vector does not depend on which others are made with it.
        centred = (sentences - mean).astype(np.float64)
        return np.asarray(centred @ self._arrays["axes"] * written[:, None], np.float32)


def load(data: bytes) -> TextModel:
    arrays = dict(np.load(io.BytesIO(data)))
    return TextModel(str(arrays.pop("pretrained")), int(arrays.pop("fitted_on")), arrays)


def fit(documents: Sequence[Document], pretrained: str = "") -> TextModel:
    if pretrained:
        sample = documents[:: max(len(documents) // FIT_PRETRAINED_ON, 1)]
        return TextModel(pretrained, len(documents), _main_axes(_sentences(sample, pretrained)))
    return TextModel("", len(documents), _themes(_word_counts(documents)))


def _main_axes(sentences: Singles) -> dict[str, np.ndarray]:
    """With few articles, the mean is shrunk and the spare axes are random ones."""
    width = sentences.shape[1]
    mean = sentences.sum(axis=0) / (len(sentences) + 20)
    spare = np.random.default_rng(0).normal(0, 1e-3, (DIMENSIONS, width))
    centred = np.vstack([sentences - mean, spare])
    found = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :DIMENSIONS]
    axes = np.zeros((width, DIMENSIONS), np.float32)
    axes[:, : found.shape[1]] = found
    return {"mean": mean, "axes": axes}


def _themes(counts: sparse.csr_array) -> dict[str, np.ndarray]:
    from sklearn.utils.extmath import randomized_svd

    total = counts.shape[0]
    spread = np.bincount(counts.indices, minlength=COLUMNS)
    # This stands in for a list of stop words, in any language.
    rarity = np.log((total + 2) / (spread + 1)) / (1 + (spread / (COMMON * total + 5)) ** 2)
    rarity = rarity.astype(np.float32)
    words = (-spread).argsort(kind="stable")[:VOCABULARY]
    words = words[spread[words] > 1]
    axes = np.zeros((len(words), DIMENSIONS), np.float16)
    if len(words):
        matrix = _weighted(counts, rarity)[:, words]
        _, strengths, found = randomized_svd(matrix, min(DIMENSIONS, *matrix.shape), random_state=0)
        axes[:, : len(found)] = found.T * (strengths > 1e-4)
    return {"rarity": rarity, "words": words, "axes": axes}
