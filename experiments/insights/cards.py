"""Cards about under-served segments, and the daily numbers behind them."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from datetime import date, datetime, time, timedelta
from typing import Any

import numpy as np
from django.db import transaction
from django.db.models import Sum
from django.utils import timezone

from experiments.core.periods import midnight
from experiments.core.segmentation_keys import GENERAL
from experiments.engine.insights.underserved import (
    RewardSums,
    SegmentScore,
    favourites,
    score_segments,
)
from experiments.insights.reader_rewards import segment_totals
from experiments.models import Insight, Segment, SegmentDay, StorySegmentDay
from experiments.segments.naming import segment_names
from experiments.segments.reports import titled
from newsroom.models import Site, Slot

CATCH_UP_DAYS = 3
SETTLING = timedelta(hours=6)  # a pick's clicks can arrive for this long
QUIET = timedelta(days=7)  # after a card is done or dismissed
PAST_DAYS = 30
SHOWN_ARTICLES = 3


def catch_up(site: Site) -> None:
    """Judge each recent day that is over, once."""
    today = (timezone.now() - SETTLING).astimezone(site.zone).date()
    days = [today - timedelta(back) for back in range(CATCH_UP_DAYS, 0, -1)]
    done = set(SegmentDay.objects.filter(site=site, day__in=days).values_list("day", flat=True))
    for day in days:
        if day not in done:
            span = midnight(day, site.zone), midnight(day + timedelta(1), site.zone)
            record_day(site, day, segment_totals(site, *span))


def record_day(site: Site, day: date, totals: Mapping[int, RewardSums]) -> None:
    """Store a day's totals by general segment, and bring the cards up to date. Safe to repeat."""
    judged = score_segments(totals)
    current = Segment.objects.filter(
        segmentation__site=site, segmentation__key=GENERAL, retired_at=None
    )
    segments = {segment.number: segment for segment in current}
    flagged = [s for s in judged if s.underserved and s.segment in segments]
    articles = _inspiration(site, day, [segments[s.segment] for s in flagged])
    with transaction.atomic():
        site.touch()  # in turn with editors' decisions, and with another worker
        SegmentDay.objects.filter(site=site, day=day).delete()
        SegmentDay.objects.bulk_create(
            SegmentDay(site=site, day=day, segment=number, **sums._asdict())
            for number, sums in ({0: RewardSums(0, 0, 0)} | dict(totals)).items()
        )
        if SegmentDay.objects.filter(site=site, day__gt=day).exists():
            return
        for standing in flagged:
            _raise_card(site, day, standing, segments[standing.segment], articles[standing.segment])
        cards = Insight.objects.filter(site=site, status="open")
        recovered = [s.segment for s in judged if not s.below_threshold]
        over = cards.filter(segment__in=recovered) | cards.filter(day__lt=day - QUIET)
        (over | cards.exclude(segment__in=segments)).update(status="lapsed")


def _raise_card(
    site: Site, day: date, standing: SegmentScore, segment: Segment, articles: list[dict[str, Any]]
) -> None:
    cards = Insight.objects.filter(site=site, segment=segment.number)
    quiet_since = datetime.combine(day - QUIET, time(), site.zone)
    if cards.filter(status__in=["done", "dismissed"], decided_at__gt=quiet_since).exists():
        return
    card = cards.filter(status="open").first() or Insight(
        site=site, segment=segment.number, first_day=day
    )
    card.day, card.description, card.readers = day, segment.description, segment.readers
    card.performance, card.average, card.articles = standing.performance, standing.average, articles
    card.save()


def _inspiration(site: Site, day: date, segments: list[Segment]) -> dict[int, list[dict[str, Any]]]:
    """What did unusually well in the slots, and failing that, in the reading history."""
    if not segments:
        return {}
    rows = list(
        StorySegmentDay.objects.filter(
            slot_id__in=Slot.objects.filter(site=site).values("pk"),
            time__range=(
                midnight(day - timedelta(PAST_DAYS), site.zone),
                midnight(day + timedelta(1), site.zone),
            ),
            segment__gt=0,
        )
        .exclude(article="")
        .values_list("article", "segment")
        .annotate(Sum("reward"), Sum("views"))
    )
    ids, numbers = sorted({row[0] for row in rows}), sorted({row[1] for row in rows})
    place, tables = {a: i for i, a in enumerate(ids)}, np.zeros((2, len(ids), len(numbers)))
    for article, number, *sums in rows:
        tables[:, place[article], numbers.index(number)] = sums
    result = {}
    for segment in segments:
        found = {}
        if segment.number in numbers and len(numbers) > 1:
            best = favourites(tables[0], tables[1], numbers.index(segment.number), limit=6)
            found = {ids[row]: {"id": ids[row], "times": round(times, 1)} for row, times in best}
        result[segment.number] = [
            *found.values(),
            *(f for f in segment.favourites if f["id"] not in found),
        ]
    return result


def card_rows(site: Site, cards: Iterable[Insight]) -> list[dict[str, Any]]:
    cards, names = list(cards), segment_names(site, retired=True)
    return [
        {
            "id": card.pk,
            "status": card.status,
            "segment": card.segment,
            "label": names.get(card.segment, f"Segment {card.segment}"),
            "description": card.description,
            "readers": card.readers,
            "first_day": card.first_day,
            "day": card.day,
            "performance": card.performance,
            "average": card.average,
            "shortfall": (card.average - card.performance) / abs(card.average)
            if card.average
            else None,
            "articles": articles[:SHOWN_ARTICLES],
            "decided_by": card.decided_by,
            "decided_at": card.decided_at,
            "text": f"Readers most interested in {card.description} are less active than others. "
            f"Consider writing more on these subjects. Readers affected: about {card.readers:,}.",
        }
        for card, articles in zip(cards, titled(site, (c.articles for c in cards)), strict=True)
    ]


def open_cards(site: Site) -> list[dict[str, Any]]:
    return card_rows(site, Insight.objects.filter(site=site, status="open"))


def day_numbers(site: Site, day: date | None = None) -> dict[str, Any]:
    """The comparison of segments on a day; by default the last on which any had readers."""
    rows = SegmentDay.objects.filter(site=site, segment__gt=0)
    day = day or rows.order_by("-day").values_list("day", flat=True).first()
    totals = {
        n: RewardSums(*sums)
        for n, *sums in rows.filter(day=day or date.min).values_list("segment", *RewardSums._fields)
    }
    names = segment_names(site, retired=True)
    return {
        "day": day,
        "segments": [
            {"label": names.get(s.segment, f"Segment {s.segment}"), **asdict(s)}
            for s in score_segments(totals)
        ],
    }
