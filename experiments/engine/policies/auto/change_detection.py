"""What the decay curves do not model: slow drift, and change points."""

import math

import numpy as np

from experiments.engine.policies.auto.archive_prior import OLD
from experiments.engine.policies.auto.decay_curves import HOUR
from experiments.engine.policies.auto.estimates import fit_curves
from experiments.engine.policies.auto.priors import Priors
from experiments.engine.policies.auto.story_counts import StoryCounts
from experiments.engine.policies.base import Floats, Indices

DRIFT = 0.03**2 / HOUR  # the variance that a log rate gains in a second
OLD_MEMORY = 96 * HOUR
ARCHIVE_DRIFT, ARCHIVE_MEMORY = DRIFT / 4, 60 * 24 * HOUR
RECENT_CLICKS = 40.0
RECENT_MEMORY = HOUR / 3  # short, so that ordinary decay is not taken for a change
THRESHOLD = 3.5  # standard deviations, about five once the window's soft edge is allowed for
LEAST_CHANGE = 0.3
KEPT_CLICKS = 2.0
RENEWED_CLICKS = 6.0


def discount(table: StoryCounts, priors: Priors, elapsed: float, now: float) -> None:
    """Discount the counts behind each level, but keep the evidence on the decay curve."""
    rows = np.arange(len(table))
    before = fit_curves(table, priors, rows, None).log_likelihood
    # An old story is never written off for good.
    old_discount = np.where(now - table.origin > OLD, math.exp(-min(elapsed / OLD_MEMORY, 20)), 1.0)
    keep = old_discount / (1 + DRIFT * elapsed * table.clicks)
    if (archived := table.archive_median > 0).any():
        ages, clicks = now - table.origin[archived], table.clicks[archived]
        keep[archived] = archive_discount(ages, clicks, elapsed)
    table.clicks *= keep
    table.exposure *= keep[:, None]
    table.click_log_curves += (
        before * old_discount[:, None] - fit_curves(table, priors, rows, None).log_likelihood
    )
    table.click_log_curves -= table.click_log_curves.max(axis=1, keepdims=True)
    table.position_views *= keep[:, None]
    for counts in (table.segment_clicks, table.segment_exposure):
        counts *= old_discount[:, None]
    table.reading_clicks *= old_discount
    table.reading_reward *= old_discount


def archive_discount(ages: Floats, clicks: Floats, elapsed: float) -> Floats:
    """The older a story is, the longer its rate holds."""
    memory = np.clip(ages, OLD, ARCHIVE_MEMORY)
    return np.exp(-np.minimum(elapsed / memory, 20)) / (1 + ARCHIVE_DRIFT * elapsed * clicks)


def decay_recent(table: StoryCounts, elapsed: float) -> None:
    keep = math.exp(-elapsed / RECENT_MEMORY)
    table.recent_clicks *= keep
    table.recent_exposure *= keep


def detect(table: StoryCounts, rows: Indices, now: float) -> bool:
    """Restart the stories whose latest clicks contradict their estimate. True if there were any."""
    clicks, rate = table.recent_clicks[rows], table.rate[rows]
    exposure = table.recent_exposure[rows]
    waiting = rate * table.pending_exposure[rows]
    expected = np.maximum(rate * exposure - waiting, 0.0)
    keep = np.minimum((RECENT_CLICKS + 5 * waiting) / (np.maximum(clicks, expected) + 1e-9), 1.0)
    table.recent_clicks[rows] *= keep
    table.recent_exposure[rows] *= keep
    # On the square-root scale a count's noise is a half, whatever its size.
    gap = 2 * (np.sqrt(clicks) - np.sqrt(expected))
    if np.abs(gap).max() < THRESHOLD:
        return False
    noise = np.sqrt(1 + waiting**2 / (2 * expected + 1))
    large = np.abs(np.log((clicks + 1) / (expected + 1))) > LEAST_CHANGE
    changed = (np.abs(gap) > THRESHOLD * noise) & large
    if (changed & (clicks < expected / 2)).any():
        # A collapse may well be the page's, not the story's: explore the others again.
        _weaken(table, np.arange(len(table)), table.rate, KEPT_CLICKS, now)
    exposure = np.maximum(exposure, table.pending_exposure[rows])
    table.restart(rows[changed], clicks[changed], exposure[changed], now)
    return bool(changed.any())


def renew(table: StoryCounts, priors: Priors, row: int, origin: float, now: float) -> None:
    """A topic has a new article: its age restarts, and its past rate is a weak prior."""
    rows = np.array([row])
    level = priors.median[int(table.section[row])] * np.exp(table.offset[rows])
    table.origin[row] = origin
    if now - origin <= OLD:
        table.archive_median[row] = 0.0
    elif table.archive_median[row]:
        level = table.rate[rows]
    _weaken(table, rows, np.maximum(level, table.rate[rows]), RENEWED_CLICKS, now)


def _weaken(table: StoryCounts, rows: Indices, rates: np.ndarray, most: float, now: float) -> None:
    clicks = np.minimum(table.clicks[rows], most)
    table.pending_exposure[rows] = table.exposure_cohorts[rows] = 0.0
    table.restart(rows, clicks, clicks / np.maximum(rates, 1e-6), now)
