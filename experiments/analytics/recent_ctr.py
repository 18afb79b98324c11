"""How each story in a slot has been doing over the last hours, corrected for position."""

from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from django.db.models import Sum

from experiments.core.periods import HOUR, hour_start
from experiments.engine.stats.position_correction import PositionCorrection, Rate, trend
from experiments.models import StoryHour

HOURS = 12
RECENT = 3  # the running hour and the two before it
MIN_VIEWS = 30  # for a point of the trend line


class StoryCtr(NamedTuple):
    views: int = 0  # in the recent hours
    clicks: int = 0
    rate: Rate | None = None
    trend: int = 0  # against as many hours before
    hourly: tuple[float | None, ...] = ()


class RecentCtr:
    def __init__(self, slot: int, zone: ZoneInfo, now: float) -> None:
        first = hour_start(now, zone) - (HOURS - 1) * HOUR
        rows = list(
            StoryHour.objects.filter(slot_id=slot, time__gte=first, time__lte=now)
            .values_list("article", "time", "position")
            .annotate(Sum("views"), Sum("clicks"))
        )
        self._index = {article: n for n, article in enumerate({row[0] for row in rows})}
        table = np.array([(self._index[row[0]], *row[1:]) for row in rows], int).reshape(-1, 5)
        size = int(table[:, 2].max(initial=1))
        shape = (len(self._index), HOURS, size)
        self._views, self._clicks = np.zeros(shape), np.zeros(shape)
        at = (table[:, 0], np.minimum((table[:, 1] - first) // HOUR, HOURS - 1), table[:, 2] - 1)
        np.add.at(self._views, at, table[:, 3])
        np.add.at(self._clicks, at, table[:, 4])
        self._positions = PositionCorrection(
            self._views.reshape(-1, size), self._clicks.reshape(-1, size)
        )
        self.views = int(self._views[:, -RECENT:].sum())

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
        recent = int(views[-RECENT:].sum()), int(clicks[-RECENT:].sum())
        return StoryCtr(*recent, now, trend(now, before), hourly)
