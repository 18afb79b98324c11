"""From reader profiles to segment centres."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import BisectingKMeans, KMeans
from sklearn.exceptions import ConvergenceWarning

from experiments.engine.segmentation.read_matrix import ReadMatrix
from experiments.engine.segmentation.themes import Matrix
from experiments.engine.segmentation.training_config import TrainingConfig

REFINE_READERS = 20_000


@dataclass(frozen=True, slots=True)
class Centres:
    mean: Matrix  # [theme], of the training readers' profiles
    scale: Matrix  # [theme]
    centres: Matrix  # [cluster, theme], in standard deviations from the mean

    def affinity(self, vectors: Matrix) -> Matrix:
        """[article, cluster]. A reader's nearest centre has the highest mean over their articles.

        Distance is linear in the profile but for a term that all centres share, so assignment
        needs no profiles.
        """
        standard = (vectors - self.mean) / self.scale
        return np.asarray(standard @ self.centres.T - (self.centres**2).sum(axis=1) / 2, np.float32)

    def assign(self, history: ReadMatrix, vectors: Matrix) -> NDArray[np.int64]:
        return np.asarray(history.mean(self.affinity(vectors)).argmax(axis=1))


def safe_scale(deviation: Matrix) -> Matrix:
    """A theme that hardly varies holds rounding noise, which must not be blown up."""
    return np.maximum(deviation, max(0.1 * float(deviation.mean()), 1e-6)).astype(np.float32)


def fit_centres(profiles: Matrix, config: TrainingConfig, rng: np.random.Generator) -> Centres:
    """Bisecting k-means on standardised profiles, the largest cluster first."""
    mean = profiles.mean(axis=0, dtype=np.float64).astype(np.float32)
    points = profiles - mean
    scale = safe_scale(points.std(axis=0))
    points /= scale
    distinct = len(np.unique(points[:5_000].round(3), axis=0))
    if distinct < 2:
        return Centres(mean, scale, np.zeros((1, len(mean)), np.float32))
    model = BisectingKMeans(
        min(config.segments, distinct),
        bisecting_strategy="largest_cluster",
        init="k-means++",
        n_init=2,
        max_iter=30,
        tol=1e-3,
        random_state=int(rng.integers(2**31)),
    )
    centres = model.fit(points).cluster_centers_
    return Centres(mean, scale, refine(points, centres, rng) if config.refine else centres)


def refine(points: Matrix, centres: Matrix, rng: np.random.Generator) -> Matrix:
    """Repair what bisection cannot undo: a group cut in two, and two small groups left as one.

    Plain k-means settles the borders. Then the two most alike clusters merge and the one that
    gains most splits, for as long as that brings readers clearly closer to their centres.
    """
    if len(points) > REFINE_READERS:
        points = points[rng.choice(len(points), REFINE_READERS, replace=False)]
    if len(points) <= len(centres):
        return centres
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # identical readers
        best = _kmeans(points, centres)
        for _ in range(len(centres)):
            moved = _move_one_centre(points, best, rng)
            if moved is None or (tried := _kmeans(points, moved)).inertia_ > 0.998 * best.inertia_:
                break
            best = tried
    return np.asarray(best.cluster_centers_)


def _kmeans(points: Matrix, centres: Matrix) -> KMeans:
    return KMeans(len(centres), init=centres, n_init=1, max_iter=30, tol=1e-3).fit(points)


def _move_one_centre(points: Matrix, model: KMeans, rng: np.random.Generator) -> Matrix | None:
    centres = model.cluster_centers_
    count = len(centres)
    sizes = np.bincount(model.labels_, minlength=count)
    apart = ((centres[:, None] - centres[None]) ** 2).sum(axis=2)
    cost = apart * np.outer(sizes, sizes) / np.maximum(sizes[:, None] + sizes[None], 1)
    np.fill_diagonal(cost, np.inf)
    a, b = np.unravel_index(cost.argmin(), cost.shape)
    smallest = max(2, len(points) // (8 * count))  # a sliver gives a bandit nothing to learn from
    gain, moved = 0.0, None
    for cluster in range(count):
        if cluster in (a, b) or sizes[cluster] < 2 * smallest:
            continue
        inside = points[model.labels_ == cluster]
        halves = KMeans(2, n_init=2, tol=1e-3, random_state=int(rng.integers(2**31))).fit(inside)
        won = float(((inside - centres[cluster]) ** 2).sum()) - halves.inertia_
        if won > gain and np.bincount(halves.labels_, minlength=2).min() >= smallest:
            gain, moved = won, centres.copy()
            moved[a] = (sizes[a] * centres[a] + sizes[b] * centres[b]) / max(sizes[[a, b]].sum(), 1)
            moved[[b, cluster]] = halves.cluster_centers_
    return moved
