"""Cards about under-served segments, and the daily numbers behind them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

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
from experiments.engine.segmentation.stored_types import ArticleLift
from experiments.insights.reader_rewards import segment_totals
from experiments.models import Insight, Segment, SegmentDay, StorySegmentDay
from experiments.segments.naming import segment_names
from experiments.segments.reports import LinkedArticle, linked_articles
from newsroom.models import Site, Slot

CATCH_UP_DAYS = 3
LATE_CLICKS = timedelta(hours=6)  # a pick's clicks can arrive for this long
SNOOZE = timedelta(days=7)  # after a card is done or dismissed
PAST_DAYS = 30
SHOWN_ARTICLES = 3


def score_recent_days(site: Site) -> None:
    """Judge each recent day that is over, once."""
    today = (timezone.now() - LATE_CLICKS).astimezone(site.zone).date()
    days = [today - timedelta(back) for back in range(CATCH_UP_DAYS, 0, -1)]
    done = set(SegmentDay.objects.filter(site=site, day__in=days).values_list("day", flat=True))
    for day in days:
        if day not in done:
            span = midnight(day, site.zone), midnight(day + timedelta(1), site.zone)
            record_day(site, day, segment_totals(site, *span))


def record_day(site: Site, day: date, totals: Mapping[int, RewardSums]) -> None:
    """Store a day's totals by general segment, and bring the cards up to date. Safe to repeat."""
    scores = score_segments(totals)
    current = Segment.objects.filter(
        segmentation__site=site, segmentation__key=GENERAL, retired_at=None
    )
    segments = {segment.number: segment for segment in current}
    flagged = [s for s in scores if s.underserved and s.segment in segments]
    articles = _best_articles(site, day, [segments[s.segment] for s in flagged])
    with transaction.atomic():
        site.touch()  # in turn with editors' decisions, and with another worker
        SegmentDay.objects.filter(site=site, day=day).delete()
        SegmentDay.objects.bulk_create(
            SegmentDay(site=site, day=day, segment=number, **sums._asdict())
            for number, sums in ({0: RewardSums(0, 0, 0)} | dict(totals)).items()
        )
        if SegmentDay.objects.filter(site=site, day__gt=day).exists():
            return
        for score in flagged:
            _open_or_renew_card(site, day, score, segments[score.segment], articles[score.segment])
        cards = Insight.objects.filter(site=site, status="open")
        recovered = [s.segment for s in scores if not s.below_threshold]
        over = cards.filter(segment__in=recovered) | cards.filter(day__lt=day - SNOOZE)
        (over | cards.exclude(segment__in=segments)).update(status="lapsed")


def _open_or_renew_card(
    site: Site, day: date, score: SegmentScore, segment: Segment, articles: list[ArticleLift]
) -> None:
    cards = Insight.objects.filter(site=site, segment=segment.number)
    snoozed_since = datetime.combine(day - SNOOZE, time(), site.zone)
    if cards.filter(status__in=["done", "dismissed"], decided_at__gt=snoozed_since).exists():
        return
    card = cards.filter(status="open").first() or Insight(
        site=site, segment=segment.number, first_day=day
    )
    card.day, card.description, card.readers = day, segment.description, segment.readers
    card.performance, card.average, card.articles = score.performance, score.average, articles
    card.save()


def _best_articles(site: Site, day: date, segments: list[Segment]) -> dict[int, list[ArticleLift]]:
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
    ids = sorted({article for article, *_ in rows})
    numbers = sorted({number for _, number, *_ in rows})
    row_of = {article: row for row, article in enumerate(ids)}
    reward, views = tables = np.zeros((2, len(ids), len(numbers)))
    for article, number, *sums in rows:
        tables[:, row_of[article], numbers.index(number)] = sums
    result = {}
    for segment in segments:
        found: dict[str, ArticleLift] = {}
        if segment.number in numbers and len(numbers) > 1:
            best = favourites(reward, views, numbers.index(segment.number), limit=6)
            found = {ids[row]: {"id": ids[row], "times": round(times, 1)} for row, times in best}
        result[segment.number] = [
            *found.values(),
            *(f for f in segment.favourites if f["id"] not in found),
        ]
    return result


class InsightCard(NamedTuple):
    insight: Insight
    label: str  # of its segment
    articles: list[LinkedArticle]


def insight_cards(site: Site, insights: Iterable[Insight]) -> list[InsightCard]:
    insights, names = list(insights), segment_names(site, retired=True)
    articles = linked_articles(site, [insight.articles for insight in insights])
    return [
        InsightCard(i, names.get(i.segment, f"Segment {i.segment}"), found[:SHOWN_ARTICLES])
        for i, found in zip(insights, articles, strict=True)
    ]


class SegmentComparison(NamedTuple):
    day: date | None
    segments: list[SegmentScore]


def compare_segments(site: Site, day: date | None = None) -> SegmentComparison:
    """By default on the last day on which any had readers."""
    rows = SegmentDay.objects.filter(site=site, segment__gt=0)
    day = day or rows.order_by("-day").values_list("day", flat=True).first()
    found = rows.filter(day=day or date.min)
    scores = score_segments({r.segment: RewardSums(r.readers, r.reward, r.squares) for r in found})
    names = segment_names(site, retired=True)
    return SegmentComparison(
        day, [replace(s, label=names.get(s.segment, f"Segment {s.segment}")) for s in scores]
    )
