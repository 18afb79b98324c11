"""From a story's counts and the slot's priors to its click rate in each segment."""

from typing import NamedTuple

import numpy as np

from experiments.engine.policies.auto.decay_curves import (
    CURVES,
    CurveFit,
    age_steps,
    fit,
    normalised,
)
from experiments.engine.policies.auto.priors import Posteriors, Priors
from experiments.engine.policies.auto.story_counts import StoryCounts
from experiments.engine.policies.base import Floats, Indices
from experiments.engine.policies.feedback_delay import CLICK_AFTER_VIEW, FeedbackDelay


class RateEstimate(NamedTuple):
    posteriors: Posteriors
    rates: Floats  # [story, segment]
    # [story, segment], of the log rate: what any segment's views reduce, and only this one's.
    shared_variance: Floats
    segment_variance: Floats


def estimate(
    table: StoryCounts, priors: Priors, rows: Indices, now: float, delays: FeedbackDelay
) -> RateEstimate:
    """Also stores the estimates in `table`."""
    delayed = CLICK_AFTER_VIEW in delays.survival
    section = table.section[rows].astype(np.intp)
    median, prior_variance = level_prior(table, priors, rows)
    archived = table.archive_median[rows] > 0
    clicks = expected = table.segment_clicks[rows]
    segmented = clicks.shape[1] > 1
    if segmented:
        expected = _fit_factors(table, priors, rows, section, clicks)
    curves = CURVES[age_steps(now - table.origin[rows])]
    fitted = fit_curves(table, priors, rows, curves if delayed else None)

    weights = curve_weights(table, priors, rows, fitted)
    levels = np.exp(fitted.offset + fitted.variance / 2)
    under_each = levels * curves
    parts = weights * under_each
    mean = parts.sum(axis=1)
    square = np.vecdot(parts, under_each * np.exp(fitted.variance))
    rate = np.minimum(mean * median + 1e-9, 2.0)
    variance = np.minimum(np.maximum(np.log(square / mean**2), 1e-6), 4.0)
    offset = np.vecdot(weights, fitted.offset)
    level_variance = np.vecdot(weights, fitted.offset**2 + fitted.variance) - offset**2
    table.rate[rows], table.variance[rows], table.offset[rows] = rate, variance, offset
    table.curve[rows] = mean / np.vecdot(weights, levels)
    table.staleness[rows] = 0.0

    rates, shared, own = rate[:, None], variance[:, None], np.zeros((len(rows), 1))
    if segmented:
        # The more a segment has seen of a story, the less it borrows from the others.
        borrowed = 1 / (1 + priors.story_taste_variance * expected)
        pooled = 1 / (1 / prior_variance + np.vecdot(expected, borrowed))
        over_time = np.maximum(variance - 1 / (1 / prior_variance + clicks.sum(axis=1)), 1e-6)
        rates = rates * table.factor[rows]
        shared = over_time[:, None] + borrowed**2 * pooled[:, None]
        own = borrowed * (
            priors.story_taste_variance + borrowed * priors.taste_uncertainty[section]
        )
    if delayed:  # pending feedback will reduce the variance without more exploration
        shared = shared / (1 + shared * (rate * table.pending_exposure[rows])[:, None])
    posteriors = Posteriors(section, archived, offset, level_variance, weights, clicks, expected)
    return RateEstimate(posteriors, rates, shared, own)


def level_prior(table: StoryCounts, priors: Priors, rows: Indices) -> tuple[Floats, Floats]:
    """The median, and the variance of the log."""
    section, archived = table.section[rows].astype(np.intp), table.archive_median[rows]
    median, variance = priors.median[section], priors.prior_variance[section]
    if not archived.any():
        return median, variance
    old = archived > 0
    return np.where(old, archived, median), np.where(old, priors.archive.variance, variance)


def curve_weights(table: StoryCounts, priors: Priors, rows: Indices, fitted: CurveFit) -> Floats:
    log_weights = fitted.log_likelihood + priors.log_curve_prior
    log_weights[table.archive_median[rows] > 0, 1:] = -np.inf  # the first curve is flat
    return normalised(log_weights)


def fit_curves(
    table: StoryCounts, priors: Priors, rows: Indices, curves: Floats | None
) -> CurveFit:
    """Given the present `curves`, views whose clicks may still come are left out."""
    median, variance = level_prior(table, priors, rows)
    exposure, clicks = table.exposure[rows], table.clicks[rows, None]
    if curves is not None:
        pending = table.pending_exposure[rows, None] * curves
        exposure = np.maximum(exposure - pending, exposure / 50)
    # A click that overtook its view still had one.
    exposure = np.maximum(exposure, clicks * 1e-6 if curves is None else clicks * curves / 2)
    return fit(clicks, exposure * median[:, None], table.click_log_curves[rows], variance[:, None])


def _fit_factors(
    table: StoryCounts, priors: Priors, rows: Indices, section: Indices, clicks: Floats
) -> Floats:
    """Shrink each story's factors to its section's. Gives the clicks expected under those."""
    exposure, factor = table.segment_exposure[rows], table.factor[rows]
    taste, strength = priors.taste_factor[section], 1 / priors.story_taste_variance
    before = total = np.vecdot(exposure, factor) + 1e-30
    median, variance = level_prior(table, priors, rows)
    fitted = np.maximum(clicks.sum(axis=1) - table.offset[rows] / variance, 0.02 * before * median)
    by_taste, with_prior = exposure * taste, (strength + clicks) * taste
    for _ in range(2):
        expected: Floats = by_taste * (fitted / total)[:, None]
        factor = with_prior / (strength + expected)
        total = np.vecdot(exposure, factor) + 1e-30
    table.factor[rows] = factor
    ratio = total / before
    table.exposure[rows] *= ratio[:, None]
    table.recent_exposure[rows] *= ratio
    return expected
