"""LDA themes: learning them on one machine, applying them, and choosing their number."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from experiments.engine.segmentation.text import Corpus
from experiments.engine.segmentation.training_config import Progress, no_progress

Matrix = NDArray[np.float32]

TOP_WORDS = 4
TRAINING_WORDS = 3_000_000  # a larger archive is sampled
SAMPLING_BUDGET = 30_000_000  # words times Gibbs sweeps
PRIOR = 0.1


@dataclass(frozen=True, slots=True)
class Themes:
    words: list[str]
    weights: Matrix  # [theme, word]; rows sum to 1

    def top_words(self) -> list[list[str]]:
        order = np.argsort(-self.weights, axis=1, kind="stable")[:, :TOP_WORDS]
        return [[self.words[i] for i in row] for row in order]


def training_rows(corpus: Corpus, rng: np.random.Generator) -> NDArray[np.int64]:
    lengths = corpus.lengths()
    rows = rng.permutation(np.intersect1d(np.flatnonzero(lengths), corpus.originals()))
    return np.sort(rows[np.cumsum(lengths[rows]) <= TRAINING_WORDS])


def learn_themes(
    corpus: Corpus, count: int, rng: np.random.Generator, progress: Progress = no_progress
) -> Themes:
    """Collapsed Gibbs sampling on one core: repeatable, and it leaves the rest to serving."""
    import tomotopy

    counts = corpus.counts[training_rows(corpus, rng)]
    model = tomotopy.LDAModel(k=count, alpha=PRIOR, eta=0.01, seed=int(rng.integers(2**31)))
    words = np.array(corpus.words, dtype=object)
    for start, end in zip(counts.indptr[:-1], counts.indptr[1:], strict=True):
        model.add_doc(words[np.repeat(counts.indices[start:end], counts.data[start:end])].tolist())
    sweeps = int(np.clip(SAMPLING_BUDGET // counts.sum(), 120, 800))
    steps = 10 if counts.sum() > 500_000 else 1
    for step in range(steps):
        progress(f"Learning {count} themes from {counts.shape[0]:,} articles: {step / steps:.0%}")
        model.train(sweeps // steps, workers=1)
    column_of = {word: column for column, word in enumerate(corpus.words)}
    weights = np.full((count, len(words)), 1e-9, dtype=np.float32)
    weights[:, [column_of[word] for word in model.used_vocabs]] = [
        model.get_topic_word_dist(theme) for theme in range(count)
    ]
    return Themes(corpus.words, weights / weights.sum(axis=1, keepdims=True))


def mixtures(counts: sparse.csr_array, themes: Themes, rounds: int = 12) -> Matrix:
    """Each text's share of each theme, by expectation-maximisation with the themes held fixed.

    This is smoother than the sampler's last draw. A text without words gets the average.
    """
    by_word = np.ascontiguousarray(themes.weights.T)
    result = np.empty((counts.shape[0], by_word.shape[1]), dtype=np.float32)
    step = max(1, 20_000 * counts.shape[0] // max(counts.nnz, 1))  # blocks that stay in the cache
    for start in range(0, counts.shape[0], step):
        block = counts[start : start + step].astype(np.float32)
        times, lengths, gathered = block.data.copy(), np.diff(block.indptr), by_word[block.indices]
        shares = np.ones((block.shape[0], by_word.shape[1]), dtype=np.float32)
        for _ in range(rounds):
            block.data = times / np.einsum("ij,ij->i", np.repeat(shares, lengths, axis=0), gathered)
            shares = shares * (block @ by_word) + PRIOR
        result[start : start + step] = shares / shares.sum(axis=1, keepdims=True)
    empty = np.diff(counts.indptr) == 0
    if not empty.all():
        result[empty] = result[~empty].mean(axis=0)
    return result


def perplexity_curve(
    corpus: Corpus,
    counts: Sequence[int],
    rng: np.random.Generator,
    progress: Progress = no_progress,
) -> list[tuple[int, float]]:
    """Perplexity on a tenth of the texts, held out, for each number of themes. Lower is better.

    Half of a held-out text's words give its themes and the other half is predicted. Scoring the
    words that gave the themes would favour more themes without end.
    """
    rows = rng.permutation(training_rows(corpus, rng))
    cut = min(max(len(rows) // 10, 5), 5_000)
    train, shown = Corpus(corpus.words, corpus.counts[rows[cut:]]), corpus.counts[rows[:cut]]
    hidden = shown.copy()
    hidden.data = rng.binomial(shown.data, 0.5)
    shown = shown - hidden
    # A word that training never saw says nothing about the number of themes.
    hidden.data *= np.asarray(train.counts.sum(axis=0))[hidden.indices] > 0
    target = hidden.tocoo()
    curve = []
    for count in counts:
        themes = learn_themes(train, count, rng, progress)
        shares = mixtures(shown, themes)
        likelihood = np.einsum("ij,ji->i", shares[target.row], themes.weights[:, target.col])
        loss = -(target.data @ np.log(likelihood)) / max(target.data.sum(), 1)
        curve.append((count, float(np.exp(loss))))
    return curve
