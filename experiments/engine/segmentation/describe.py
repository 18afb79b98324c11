"""Segments in words, the same for every engine."""

import numpy as np

from experiments.engine.insights.underserved import favourites
from experiments.engine.segmentation.clusters import Centres
from experiments.engine.segmentation.pipeline import ArticleTexts, TrainedModel
from experiments.engine.segmentation.stored_types import SegmentFields, ThemeLift
from experiments.engine.segmentation.themes import Themes

SIGNATURE_WORDS = 100


def favourite_themes(centres: Centres, cluster: int, words: list[list[str]]) -> list[ThemeLift]:
    """The themes that a cluster reads more than the average reader, the most marked first."""
    centre = centres.centres[cluster]
    times = (centres.mean + centre * centres.scale) / centres.mean
    return [
        {
            "theme": theme,
            "score": round(float(centre[theme]), 3),
            "times": round(float(times[theme]), 2),
            "words": words[theme],
        }
        for theme in np.argsort(-centre).tolist()
        if centre[theme] > 0
    ]


def signature(centres: Centres, cluster: int, themes: Themes) -> dict[str, float]:
    """The words that a cluster reads more than others. Unlike themes, they outlast a training."""
    surplus = (centres.centres[cluster] * centres.scale) @ themes.weights
    surplus /= np.sqrt(centres.mean @ themes.weights)
    best = np.argsort(-surplus)[:SIGNATURE_WORDS]
    return {themes.words[i]: round(float(surplus[i]), 5) for i in best if surplus[i] > 0}


def clusters(trained: TrainedModel, catalogue: ArticleTexts) -> dict[int, SegmentFields]:
    """What is known about each cluster, counted from 1."""
    centres, sample, words = trained.centres, trained.sample, trained.themes.top_words()
    count, assigned = len(centres.centres), centres.assign(sample, trained.vectors)
    reads = np.zeros((len(catalogue.ids), count))
    np.add.at(reads, (sample.articles, np.repeat(assigned, sample.lengths())), 1)
    read = np.flatnonzero(reads.any(axis=1))
    reads, exposure = reads[read], np.tile(reads.sum(axis=0), (len(read), 1))
    result: dict[int, SegmentFields] = {}
    for cluster in range(count):
        themes = favourite_themes(centres, cluster, words)
        liked = favourites(reads, exposure, cluster, limit=5) if count > 1 else []
        result[cluster + 1] = {
            "description": " | ".join(", ".join(theme["words"]) for theme in themes[:2]),
            "themes": themes,
            "favourites": [
                {"id": catalogue.ids[read[row]], "times": round(t, 1)} for row, t in liked
            ],
            "signature": signature(centres, cluster, trained.themes),
        }
    return result
