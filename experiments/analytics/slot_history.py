"""What led a slot in the past, and what pins did to its clicks."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypeVar

import numpy as np
from django.db.models import F, Q, QuerySet, Sum

from experiments.analytics.totals import Totals
from experiments.core.periods import DAY, HOUR, Period, hour_start
from experiments.core.served import Reason
from experiments.engine.stats.pin_effect import REACH, MinuteSeries, PinEffect
from experiments.models import StoryHour, StoryMinute
from experiments.models.summaries import SlotMinute
from newsroom.models import Pin, Slot
from newsroom.models.controls import Control

C = TypeVar("C", bound=Control)
PIN_DAYS = 7
MAX_PIN_DAYS = 60  # of a longer pin, the last ones count
WIDER = 300  # seconds on each side of a minute without readers


@dataclass
class StoryExposure:
    article: str
    positions: Counter[int] = field(default_factory=Counter)
    reasons: Counter[tuple[int, Reason | None]] = field(default_factory=Counter)  # by position
    before: Totals = field(default_factory=Totals)  # at the lead, in the hour before

    def reason(self, position: int) -> Reason | None:
        return next((why for (at, why), _ in self.reasons.most_common() if at == position), None)


class PastLineup(NamedTuple):
    start: int
    end: int
    stories: list[StoryExposure]  # the lead first


def lineup_at(slot: Slot, time: float) -> PastLineup:
    """That minute; failing that the minutes around it, or its hour once minutes have expired."""
    minute = int(time) // 60 * 60
    minutes = StoryMinute.objects.filter(slot_id=slot.pk, muted=False)
    rows: list[Any] = []
    for start, end in ((minute, minute + 60), (minute - WIDER, minute + WIDER + 60)):
        within = minutes.filter(time__gte=start, time__lt=end)
        if rows := list(within.values_list("article", "position", "reason").annotate(Sum("views"))):
            break
    else:
        start = hour_start(time, slot.site.zone)
        end = start + HOUR
        hours = StoryHour.unmuted().filter(slot_id=slot.pk, time=start)
        rows = [
            (h.article, h.position, Reason.PINNED if h.pinned else None, h.views) for h in hours
        ]
    stories: dict[str, StoryExposure] = {}
    for article, position, reason, views in rows:
        story = stories.setdefault(article, StoryExposure(article))
        story.positions[position] += views
        story.reasons[position, None if reason is None else Reason(reason)] += views
    earlier = minutes.filter(time__gte=start - HOUR, time__lt=start, position=1)
    for article, *counts in earlier.values_list("article").annotate(Sum("views"), Sum("clicks")):
        if article in stories:
            stories[article].before = Totals(*counts)
    order = sorted(stories.values(), key=lambda s: (-s.positions[1], -s.positions.total()))
    return PastLineup(start, end, [story for story in order if story.positions.total()])


class LeadCounts(NamedTuple):
    views: int
    clicks: int
    pinned_views: int


Leads = dict[int, dict[str, LeadCounts]]  # by hour and article


def hourly_leads(slot: Slot, period: Period) -> Leads:
    """What was shown at the first position."""
    rows = StoryHour.unmuted().filter(
        slot_id=slot.pk, time__gte=period.start, time__lt=period.end, position=1
    )
    pinned = Sum("views", filter=Q(pinned=True), default=0)
    hours: Leads = defaultdict(dict)
    for time, article, views, clicks, held in rows.values_list("time", "article").annotate(
        Sum("views"), Sum("clicks"), held=pinned
    ):
        if views:
            hours[time][article] = LeadCounts(views, clicks, held)
    return hours


def in_force(controls: QuerySet[C], start: float, end: float) -> QuerySet[C]:
    since, until = (datetime.fromtimestamp(time, UTC) for time in (start, end))
    return (
        controls.filter(starts_at__lt=until).exclude(until__lte=since).exclude(ended_at__lte=since)
    )


class PinResult(NamedTuple):
    pin: Pin
    end: float
    running: bool
    effect: PinEffect | None
    shared: bool  # another pin was in the slot meanwhile, and the effect is of both


def pin_results(slot: Slot, until: float, now: float) -> list[PinResult]:
    """Of the pins in the week up to `until`, newest first."""
    since = until - PIN_DAYS * DAY
    spans = []
    pins = in_force(slot.pins.all(), since, min(until, now)).select_related("article")
    for pin in pins.defer("article__text").order_by("-starts_at"):
        end = min([now, *(moment.timestamp() for moment in (pin.until, pin.ended_at) if moment)])
        start = max(pin.starts_at.timestamp(), end - MAX_PIN_DAYS * DAY)
        if end > start:
            spans.append((pin, start, end))
    if not spans:
        return []
    minutes = SlotMinute.objects.filter(
        slot_id=slot.pk,
        time__gte=min(since, *(start - REACH for _, start, _ in spans)),
        time__lt=max(end for _, _, end in spans) + REACH,
    )
    rows = (
        minutes.filter(views__gt=F("muted_views"))
        .order_by("time")
        .values_list(
            "time", F("views") - F("muted_views"), F("clicks") - F("muted_clicks"), "pinned_views"
        )
    )
    series = MinuteSeries(*np.array(list(rows), dtype=float).reshape(-1, 4).T)
    return [
        PinResult(
            pin,
            end,
            end == now,
            series.effect(start, end),
            any(other is not pin and a < end - 60 and b > start + 60 for other, a, b in spans),
        )
        for pin, start, end in spans
    ]
