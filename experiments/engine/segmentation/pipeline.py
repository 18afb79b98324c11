"""The one pipeline behind every variant and engine: choose articles, find themes, cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from experiments.engine.segmentation.clusters import Centres
from experiments.engine.segmentation.read_matrix import History
from experiments.engine.segmentation.recipe import Progress, Recipe, TooLittleData, quiet
from experiments.engine.segmentation.segment_table import Members
from experiments.engine.segmentation.text import Corpus, prepare
from experiments.engine.segmentation.themes import Matrix, Themes, mixtures
from experiments.engine.segmentation.validation import Validation, assess

SAMPLE_READERS = 50_000
ARCHIVE_ARTICLES = 20_000  # unread articles beyond these add time and no themes
READERS_PER_SEGMENT = 2
TREND_DAYS = 30


@dataclass(frozen=True, slots=True)
class Catalogue:
    """Articles by place. Texts are fetched on demand, since an archive's do not fit in memory."""

    ids: Sequence[str]
    sections: Sequence[str]
    published: NDArray[np.float64]  # Unix seconds
    texts: Callable[[NDArray[np.int64]], Iterable[str]]


class Census(NamedTuple):
    article_reads: NDArray[np.int64]  # [place in the catalogue]: distinct readers
    readers: int
    trainable: int


class Engine(Protocol):
    """The steps whose work grows with the readers, or that a cluster can share."""

    def load(self, places: dict[str, int], articles: int, recipe: Recipe) -> Census:
        """Take in the reads of the articles whose ids are in `places`."""

    def learn_themes(self, corpus: Corpus, count: int, rng: np.random.Generator) -> Themes: ...

    def sample(self, readers: int, rng: np.random.Generator) -> History:
        """The histories of about so many readers, drawn at random."""

    def fit(self, vectors: Matrix, recipe: Recipe, rng: np.random.Generator) -> Centres: ...

    def assign(self, affinity: Matrix, recipe: Recipe) -> Iterator[Members]:
        """Blocks of readers with enough reads, and their clusters, counted from 1."""


@dataclass(frozen=True, slots=True)
class Trained:
    themes: Themes
    centres: Centres
    places: NDArray[np.int64]  # the articles that have themes
    vectors: Matrix  # [place, theme]; zero for the others
    census: Census
    sample: History
    worth: Validation
    members: Iterator[Members]  # lazy: consume it while the engine is open


def in_section(catalogue: Catalogue, recipe: Recipe) -> NDArray[np.bool_]:
    wanted = recipe.section.casefold()
    return np.array([not wanted or s.casefold() == wanted for s in catalogue.sections], dtype=bool)


def theme_articles(
    eligible: NDArray[np.bool_],
    read: NDArray[np.bool_],
    recent: NDArray[np.bool_],
    recipe: Recipe,
    rng: np.random.Generator,
) -> NDArray[np.int64]:
    """Hot topics come from what was read; the other variants add the archive, newest first."""
    if recipe.hot:
        return np.flatnonzero(read)
    unread = rng.permutation(np.flatnonzero(eligible & ~read))
    unread = unread[np.argsort(~recent[unread], kind="stable")]
    return np.union1d(np.flatnonzero(read), unread[: ARCHIVE_ARTICLES + recent[unread].sum()])


def check_readers(census: Census, recipe: Recipe) -> None:
    needed = READERS_PER_SEGMENT * recipe.segments
    if census.trainable < needed:
        where = f" in the section “{recipe.section}”" if recipe.section else ""
        raise TooLittleData(
            f"Finding {recipe.segments} segments takes at least {needed} readers who read "
            f"{recipe.train_reads} or more known articles{where} in the last {recipe.days} days. "
            f"There are {census.trainable:,}, among {census.readers:,} who read any. Wait for "
            "more readers, import a reading history, or ask for fewer segments."
        )


def train(
    catalogue: Catalogue,
    engine: Engine,
    recipe: Recipe,
    now: float,
    rng: np.random.Generator,
    progress: Progress = quiet,
) -> Trained:
    eligible = in_section(catalogue, recipe)
    if not eligible.any():
        where = f" in the section “{recipe.section}”" if recipe.section else ""
        raise TooLittleData(f"There are no articles{where} yet. Import some first.")
    progress("Loading the reading history")
    known = {catalogue.ids[place]: place for place in np.flatnonzero(eligible).tolist()}
    census = engine.load(known, len(eligible), recipe)
    check_readers(census, recipe)

    recent = catalogue.published > now - (TREND_DAYS + 1) * 86_400
    places = theme_articles(eligible, census.article_reads > 0, recent, recipe, rng)
    progress(f"Preparing {len(places):,} texts")
    corpus = prepare(catalogue.texts(places), recipe.language, progress)
    themes = engine.learn_themes(corpus, recipe.themes_for(len(places)), rng)
    progress("Finding each article's themes")
    vectors = np.zeros((len(eligible), len(themes.weights)), dtype=np.float32)
    vectors[places] = mixtures(corpus.counts, themes)

    progress(f"Clustering {census.trainable:,} readers")
    centres = engine.fit(vectors, recipe, rng)
    progress("Testing the segments on held-out clicks")
    sample = engine.sample(SAMPLE_READERS, rng)
    worth = assess(sample, vectors, recipe, rng)
    members = engine.assign(centres.affinity(vectors), recipe)
    return Trained(themes, centres, places, vectors, census, sample, worth, members)
