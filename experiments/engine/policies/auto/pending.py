"""Each story's exposure and clicks whose feedback is still due."""

import numpy as np

from experiments.engine.policies.auto.rewards import PRIOR_CLICKS
from experiments.engine.policies.auto.story_counts import BY_COHORT, StoryCounts
from experiments.engine.policies.base import Floats, Indices
from experiments.engine.policies.feedback_delay import (
    CLICK_AFTER_VIEW,
    COHORTS,
    READING_AFTER_CLICK,
    FeedbackDelay,
)


def add(
    table: StoryCounts,
    delays: FeedbackDelay,
    rows: Indices,
    columns: Indices,
    exposure: Floats,
    clicks: Floats,
) -> None:
    """`columns` are those of the ring. It takes no memory until a delay is seen."""
    if not table.exposure_cohorts.shape[1]:
        if not delays.survival:
            return
        table.widen(BY_COHORT, COHORTS)
    for delay, amounts, cohorts, pending in (
        (CLICK_AFTER_VIEW, exposure, table.exposure_cohorts, table.pending_exposure),
        (READING_AFTER_CLICK, clicks, table.click_cohorts, table.pending_clicks),
    ):
        if delay in delays.survival:
            np.add.at(cohorts, (rows, columns), amounts * (columns >= 0))
        else:
            cohorts[:] = pending[:] = 0.0


def advance(table: StoryCounts, delays: FeedbackDelay, now: float) -> None:
    reused = delays.advance(now)
    if delays.survival:
        table.exposure_cohorts[:, reused] = table.click_cohorts[:, reused] = 0.0


def update(table: StoryCounts, delays: FeedbackDelay, now: float) -> None:
    """Bring the table's pending amounts up to date."""
    if CLICK_AFTER_VIEW in delays.survival:
        exposure = table.exposure_cohorts @ delays.pending_shares(CLICK_AFTER_VIEW, now)
        table.staleness += np.abs(exposure - table.pending_exposure) * (table.rate * table.variance)
        table.pending_exposure = exposure
    if READING_AFTER_CLICK in delays.survival:
        clicks = table.click_cohorts @ delays.pending_shares(READING_AFTER_CLICK, now)
        table.staleness += np.abs(clicks - table.pending_clicks) / (
            table.reading_clicks + PRIOR_CLICKS
        )
        table.pending_clicks = clicks
