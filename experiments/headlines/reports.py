"""The results of a headline test, in numbers and in words."""

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from statistics import NormalDist

from django.db.models import Sum

from experiments.conversions.guards import Guard, VariantCounts
from experiments.core.periods import DAY
from experiments.engine.goals import CLICKS, GOALS, Goal
from experiments.engine.stats.confidence_sequence import ALPHA
from experiments.engine.stats.verdict import finding
from experiments.models import (
    HeadlineTest,
    HealthCount,
    Phase,
    StoryDay,
    Variant,
    VariantConversions,
    VariantRound,
)
from newsroom import limits

Status = HeadlineTest.Status
PAUSED = "paused"  # a running test whose story is withdrawn, unpublished or suspended


@dataclass(frozen=True)
class VariantReport:
    id: int  # as in picks
    number: int
    title: str
    image_url: str
    removed: bool
    share: float
    views: int
    clicks: int
    chance_best: float | None
    lift: float | None
    low: float | None
    high: float | None
    carried_over: bool
    conversions: dict[str, int]
    guards: list[Guard]  # against the original


@dataclass(frozen=True)
class HeadlineReport:
    id: int
    article: str
    title: str
    status: str
    text: str
    head_start: str
    started_at: datetime
    deadline: datetime
    ended_at: datetime | None
    kept: int | None  # the number of the variant that readers get now that it is over
    variants: list[VariantReport]

    @property
    def label(self) -> str:
        return "Paused" if self.status == PAUSED else Status(self.status).label

    @property
    def views(self) -> int:
        return sum(variant.views for variant in self.variants)

    @property
    def challenger(self) -> VariantReport:
        """The variant that the verdict is about: the one kept, or else the likeliest best."""
        others = self.variants[1:] or self.variants
        return max(others, key=lambda v: (v.number == self.kept, v.chance_best or 0))


def tested_counts(variants: Iterable[Variant]) -> dict[int, tuple[int, int]]:
    """The views and clicks that their tests learned from, by variant id."""
    rows = VariantRound.objects.filter(variant__in=variants, round__gte=0).values_list("variant")
    sums = rows.annotate(Sum("views"), Sum("clicks"))
    return {pk: (views, clicks) for pk, views, clicks in sums}


def headline_reports(tests: Sequence[HeadlineTest]) -> list[HeadlineReport]:
    """Select the tests with their articles."""
    by_test: dict[int, list[Variant]] = {test.pk: [] for test in tests}
    variants = Variant.objects.filter(test__in=list(by_test))
    for variant in variants:
        by_test[variant.test_id].append(variant)
    counts = tested_counts(variants)
    converted = VariantConversions.objects.filter(variant__in=variants, round__gte=0)
    with_conversions = set(converted.values_list("variant__test", flat=True))
    return [_report(test, by_test[test.pk], counts, test.pk in with_conversions) for test in tests]


def _win(test: HeadlineTest) -> str:
    """What its winner had more of: the goal of the slots that showed the story, if they agree."""
    start, end = test.started_at, test.ended_at or test.deadline
    days = int(start.timestamp()) // DAY * DAY, end.timestamp()
    shown = StoryDay.objects.filter(article=test.article.cms_id, time__range=days)
    phases = Phase.objects.filter(
        slot__site=test.article.site_id, slot__in=shown.values("slot_id"), started_at__lte=end
    ).exclude(ended_at__lt=start)
    goals = (Goal(**goal).without_conversions() for goal in phases.values_list("goal", flat=True))
    kind, *others = {goal.kind for goal in goals} or {CLICKS.kind}
    return "" if others else finding("better", GOALS[kind].column_label)


def _conversions(
    test: HeadlineTest, variants: list[Variant]
) -> dict[int, tuple[dict[str, int], list[Guard]]]:
    original, *others = variants
    ended = test.ended_at.timestamp() if test.ended_at else None
    counts = VariantCounts([v.pk for v in variants], ended)
    found = {original.pk: (counts.totals([original.pk]), list[Guard]())}
    for v in others:
        won = test.status == Status.WINNER and v.pk == test.kept_id
        guards = counts.between(v.pk, original.pk, _win(test) if won else "", ALPHA / len(others))
        found[v.pk] = counts.totals([v.pk]), guards
    return found


def _report(
    test: HeadlineTest, variants: list[Variant], counts: dict[int, tuple[int, int]], converted: bool
) -> HeadlineReport:
    # A correction takes effect before the periodic task has noted it.
    serving = test.serving and not test.corrected
    status = Status.RETIRED if test.status == Status.RUNNING and not serving else test.status
    kept = next((variant for variant in variants if variant.pk == test.kept_id), variants[0])
    if status == Status.RUNNING and test.article.absence:
        status = PAUSED
    text = (
        f"{test.overruled} {_verdict_text(status, variants, kept, test.article.absence)}".lstrip()
    )
    if kept.number and (not serving or test.article.absence):
        text += " It is no longer shown."
    conversions = _conversions(test, variants) if converted else {}
    return HeadlineReport(
        test.pk,
        test.article.cms_id,
        test.title,
        str(status),
        text,
        _head_start_text(test, variants),
        test.started_at,
        test.deadline,
        test.ended_at,
        None if status in (Status.RUNNING, PAUSED) else kept.number if serving else 0,
        [
            VariantReport(
                v.pk,
                v.number,
                v.title or test.title,
                v.image_url or test.image_url,
                v.removed,
                v.share if serving else float(not v.number),
                *counts.get(v.pk, (0, 0)),
                v.chance_best,
                v.lift,
                v.low,
                v.high,
                v.earlier_lift is not None,
                *conversions.get(v.pk, ({}, [])),
            )
            for v in variants
        ],
    )


def result_text(test: HeadlineTest) -> str:
    return headline_reports([test])[0].text


def _head_start_text(test: HeadlineTest, variants: list[Variant]) -> str:
    if not test.head_start:
        return ""
    favourite = next(v for v in variants if v.number == test.head_start["favourite"])
    if test.head_start["cause"] != "order":
        better = "headlines like it"
    elif not favourite.number:
        better = "the original"
    else:
        better = "variants at its place in the list"
    return (
        f"{favourite} got a head start, because {better} tended to do better in "
        f"{test.head_start['tests']:,} earlier tests on this site. The result rests only on what "
        "readers do in this test."
    )


def _chance_of_beating_original(variant: Variant) -> float:
    gap, low = math.log1p(variant.lift or 0), math.log1p(variant.low or 0)
    return NormalDist().cdf(1.96 * gap / (gap - low))


def _verdict_text(status: str, variants: list[Variant], kept: Variant, absence: str) -> str:
    name = f"“{kept.title}”" if kept.title else str(kept)
    if status == Status.RETIRED:
        return "The article's headline or image was corrected, so its variants were retired."
    if status == PAUSED:
        return f"The story is {absence}, so the test waits."
    if status == Status.STOPPED:
        return f"Stopped by an editor, who kept {str(kept).lower()}."
    if status == Status.WINNER:
        gain = f", and did about {kept.lift:.0%} better than the original" if kept.lift else ""
        return f"{name} won{gain}."
    if status == Status.LIKELY:
        text = f"{name} is likely the best, but that is not proven."
        if kept.lift and kept.lift > 0:
            chance = min(_chance_of_beating_original(kept), 0.99)
            text += f" The chance that it beats the original is about {chance:.0%}."
        return text
    if status == Status.NO_DIFFERENCE:
        return f"No other variant was shown to be better. {name} stays."
    leader = max(variants, key=lambda variant: variant.chance_best or 0)
    if (leader.chance_best or 0) < 0.7:
        return "No variant stands out yet."
    return f"{leader} is ahead, but has not won yet."


def cards_left_alone(test: HeadlineTest) -> int:
    """Page views in the last hour on which the snippet could not find where its variants go."""
    article, since = test.article, max(time.time() - 3600, test.started_at.timestamp() - 60)
    counts = HealthCount.objects.filter(site_id=article.site_id, time__gte=since, name="unchanged")
    found = counts.filter(detail=article.cms_id[: limits.LABEL_LENGTH]).aggregate(n=Sum("count"))
    return int(found["n"] or 0)
