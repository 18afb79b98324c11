"""How each story in a slot has been doing over the last hours, corrected for position."""

from functools import cached_property
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from django.db.models import Sum

from experiments.analytics.columns import columns
from experiments.core.periods import DAY, HOUR, hour_start
from experiments.engine.stats.position_correction import CorrectedRate, PositionCorrection, trend
from experiments.models import StoryHour

HOURS = 12
RECENT = 3  # the running hour and the two before it
MIN_VIEWS = 30  # for a point of the trend line
USUAL_DAYS, USUAL_VIEWS = 7, 300


class StoryCtr(NamedTuple):
    views: int = 0  # in the recent hours
    clicks: int = 0
    rate: CorrectedRate | None = None
    trend: int = 0  # against as many hours before
    hourly: tuple[float | None, ...] = ()


class RecentCtr:
    def __init__(self, slot: int, zone: ZoneInfo, now: float) -> None:
        self._slot, self._hour = slot, hour_start(now, zone)
        first = self._hour - (HOURS - 1) * HOUR
        hours = StoryHour.unmuted().filter(slot_id=slot, time__gte=first, time__lte=now)
        articles, *numbers = columns(hours, "article", "time", "position", "views", "clicks")
        self._index = {article: n for n, article in enumerate(set(articles))}
        stories, times, positions, views, clicks = (
            np.fromiter(column, int, len(articles))
            for column in (map(self._index.get, articles), *numbers)
        )
        size = int(positions.max(initial=1))
        self._views, self._clicks = np.zeros((2, len(self._index), HOURS, size))
        at = stories, np.minimum((times - first) // HOUR, HOURS - 1), positions - 1
        np.add.at(self._views, at, views)
        np.add.at(self._clicks, at, clicks)
        self._positions = PositionCorrection(
            self._views.reshape(-1, size), self._clicks.reshape(-1, size)
        )
        self._recent_views = self._views[:, -RECENT:].sum((1, 2)).astype(int).tolist()
        self.views: int = sum(self._recent_views)

    def views_of(self, article: str) -> int:
        return int(self._recent_views[self._index[article]]) if article in self._index else 0

    def of(self, article: str) -> StoryCtr:
        if article not in self._index:
            return StoryCtr()
        views, clicks = self._views[self._index[article]], self._clicks[self._index[article]].sum(1)
        now, before = (
            self._positions.rate(views[span].sum(0), float(clicks[span].sum()))
            for span in (slice(-RECENT, None), slice(-2 * RECENT, -RECENT))
        )
        hours = zip(clicks.tolist(), (views @ self._positions.weights).tolist(), strict=True)
        hourly = tuple(count / seen if seen >= MIN_VIEWS else None for count, seen in hours)
        recent = self.views_of(article), int(clicks[-RECENT:].sum())
        return StoryCtr(*recent, now, trend(now, before), hourly)

    def at(self, article: str, position: int) -> CorrectedRate | None:
        """Its rate as it would be at that position."""
        rate, weights = self.of(article).rate, self._positions.weights
        if not rate or position > len(weights):
            return None
        return CorrectedRate(*(min(part * float(weights[position - 1]), 1.0) for part in rate))

    @cached_property
    def _on_earlier_days(self) -> dict[int, float]:
        days, hours = range(1, USUAL_DAYS + 1), range(RECENT)
        times = [self._hour - day * DAY - hour * HOUR for day in days for hour in hours]
        rows = StoryHour.unmuted().filter(slot_id=self._slot, time__in=times)
        sums = rows.values_list("position").annotate(Sum("views"), Sum("clicks"))
        return {at: clicks / views for at, views, clicks in sums if views >= USUAL_VIEWS}

    def usual(self, position: int) -> float | None:
        """Of whatever stood there at this time of day in the last week, or else lately."""
        if position in self._on_earlier_days:
            return self._on_earlier_days[position]
        at = slice(position - 1, position)
        views = float(self._views[..., at].sum())
        return float(self._clicks[..., at].sum()) / views if views >= USUAL_VIEWS else None
