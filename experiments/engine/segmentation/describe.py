"""Segments in words, the same for every engine."""

import numpy as np

from .clusters import Centres
from .themes import Themes

SIGNATURE_WORDS = 100


def favourite_themes(centres: Centres, cluster: int) -> list[dict[str, float]]:
    """The themes that a cluster reads more than the average reader, the most marked first."""
    centre = centres.centres[cluster]
    times = (centres.mean + centre * centres.scale) / centres.mean
    return [
        {
            "theme": theme,
            "score": round(float(centre[theme]), 3),
            "times": round(float(times[theme]), 2),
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
