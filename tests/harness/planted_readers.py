"""Made-up readers with known interests, to check that the pipeline finds them."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from experiments.engine.segmentation.local import ReadSource
from experiments.engine.segmentation.read_matrix import Reads


def planted_reads(
    sections: Sequence[str],
    readers: int,
    now: float,
    rng: np.random.Generator,
    *,
    mean_reads: float = 10,
    fewest_reads: int = 2,
    loyalty: float = 0.8,
    shares: Sequence[float] | None = None,
) -> tuple[Reads, NDArray[np.int64]]:
    """Reads over 13 days by readers numbered from 0, and the section that each one favours.

    A read is from that section with probability `loyalty`, else from anywhere. Articles' popularity
    is log-normal.
    """
    names, section_of = np.unique(np.asarray(sections), return_inverse=True)
    groups = rng.choice(len(names), readers, p=shares)
    who = np.repeat(
        np.arange(readers), fewest_reads + rng.poisson(mean_reads - fewest_reads, readers)
    )
    appeal = rng.lognormal(0, 1, len(sections))
    wanted = np.where(rng.random(len(who)) < loyalty, groups[who], -1)
    articles = np.empty(len(who), np.int32)
    for group in range(-1, len(names)):
        probabilities = appeal * ((section_of == group) | (group == -1))
        rows = np.flatnonzero(wanted == group)
        articles[rows] = rng.choice(len(sections), len(rows), p=probabilities / probabilities.sum())
    times = (now - rng.uniform(60, 13 * 86_400, len(who))).astype(np.uint32)
    return Reads(who, articles, times), groups


def source_of(reads: Reads) -> ReadSource:
    """Reads that are in memory and already numbered by index, for the local engine."""

    def source(indices: dict[str, int]) -> Iterator[Reads]:
        keep = np.isin(reads.articles, list(indices.values()))
        yield Reads(reads.readers[keep], reads.articles[keep], reads.times[keep])

    return source
