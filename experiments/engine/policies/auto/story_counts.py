"""The sufficient statistics and latest estimates of the current stories, one row each."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from experiments.engine.policies.auto.decay_curves import CURVE_COUNT, CURVES, LOG_CURVES, age_steps
from experiments.engine.policies.base import Floats, Indices


class StoryCounts:
    """Exposure is views times their position's weight. Factors compare a segment to the story."""

    origin: Floats  # when its age was 0
    published: Floats  # as last told, or 0
    last_seen: Floats  # when it was last counted or in the pool
    section: Floats  # a row of the priors
    archive_median: Floats  # its prior's, if it was old when it got its row; otherwise 0

    # The arguments of decay_curves.fit, slowly discounted.
    clicks: Floats
    exposure: Floats  # [story, curve], times the curve and the segment's factor
    click_log_curves: Floats  # [story, curve], the log curve summed over the clicks

    segment_clicks: Floats  # [story, segment]
    segment_exposure: Floats  # [story, segment], times `curve`
    factor: Floats  # [story, segment]
    position_views: Floats  # [story, position]
    hourly_clicks: Floats  # [story, hour] of the last day, for the rate cycle
    hourly_exposure: Floats
    hourly_seconds: Floats  # into the hour, summed over the exposure
    recent_clicks: Floats  # the last few dozen, for change detection
    recent_exposure: Floats
    exposure_cohorts: Floats  # [story, cohort] of the last minutes, where clicks come late
    click_cohorts: Floats  # likewise, where reading times do
    pending_exposure: Floats  # whose clicks may still come
    pending_clicks: Floats  # whose reading times may still come
    reading_clicks: Floats  # all clicks, where the goal counts reading
    reading_reward: Floats  # the reward that reading added to those

    # As last estimated.
    rate: Floats  # clicks per exposure now
    variance: Floats  # of its log
    offset: Floats  # the log level against the prior's
    curve: Floats  # the rate against the level
    staleness: Floats  # roughly how far later counts may have moved the log rate

    def __init__(self) -> None:
        self.index: dict[str, int] = {}  # replaced, never changed: beliefs share it
        self.segments: dict[int, int] = {}  # likewise
        for name in COLUMNS:
            setattr(self, name, np.zeros((0, WIDTHS[name]) if name in WIDTHS else 0))

    def __len__(self) -> int:
        return len(self.index)

    def append(self, ids: list[str]) -> None:
        self.index = self.index | {name: len(self) + n for n, name in enumerate(ids)}
        for name in COLUMNS:
            old = getattr(self, name)
            new = np.full((len(ids), *old.shape[1:]), float(name in ONES))
            setattr(self, name, np.concatenate([old, new]))

    def keep(self, kept: NDArray[np.bool_]) -> None:
        ids = [name for name, stays in zip(self.index, kept.tolist(), strict=True) if stays]
        self.index = {name: row for row, name in enumerate(ids)}
        for name in COLUMNS:
            setattr(self, name, getattr(self, name)[kept])

    def widen(self, names: tuple[str, ...], width: int) -> None:
        for name in names:
            old = getattr(self, name)
            new = np.full((len(old), width - old.shape[1]), float(name in ONES))
            setattr(self, name, np.hstack([old, new]) if new.shape[1] else old)

    def rescale(self, ratio: Floats) -> None:
        """Every story's exposure was `ratio` times what was thought."""
        for name in ("exposure", "segment_exposure", "exposure_cohorts"):
            getattr(self, name)[:] *= ratio[:, None]
        self.recent_exposure *= ratio
        self.pending_exposure *= ratio
        self.rate /= ratio
        self.staleness += np.abs(ratio - 1)

    def restart(self, rows: Indices, clicks: Floats, exposure: Floats, now: float) -> None:
        """Replace what is known of these stories' rates by counts made just now."""
        steps = age_steps(now - self.origin[rows])
        self.clicks[rows] = clicks
        self.recent_clicks[rows] = self.recent_exposure[rows] = 0.0
        self.exposure[rows] = exposure[:, None] * CURVES[steps]
        self.click_log_curves[rows] = clicks[:, None] * LOG_CURVES[steps]
        self.staleness[rows] = 1.0
        self.clear_hours(rows)

    def clear_hours(self, cells: Any) -> None:
        for name in BY_HOUR:
            getattr(self, name)[cells] = 0.0

    def state(self) -> dict[str, Any]:
        columns = {key: getattr(self, name).copy() for name, key in STORED.items()}
        for key in (STORED[name] for name in BY_CURVE):  # most of the bulk
            columns[key] = columns[key].astype(np.float32)
        depth = self.position_views.shape[1]
        return {"ids": list(self.index), "segments": list(self.segments), "depth": depth, **columns}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.index = {name: row for row, name in enumerate(state["ids"])}
        self.segments = {segment: column for column, segment in enumerate(state["segments"])}
        widths = WIDTHS | dict.fromkeys(BY_SEGMENT, max(len(self.segments), 1))
        widths |= dict.fromkeys(BY_POSITION, state["depth"])
        for name in COLUMNS:
            shape = (len(self), widths[name]) if name in widths else len(self)
            saved = state.get(STORED.get(name, ""))
            values = np.zeros(shape) if saved is None else np.array(saved, float)
            setattr(self, name, values.reshape(shape))


COLUMNS = tuple(StoryCounts.__annotations__)
BY_COHORT = ("exposure_cohorts", "click_cohorts")
BY_HOUR = ("hourly_clicks", "hourly_exposure", "hourly_seconds")
TRANSIENT = (*BY_COHORT, *BY_HOUR, "pending_exposure", "pending_clicks")
# Each saved column, and its key in a checkpoint.
STORED = {name: name for name in COLUMNS if name not in TRANSIENT} | {
    "last_seen": "seen",
    "click_log_curves": "timing",
    "reading_clicks": "read",
    "reading_reward": "reading",
    "staleness": "news",
}
BY_CURVE = ("exposure", "click_log_curves")
BY_SEGMENT = ("segment_clicks", "segment_exposure", "factor")
BY_POSITION = ("position_views",)
ONES = ("factor", "curve", "staleness")
WIDTHS = {
    **dict.fromkeys(BY_CURVE, CURVE_COUNT),
    **dict.fromkeys(BY_COHORT, 0),
    **dict.fromkeys(BY_HOUR, 24),
    **dict.fromkeys(BY_SEGMENT + BY_POSITION, 1),
}
