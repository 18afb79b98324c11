"""What led a slot in the past, and what pins did to its clicks."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from django.db.models import F, Q, Sum

from experiments.analytics.control_times import ControlTimes, Span, during, lifetime, overlap
from experiments.analytics.totals import Totals
from experiments.core.periods import DAY, HOUR, Period, hour_start
from experiments.core.served import Reason
from experiments.engine.stats.pin_effect import REACH, MinuteSeries, PinEffect
from experiments.models import StoryHour, StoryMinute
from experiments.models.summaries import SlotMinute
from newsroom.models import Pin, Slot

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


class PinResult(NamedTuple):
    pin: Pin
    spans: list[Span]  # when it held
    effect: PinEffect | None
    shared: bool  # another pin was in the slot meanwhile, and the effect is of both


def pin_results(slot: Slot, until: float, now: float) -> list[PinResult]:
    """Of the pins in the week up to `until`, newest first. `until` affects no pin's figures."""
    listed = set(during(slot.pins.all(), until - PIN_DAYS * DAY, min(until, now)))
    if not listed:
        return []
    starts, ends = zip(*(lifetime(pin, now) for pin in listed), strict=True)
    times = ControlTimes(slot, min(starts), max(ends), now)
    held = {pin: spans for pin in times.pins if (spans := times.held(pin))}
    counted = {pin: _last_days(spans) for pin, spans in held.items() if pin in listed}
    if not counted:
        return []
    start, end = min(spans[0][0] for spans in counted.values()), max(ends)
    minutes = SlotMinute.objects.filter(
        slot_id=slot.pk, time__gte=start - PIN_DAYS * DAY, time__lt=end + REACH
    )
    rows = (
        minutes.filter(views__gt=F("muted_views"))
        .order_by("time")
        .values_list(
            "time", F("views") - F("muted_views"), F("clicks") - F("muted_clicks"), "pinned_views"
        )
    )
    table = np.array(list(rows), dtype=float).reshape(-1, 4)
    results = []
    for pin, spans in counted.items():
        first, last = table[:, 0].searchsorted([spans[0][0] - PIN_DAYS * DAY, spans[-1][1] + REACH])
        effect = MinuteSeries(*table[first:last].T).effect(spans)
        own = held[pin]
        beside = (span for other in held.values() if other is not own for span in other)
        since, end = spans[0][0], spans[-1][1]
        shared = any(a < end and b > since and overlap(spans, a, b) > 60 for a, b in beside)
        results.append(PinResult(pin, own, effect, shared))
    return sorted(results, key=lambda result: -result.spans[0][0])


def _last_days(spans: list[Span]) -> list[Span]:
    cut = spans[-1][1] - MAX_PIN_DAYS * DAY
    return [(max(start, cut), end) for start, end in spans if end > cut]
