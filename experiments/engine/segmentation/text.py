"""From article texts to counts of lemmas."""

import re
import unicodedata
from array import array
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import simplemma
import stopwordsiso
from numpy.typing import NDArray
from scipy import sparse
from simplemma.strategies import DefaultDictionaryFactory, DefaultStrategy
from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

from experiments.engine.segmentation.training_config import Progress, TooLittleData, no_progress
from experiments.engine.segmentation.words import is_long_enough, is_word, lower, words_of

MIN_TEXTS = 20
ALIASES = {"no": "nb", "hr": "hbs", "sr": "hbs", "bs": "hbs"}
# The stock lists were made for web search and hold words that are news.
NEWSWORTHY = {
    "en": "bill computer fire home ill microsoft net novel research state states system test "
    "web website win work world",
    "de": "gott recht",
}


@dataclass(frozen=True, slots=True)
class Corpus:
    words: list[str]
    counts: sparse.csr_array  # [text, word]

    def lengths(self) -> NDArray[np.int64]:
        return np.asarray(self.counts.sum(axis=1), dtype=np.int64)

    def originals(self) -> NDArray[np.int64]:
        """One row for each distinct text, unless that leaves few.

        Copies of a wire story would make its rare words look common, and get a theme of their own.
        """
        starts, columns = self.counts.indptr.tolist(), self.counts.indices
        rows = {hash(columns[a:b].tobytes()): row for row, (a, b) in enumerate(pairwise(starts))}
        enough = len(rows) >= 10 * MIN_TEXTS
        return np.sort(list(rows.values())) if enough else np.arange(len(starts) - 1)


def normaliser(language: str) -> Callable[[str], str | None]:
    """A function from a word to its lower-case lemma, or to None if it carries no subject.

    Languages without a dictionary or a stop list skip that step.
    """
    code = re.split("[-_]", language.lower())[0]
    stop = stopwordsiso.stopwords("no" if code in ("nb", "nn") else code)
    stop = {unicodedata.normalize("NFC", word) for word in stop}
    newsworthy = set(NEWSWORTHY.get(code, "").split())
    code = ALIASES.get(code, code)
    # Its own factory, so that a dictionary of up to 450 MB is freed with the function.
    strategy = DefaultStrategy(dictionary_factory=DefaultDictionaryFactory())
    lemmatizer = simplemma.Lemmatizer(cache_max_size=0, lemmatization_strategy=strategy)

    def lemma(word: str) -> str:
        return lower(
            lemmatizer.lemmatize(word, code) if code in SUPPORTED_LANGUAGES else word, code
        )

    stop = (stop | {lemma(word) for word in stop if is_word(word)}) - newsworthy

    def normalise(word: str) -> str | None:
        if (small := lower(word, code)) in stop or not is_word(word):
            return None
        # In German only the capital tells the noun "Grenzen" from the verb.
        word = lemma(word if code == "de" and word.istitle() else small)
        return word if is_long_enough(word) and is_word(word) and word not in stop else None

    return normalise


def count_lemmas(texts: Iterable[str], language: str, progress: Progress = no_progress) -> Corpus:
    """Each spelling is lemmatised once, however often it occurs."""
    normalise = normaliser(language)
    lemmas: dict[str, int] = {}
    column_of: dict[str, int] = {}
    columns, values, ends = array("i"), array("i"), [0]
    for text in texts:
        found = Counter(words_of(text))
        for word in [word for word in found if word not in column_of]:
            lemma = normalise(word)
            column_of[word] = -1 if lemma is None else lemmas.setdefault(lemma, len(lemmas))
        for word, times in found.items():
            if (column := column_of[word]) >= 0:
                columns.append(column)
                values.append(times)
        ends.append(len(columns))
        if len(ends) % 10_000 == 0:
            progress(f"Prepared {len(ends):,} texts")
    counts = sparse.csr_array(
        (np.asarray(values), np.asarray(columns), np.asarray(ends, dtype=np.int32)),
        shape=(len(ends) - 1, len(lemmas)),
    )
    counts.sum_duplicates()
    return Corpus(list(lemmas), counts)


def frequency_limits(texts: int) -> tuple[int, int]:
    """The fewest and most texts that a word may occur in: 10 and 10% from 1,000 texts up."""
    return min(10, max(2, texts // 100)), max(texts // 10, min(100, texts // 2))


def prune(corpus: Corpus) -> Corpus:
    """Drop rare and common words. A limit that would take most of the text away is eased."""
    counts = corpus.counts[corpus.originals()]
    texts, uses = counts.shape[0], np.asarray(counts.sum(axis=0))
    spread = np.bincount(counts.indices, minlength=len(corpus.words))
    fewest, most = frequency_limits(texts)
    if uses[(spread > most) & (spread <= texts // 2)].sum() > uses[spread <= most].sum():
        most = texts // 2  # a narrow vocabulary, as in one section's match reports
    while fewest > 2 and uses[(spread >= fewest) & (spread <= most)].sum() < 8 * texts:
        fewest -= 1  # headlines without bodies
    keep = np.flatnonzero((spread >= fewest) & (spread <= most))
    return Corpus([corpus.words[i] for i in keep], corpus.counts[:, keep].tocsr())


def prepare(texts: Iterable[str], language: str, progress: Progress = no_progress) -> Corpus:
    corpus = prune(count_lemmas(texts, language, progress))
    usable = int(np.count_nonzero(corpus.lengths()))
    if usable < MIN_TEXTS or len(corpus.words) < 8:
        raise TooLittleData(
            f"Finding themes takes at least {MIN_TEXTS} articles that share words with others, "
            f"and there are {usable}, sharing {len(corpus.words)} words. Import more articles, "
            "with their text if you can."
        )
    return corpus
