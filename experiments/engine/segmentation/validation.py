"""Do segments predict held-out clicks better than one ranking for everybody?"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from experiments.engine.policies.base import Floats
from experiments.engine.segmentation.clusters import fit_centres
from experiments.engine.segmentation.read_matrix import ReadMatrix, Reads
from experiments.engine.segmentation.themes import Matrix
from experiments.engine.segmentation.training_config import TrainingConfig

MIN_CLICKS = 30
PRIOR_READS = 10.0  # an article's reads in a segment that weigh as much as its themes do
DAY = 86_400


@dataclass(frozen=True, slots=True)
class ValidationResult:
    """An AUC is the probability that the clicked article ranks above another read that day."""

    verdict: str  # better, same, worse or unknown
    clicks: int
    global_auc: float | None = None
    segment_auc: float | None = None
    low: float | None = None  # 95% interval of segment_auc - global_auc
    high: float | None = None


def theme_lift(
    articles: NDArray[np.int32], clusters: NDArray[np.int64], count: int, vectors: Matrix
) -> Floats:
    """[cluster, theme]: a cluster's share of reading on a theme over everybody's, shrunk to 1."""
    reads = np.stack(
        [np.bincount(articles[clusters == c], minlength=len(vectors)) for c in range(count)]
    )
    mass = reads @ vectors.astype(np.float64)
    overall = (mass.sum(axis=0) + 1e-9) / (mass.sum() + 1e-9)
    return np.asarray((mass + 200 * overall) / (mass.sum(axis=1, keepdims=True) + 200) / overall)


def segment_scores(reads: Floats, lift: Floats, vectors: Matrix) -> Floats:
    """Scores [cluster, article] from reads [cluster, article], which alone would be too sparse.

    They are shrunk towards everybody's reads times the cluster's taste for the article's themes.
    """
    expected = (reads.sum(axis=0) + 0.5) * (lift @ vectors.T)
    expected /= expected.sum(axis=1, keepdims=True)
    return np.asarray(reads + PRIOR_READS * reads.shape[1] * expected)


def validate(
    sample: ReadMatrix, vectors: Matrix, config: TrainingConfig, rng: np.random.Generator
) -> ValidationResult:
    """Hide the last click of a quarter of the readers and predict it from their earlier ones.

    Centres and rankings are learned afresh from the other readers, so no hidden click leaks in.
    Its candidates are what the tested readers read that day, or segments would score for knowing
    when people read.
    """
    tested = (rng.random(len(sample.readers)) < 0.25) & (sample.lengths() > config.assign_reads)
    test, rest = sample.only_readers(tested), sample.only_readers(~tested)
    training = rest.only_readers(rest.lengths() >= config.train_reads)
    if len(test.readers) < MIN_CLICKS or len(training.readers) < 2 * config.segments:
        return ValidationResult("unknown", len(test.readers))
    centres = fit_centres(training.mean(vectors), config, rng)
    count = len(centres.centres)

    readers, articles, times = test.reads()
    last = np.lexsort((rng.random(len(times)), times, readers))[test.starts[1:] - 1]
    earlier = Reads(np.delete(readers, last), np.delete(articles, last), np.delete(times, last))
    clusters = centres.assign(ReadMatrix.of([earlier]), vectors)
    clicked, click_days = articles[last], times[last] // DAY

    read_by = np.repeat(centres.assign(rest, vectors), rest.lengths())
    lift, read_days = theme_lift(rest.articles, read_by, count, vectors), rest.times // DAY
    results = []
    for day in np.unique(click_days):
        asked, candidates = click_days == day, np.unique(articles[times // DAY == day])
        seen = (read_days == day) & np.isin(rest.articles, candidates)
        if len(candidates) < 2:
            continue
        reads = np.zeros((count, len(candidates)))
        np.add.at(reads, (read_by[seen], np.searchsorted(candidates, rest.articles[seen])), 1)
        scores = np.vstack([segment_scores(reads, lift, vectors[candidates]), reads.sum(axis=0)])
        beaten = (rankdata(scores, axis=1) - 1) / (len(candidates) - 1)
        at = np.searchsorted(candidates, clicked[asked])
        results.append(np.stack([beaten[-1, at], beaten[clusters[asked], at]]))
    return compare(*np.hstack([np.empty((2, 0)), *results]))


def compare(overall: Floats, segmented: Floats) -> ValidationResult:
    """The verdict on paired AUCs, one pair for each reader."""
    if len(overall) < MIN_CLICKS:
        return ValidationResult("unknown", len(overall))
    gain = segmented - overall
    margin = 1.96 * gain.std(ddof=1) / np.sqrt(len(gain))
    low, high = float(gain.mean() - margin), float(gain.mean() + margin)
    verdict = "better" if low > 0 else "worse" if high < 0 else "same"
    return ValidationResult(
        verdict, len(gain), float(overall.mean()), float(segmented.mean()), low, high
    )
