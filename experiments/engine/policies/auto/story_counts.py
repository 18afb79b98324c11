"""The counts of the stories in play, one row each."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from experiments.engine.policies.auto.decay_curves import CURVES, LIVES, LOG_CURVES, age_steps
from experiments.engine.policies.base import Floats

Rows = NDArray[np.intp]


class StoryCounts:
    """Exposure is views times their position's weight. Factors compare a segment to the story."""

    origin: Floats  # when its age was 0
    published: Floats  # as last told, or 0
    seen: Floats  # when it was last counted or in the pool
    section: Floats  # a row of the priors

    # The three sums of lives.fit, slowly forgotten.
    clicks: Floats
    exposure: Floats  # [story, life], times the curve and the segment's factor
    timing: Floats  # [story, life]

    segment_clicks: Floats  # [story, segment]
    segment_exposure: Floats  # [story, segment], times `curve`
    factor: Floats  # [story, segment]
    position_views: Floats  # [story, position]
    recent_clicks: Floats  # the last few dozen, for noticing a sudden change
    recent_exposure: Floats
    exposure_cohorts: Floats  # [story, cohort] of the last minutes, where clicks come late
    click_cohorts: Floats  # likewise, where reading times do
    open_exposure: Floats  # whose clicks may still come
    open_clicks: Floats  # whose reading times may still come
    read: Floats  # clicks
    reading: Floats  # the reward that reading added to those

    # As last estimated.
    rate: Floats  # clicks per exposure now
    variance: Floats  # of its log
    offset: Floats  # the log level against the prior's
    curve: Floats  # the rate against the level
    news: Floats  # roughly how far later counts may have moved the log rate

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
        self.open_exposure *= ratio
        self.rate /= ratio
        self.news += np.abs(ratio - 1)

    def restart(self, rows: Rows, clicks: Floats, exposure: Floats, now: float) -> None:
        """Replace what is known of these stories' rates by counts made just now."""
        steps = age_steps(now - self.origin[rows])
        self.clicks[rows] = clicks
        self.recent_clicks[rows] = self.recent_exposure[rows] = 0.0
        self.exposure[rows] = exposure[:, None] * CURVES[steps]
        self.timing[rows] = clicks[:, None] * LOG_CURVES[steps]
        self.news[rows] = 1.0

    def state(self) -> dict[str, Any]:
        columns = {name: getattr(self, name).copy() for name in COLUMNS if name not in PASSING}
        for name in ("exposure", "timing"):  # most of the bulk
            columns[name] = columns[name].astype(np.float32)
        depth = self.position_views.shape[1]
        return {"ids": list(self.index), "segments": list(self.segments), "depth": depth, **columns}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.index = {name: row for row, name in enumerate(state["ids"])}
        self.segments = {segment: column for column, segment in enumerate(state["segments"])}
        widths = WIDTHS | dict.fromkeys(BY_SEGMENT, max(len(self.segments), 1))
        widths |= dict.fromkeys(BY_POSITION, state["depth"])
        for name in COLUMNS:
            shape = (len(self), widths[name]) if name in widths else len(self)
            values = np.zeros(shape) if name in PASSING else np.array(state[name], np.float64)
            setattr(self, name, values.reshape(shape))


COLUMNS = tuple(StoryCounts.__annotations__)
PASSING = ("exposure_cohorts", "click_cohorts", "open_exposure", "open_clicks")  # never saved
BY_SEGMENT = ("segment_clicks", "segment_exposure", "factor")
BY_POSITION = ("position_views",)
ONES = ("factor", "curve", "news")
WIDTHS = {
    **dict.fromkeys(("exposure", "timing"), LIVES),
    **dict.fromkeys(("exposure_cohorts", "click_cohorts"), 0),
    **dict.fromkeys(BY_SEGMENT + BY_POSITION, 1),
}
