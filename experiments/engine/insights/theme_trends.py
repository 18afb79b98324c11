"""Themes over time, and what readers want against what is published."""

import numpy as np
from numpy.typing import NDArray


def daily_trends(
    vectors: NDArray[np.float32], days: NDArray[np.int64], count: int
) -> NDArray[np.float64]:
    """[day, theme]: the mean standardised theme share of each day's articles, NaN without any.

    `days` numbers each article's day of publication from 0; those outside `count` are left out.
    """
    inside = (days >= 0) & (days < count)
    trends = np.full((count, vectors.shape[1]), np.nan)
    if inside.any():
        shares, days = vectors[inside].astype(np.float64), days[inside]
        standard = (shares - shares.mean(axis=0)) / np.maximum(shares.std(axis=0), 1e-9)
        for day in np.unique(days):
            trends[day] = standard[days == day].mean(axis=0)
    return trends


def theme_shares(
    vectors: NDArray[np.float32], weights: NDArray[np.int64 | np.bool_]
) -> NDArray[np.float64]:
    """Each theme's share of the articles, weighted: by reads for demand, by 0 or 1 for supply."""
    mass = weights.astype(np.float64) @ vectors
    return np.asarray(mass / mass.sum() if mass.sum() else mass)
