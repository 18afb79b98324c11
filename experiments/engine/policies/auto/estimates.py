"""From a story's counts and the slot's priors to its click rate in each segment."""

from typing import NamedTuple

import numpy as np

from experiments.engine.policies.auto.decay_curves import CURVES, Fit, age_steps, fit, normalised
from experiments.engine.policies.auto.priors import Priors, Report
from experiments.engine.policies.auto.story_counts import Rows, StoryCounts
from experiments.engine.policies.base import Floats


class RateEstimate(NamedTuple):
    report: Report
    evidence: Floats  # [story, life]
    rates: Floats  # [story, segment]
    shared: Floats  # [story, segment]: the variance of the log rate that any reader can settle
    own: Floats  # [story, segment]: and the variance that only this segment can


def estimate(
    table: StoryCounts, priors: Priors, rows: Rows, now: float, waiting: bool
) -> RateEstimate:
    """Also leaves the estimates in `table`. `waiting`: some views have not had time for a click."""
    section = table.section[rows].astype(np.intp)
    median, spread = priors.median[section], priors.spread[section]
    clicks = expected = table.segment_clicks[rows]
    segmented = clicks.shape[1] > 1
    if segmented:
        expected = _fit_factors(table, priors, rows, section, clicks)
    curves = CURVES[age_steps(now - table.origin[rows])]
    lives = fit_lives(table, priors, rows, curves if waiting else None)

    weights = normalised(lives.evidence + priors.log_lives)
    levels = np.exp(lives.offset + lives.variance / 2)
    under_each = levels * curves
    parts = weights * under_each
    mean = parts.sum(axis=1)
    square = np.vecdot(parts, under_each * np.exp(lives.variance))
    rate = np.minimum(mean * median + 1e-9, 2.0)
    variance = np.minimum(np.maximum(np.log(square / mean**2), 1e-6), 4.0)
    offset = np.vecdot(weights, lives.offset)
    level_variance = np.vecdot(weights, lives.offset**2 + lives.variance) - offset**2
    table.rate[rows], table.variance[rows], table.offset[rows] = rate, variance, offset
    table.curve[rows] = mean / np.vecdot(weights, levels)
    table.news[rows] = 0.0

    rates, shared, own = rate[:, None], variance[:, None], np.zeros((len(rows), 1))
    if segmented:
        # The more a segment has seen of a story, the less it needs the other segments' word.
        borrowed = 1 / (1 + priors.story_taste_variance * expected)
        pooled = 1 / (1 / spread + np.vecdot(expected, borrowed))
        over_time = np.maximum(variance - 1 / (1 / spread + clicks.sum(axis=1)), 1e-6)
        rates = rates * table.factor[rows]
        shared = over_time[:, None] + borrowed**2 * pooled[:, None]
        own = borrowed * (priors.story_taste_variance + borrowed * priors.taste_doubt[section])
    if waiting:  # an answer that is on its way need not be asked for again
        shared = shared / (1 + shared * (rate * table.open_exposure[rows])[:, None])
    report = Report(section, offset, level_variance, weights, clicks, expected)
    return RateEstimate(report, lives.evidence, rates, shared, own)


def fit_lives(table: StoryCounts, priors: Priors, rows: Rows, curves: Floats | None) -> Fit:
    """Given the present `curves`, views whose clicks may still come are left out."""
    section = table.section[rows, None].astype(np.intp)
    exposure, clicks = table.exposure[rows], table.clicks[rows, None]
    if curves is not None:
        still_open = table.open_exposure[rows, None] * curves
        exposure = np.maximum(exposure - still_open, exposure / 50)
    # A click that overtook its view still had one.
    exposure = np.maximum(exposure, clicks * 1e-6 if curves is None else clicks * curves / 2)
    return fit(
        clicks, exposure * priors.median[section], table.timing[rows], priors.spread[section]
    )


def _fit_factors(
    table: StoryCounts, priors: Priors, rows: Rows, section: Rows, clicks: Floats
) -> Floats:
    """Shrink each story's factors to its section's. Gives the clicks expected under those."""
    exposure, factor = table.segment_exposure[rows], table.factor[rows]
    taste, strength = priors.taste_factor[section], 1 / priors.story_taste_variance
    before = total = np.vecdot(exposure, factor) + 1e-30
    fitted = clicks.sum(axis=1) - table.offset[rows] / priors.spread[section]
    fitted = np.maximum(fitted, 0.02 * before * priors.median[section])
    by_taste, with_prior = exposure * taste, (strength + clicks) * taste
    for _ in range(2):
        expected = by_taste * (fitted / total)[:, None]
        factor = with_prior / (strength + expected)
        total = np.vecdot(exposure, factor) + 1e-30
    table.factor[rows] = factor
    ratio = total / before
    table.exposure[rows] *= ratio[:, None]
    table.recent_exposure[rows] *= ratio
    return expected
