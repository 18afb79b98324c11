"""The thesis's agglomerative clusters of readers by the topics that they clicked."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean, median

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.cluster import hierarchy
from sklearn.metrics import adjusted_rand_score, rand_score

from experiments.engine.policies.base import Floats
from experiments.engine.segmentation.attribute_rules import Attributes, first_match, parse_rule
from experiments.engine.segmentation.stored_types import (
    Demographics,
    Dendrogram,
    FlatClustering,
    Linkage,
    RandIndex,
)

LINKAGES = ("single", "complete", "average", "weighted")
MIN_READERS, BRANCHES, BIGGEST = 10, 20, 4
MIN_GROUP = 5  # the demographics of fewer readers would describe persons
AGE_BANDS = (18, 25, 35, 50, 65)
WOMEN = ("female", "f", "woman")

Labels = NDArray[np.int64]


def jaccard_distances(clicks: sparse.csr_array) -> Floats:
    """Condensed distances between the rows of a 0/1 matrix: 1 - intersection / union."""
    clicks = clicks.astype(np.float32)
    sizes, transposed = clicks.sum(axis=1), clicks.T.tocsr()
    distances, filled = np.empty(len(sizes) * (len(sizes) - 1) // 2), 0
    for start in range(0, len(sizes), 500):
        shared = (clicks[start : start + 500] @ transposed).toarray().astype(np.float64)
        block = 1 - shared / np.maximum(sizes[start : start + 500, None] + sizes - shared, 1)
        above = block[np.triu(np.ones(block.shape, bool), start + 1)]
        distances[filled : filled + len(above)] = above
        filled += len(above)
    return distances


def _ages(attributes: Sequence[Attributes]) -> list[float]:
    return [float(a["age"]) for a in attributes if isinstance(a.get("age"), float | int)]


def attribute_splits(attributes: Sequence[Attributes]) -> dict[str, Labels]:
    """The thesis's two splits, where the attributes exist. Label 0 marks an unknown reader."""
    if not (ages := _ages(attributes)):
        return {}
    medians = {"age": median(ages)}
    by_age = [parse_rule("age <= median"), parse_rule("age > median")]
    splits = {"Median age": np.array([first_match(by_age, a, medians) for a in attributes])}
    if any("gender" in a for a in attributes):
        young = [parse_rule(f"gender = {word} and age <= 28") for word in WOMEN]
        known = np.array(["gender" in a and "age" in a for a in attributes])
        splits["Women up to 28"] = known * [
            1 if first_match(young, a, {}) else 2 for a in attributes
        ]
    return splits


def demographics(attributes: Sequence[Attributes]) -> Demographics:
    ages = _ages(attributes)
    genders = Counter(str(a["gender"]) for a in attributes if "gender" in a)
    aged = len(ages) >= MIN_GROUP
    bands = np.bincount(np.digitize(ages, AGE_BANDS), minlength=len(AGE_BANDS) + 1)
    return {
        "readers": len(attributes),
        "mean_age": round(fmean(ages), 1) if aged else None,
        "ages": bands.tolist() if aged else [],
        "genders": dict(genders.most_common(5)) if genders.total() >= MIN_GROUP else {},
    }


def agreement(clusters: Labels, split: Labels) -> RandIndex | None:
    known = split > 0
    if known.sum() < MIN_READERS:
        return None
    return {
        "rand": round(float(rand_score(clusters[known], split[known])), 3),
        "adjusted": round(float(adjusted_rand_score(clusters[known], split[known])), 3),
    }


def flat_clusters(
    tree: Floats, cutoff: float, splits: Mapping[str, Labels], attributes: Sequence[Attributes]
) -> FlatClustering:
    """One row of the thesis's table 4-1, with the demographics of the four biggest clusters."""
    labels = hierarchy.fcluster(tree, cutoff, criterion="distance")
    biggest = [label for label, _ in Counter(labels.tolist()).most_common(BIGGEST)]
    top = np.isin(labels, biggest)
    return {
        "cutoff": cutoff,
        "clusters": int(labels.max()),
        "top_readers": int(top.sum()),
        "agreement": [
            {"split": name, "all": agreement(labels, s), "top": agreement(labels[top], s[top])}
            for name, s in splits.items()
        ],
        "biggest": [
            demographics([attributes[i] for i in np.flatnonzero(labels == b).tolist()])
            for b in biggest
        ],
    }


def dendrogram(tree: Floats) -> Dendrogram:
    """The last merges as U-shaped lines, over branches at x = 5, 15, ... and their sizes."""
    leaves = len(tree) + 1
    drawn = hierarchy.dendrogram(tree, p=BRANCHES, truncate_mode="lastp", no_plot=True)
    return {
        "x": drawn["icoord"],
        "y": np.round(drawn["dcoord"], 4).tolist(),
        "sizes": [1 if n < leaves else int(tree[n - leaves, 3]) for n in drawn["leaves"]],
    }


def cluster_clicks(
    clicks: sparse.csr_array,
    splits: Mapping[str, Labels],
    attributes: Sequence[Attributes],
    cutoffs: Sequence[float],
) -> dict[str, Linkage]:
    """Every linkage of `clicks[reader, topic]`. Time and memory are quadratic in the readers."""
    distances = jaccard_distances(clicks)
    trees = {method: hierarchy.linkage(distances, method) for method in LINKAGES}
    return {
        method: {
            "dendrogram": dendrogram(tree),
            "cuts": [flat_clusters(tree, cutoff, splits, attributes) for cutoff in cutoffs],
        }
        for method, tree in trees.items()
    }
