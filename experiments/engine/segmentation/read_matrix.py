"""Who read what, packed as sparse rows: about 8 bytes a read."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from experiments.engine.segmentation.segment_table import SHARDS, split_by_shard


class Reads(NamedTuple):
    """A batch of reads in any order, repeats allowed."""

    readers: NDArray[np.int64]
    articles: NDArray[np.int32]  # indices in the catalogue
    times: NDArray[np.uint32]  # Unix seconds


@dataclass(frozen=True, slots=True)
class ReadMatrix:
    """Reader i read articles[starts[i]:starts[i + 1]], each listed once with its latest time."""

    readers: NDArray[np.int64]
    starts: NDArray[np.int64]
    articles: NDArray[np.int32]
    times: NDArray[np.uint32]

    @classmethod
    def of(cls, batches: Iterable[Reads]) -> "ReadMatrix":
        empty = Reads(np.empty(0, np.int64), np.empty(0, np.int32), np.empty(0, np.uint32))
        readers, articles, times = map(np.concatenate, zip(empty, *batches, strict=True))
        if not len(readers):
            return cls(readers, np.zeros(1, np.int64), articles, times)
        distinct, rank = np.unique(readers, return_inverse=True)
        pairs = rank.astype(np.int64) << 32 | articles
        order = np.argsort(pairs)
        pairs = pairs[order]
        first = np.flatnonzero(np.r_[True, pairs[1:] != pairs[:-1]])
        starts = np.r_[0, np.cumsum(np.bincount(pairs[first] >> 32))]
        latest = np.maximum.reduceat(times[order], first)
        return cls(distinct, starts, articles[order[first]], latest)

    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.starts)

    def reads(self) -> Reads:
        return Reads(np.repeat(self.readers, self.lengths()), self.articles, self.times)

    def only_readers(self, keep: NDArray[np.bool_]) -> "ReadMatrix":
        reads = np.repeat(keep, self.lengths())
        starts = np.r_[0, np.cumsum(self.lengths()[keep])]
        return ReadMatrix(self.readers[keep], starts, self.articles[reads], self.times[reads])

    def mean(self, vectors: NDArray[np.float32]) -> NDArray[np.float32]:
        """For each reader, the mean of the rows of `vectors` that they read."""
        lengths = self.lengths()
        weights = np.repeat(1 / lengths.astype(np.float32), lengths)
        shape = (len(self.readers), len(vectors))
        matrix = sparse.csr_array((weights, self.articles, self.starts), shape=shape)
        return np.asarray(matrix @ vectors)


def sharded(batches: Iterable[Reads]) -> Iterator[ReadMatrix]:
    """Matrices of disjoint sets of readers, so that sorting never needs a second copy of all."""
    shards: list[list[Reads]] = [[] for _ in range(SHARDS)]
    for batch in batches:
        for shard, rows in split_by_shard(batch.readers):
            shards[shard].append(
                Reads(batch.readers[rows], batch.articles[rows], batch.times[rows])
            )
    while shards:
        if parts := shards.pop(0):
            yield ReadMatrix.of(parts)
