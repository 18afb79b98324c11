"""The one pipeline behind every variant and engine: choose articles, find themes, cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from experiments.engine.segmentation.clusters import Centres
from experiments.engine.segmentation.read_matrix import ReadMatrix
from experiments.engine.segmentation.segment_table import Members
from experiments.engine.segmentation.text import Corpus, prepare
from experiments.engine.segmentation.themes import Matrix, Themes, mixtures
from experiments.engine.segmentation.training_config import (
    Progress,
    TooLittleData,
    TrainingConfig,
    no_progress,
)
from experiments.engine.segmentation.validation import ValidationResult, validate

SAMPLE_READERS = 50_000
ARCHIVE_ARTICLES = 20_000  # unread articles beyond these add time and no themes
READERS_PER_SEGMENT = 2
TREND_DAYS = 30


@dataclass(frozen=True, slots=True)
class ArticleTexts:
    """Articles by index. Texts are fetched on demand, since an archive's do not fit in memory."""

    ids: Sequence[str]
    sections: Sequence[str]
    published: NDArray[np.float64]  # Unix seconds
    texts: Callable[[NDArray[np.int64]], Iterable[str]]


class ReadCounts(NamedTuple):
    article_reads: NDArray[np.int64]  # [index in the catalogue]: distinct readers
    readers: int
    trainable: int


class SegmentationEngine(Protocol):
    """The steps whose work grows with the readers, or that a cluster can share."""

    def load(self, indices: dict[str, int], articles: int, config: TrainingConfig) -> ReadCounts:
        """Take in the reads of the articles whose ids are in `indices`."""

    def learn_themes(self, corpus: Corpus, count: int, rng: np.random.Generator) -> Themes: ...

    def sample(self, readers: int, rng: np.random.Generator) -> ReadMatrix:
        """The histories of about so many readers, drawn at random."""

    def fit(self, vectors: Matrix, config: TrainingConfig, rng: np.random.Generator) -> Centres: ...

    def assign(self, affinity: Matrix, config: TrainingConfig) -> Iterator[Members]:
        """Blocks of readers with enough reads, and their clusters, counted from 1."""


@dataclass(frozen=True, slots=True)
class TrainedModel:
    themes: Themes
    centres: Centres
    indices: NDArray[np.int64]  # the articles that have themes
    vectors: Matrix  # [index, theme]; zero for the others
    read_counts: ReadCounts
    sample: ReadMatrix
    validation: ValidationResult
    members: Iterator[Members]  # lazy: consume it while the engine is open


def in_section(catalogue: ArticleTexts, config: TrainingConfig) -> NDArray[np.bool_]:
    wanted = config.section.casefold()
    return np.array([not wanted or s.casefold() == wanted for s in catalogue.sections], dtype=bool)


def theme_articles(
    eligible: NDArray[np.bool_],
    read: NDArray[np.bool_],
    recent: NDArray[np.bool_],
    config: TrainingConfig,
    rng: np.random.Generator,
) -> NDArray[np.int64]:
    """Hot topics come from what was read; the other variants add the archive, newest first."""
    if config.hot:
        return np.flatnonzero(read)
    unread = rng.permutation(np.flatnonzero(eligible & ~read))
    unread = unread[np.argsort(~recent[unread], kind="stable")]
    return np.union1d(np.flatnonzero(read), unread[: ARCHIVE_ARTICLES + recent[unread].sum()])


def check_readers(counts: ReadCounts, config: TrainingConfig) -> None:
    needed = READERS_PER_SEGMENT * config.segments
    if counts.trainable < needed:
        where = f" in the section “{config.section}”" if config.section else ""
        raise TooLittleData(
            f"Finding {config.segments} segments takes at least {needed} readers who read "
            f"{config.train_reads} or more known articles{where} in the last {config.days} days. "
            f"There are {counts.trainable:,}, among {counts.readers:,} who read any. Wait for "
            "more readers, import a reading history, or ask for fewer segments."
        )


def train(
    catalogue: ArticleTexts,
    engine: SegmentationEngine,
    config: TrainingConfig,
    now: float,
    rng: np.random.Generator,
    progress: Progress = no_progress,
) -> TrainedModel:
    eligible = in_section(catalogue, config)
    if not eligible.any():
        where = f" in the section “{config.section}”" if config.section else ""
        raise TooLittleData(f"There are no articles{where} yet. Import some first.")
    progress("Loading the reading history")
    known = {catalogue.ids[index]: index for index in np.flatnonzero(eligible).tolist()}
    read_counts = engine.load(known, len(eligible), config)
    check_readers(read_counts, config)

    recent = catalogue.published > now - (TREND_DAYS + 1) * 86_400
    indices = theme_articles(eligible, read_counts.article_reads > 0, recent, config, rng)
    progress(f"Preparing {len(indices):,} texts")
    corpus = prepare(catalogue.texts(indices), config.language, progress)
    themes = engine.learn_themes(corpus, config.themes_for(len(indices)), rng)
    progress("Finding each article's themes")
    vectors = np.zeros((len(eligible), len(themes.weights)), dtype=np.float32)
    vectors[indices] = mixtures(corpus.counts, themes)

    progress(f"Clustering {read_counts.trainable:,} readers")
    centres = engine.fit(vectors, config, rng)
    progress("Testing the segments on held-out clicks")
    sample = engine.sample(SAMPLE_READERS, rng)
    validation = validate(sample, vectors, config, rng)
    members = engine.assign(centres.affinity(vectors), config)
    return TrainedModel(themes, centres, indices, vectors, read_counts, sample, validation, members)
