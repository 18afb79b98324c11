"""The engine for one machine."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from experiments.engine.segmentation.clusters import Centres, fit_centres
from experiments.engine.segmentation.pipeline import ReadCounts
from experiments.engine.segmentation.read_matrix import ReadMatrix, Reads, sharded
from experiments.engine.segmentation.segment_table import Members
from experiments.engine.segmentation.text import Corpus
from experiments.engine.segmentation.themes import Matrix, Themes, learn_themes
from experiments.engine.segmentation.training_config import Progress, TrainingConfig, no_progress

TRAINING_READERS = 200_000  # centres are means: more readers no longer move them

ReadSource = Callable[[dict[str, int]], Iterable[Reads]]


class LocalEngine:
    def __init__(self, source: ReadSource, progress: Progress = no_progress) -> None:
        """`source` gives the reads of the articles whose ids it is handed, by their indices."""
        self.source, self.progress = source, progress
        self.shards: list[ReadMatrix] = []

    def load(self, indices: dict[str, int], articles: int, config: TrainingConfig) -> ReadCounts:
        self.shards = list(sharded(self.source(indices)))
        reads = np.zeros(articles, np.int64)
        for shard in self.shards:
            reads += np.bincount(shard.articles, minlength=articles)
        return ReadCounts(reads, self._count(1), self._count(config.train_reads))

    def learn_themes(self, corpus: Corpus, count: int, rng: np.random.Generator) -> Themes:
        return learn_themes(corpus, count, rng, self.progress)

    def sample(self, readers: int, rng: np.random.Generator) -> ReadMatrix:
        return ReadMatrix.of(part.reads() for part in self._draw(readers, 1, rng))

    def fit(self, vectors: Matrix, config: TrainingConfig, rng: np.random.Generator) -> Centres:
        parts = self._draw(TRAINING_READERS, config.train_reads, rng)
        return fit_centres(np.vstack([part.mean(vectors) for part in parts]), config, rng)

    def assign(self, affinity: Matrix, config: TrainingConfig) -> Iterator[Members]:
        for shard in self.shards:
            clusters = (shard.mean(affinity).argmax(axis=1) + 1).astype(np.uint8)
            yield Members(shard.readers, clusters).take(shard.lengths() >= config.assign_reads)

    def _count(self, reads: int) -> int:
        return sum(int((shard.lengths() >= reads).sum()) for shard in self.shards)

    def _draw(self, readers: int, reads: int, rng: np.random.Generator) -> Iterator[ReadMatrix]:
        share = readers / self._count(reads)
        for shard in self.shards:
            drawn = rng.random(len(shard.readers)) < share
            yield shard.only_readers(drawn & (shard.lengths() >= reads))
