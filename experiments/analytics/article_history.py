"""One article's life in the slots."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from django.db.models import F, Max, Min

from experiments.analytics.performance import as_totals
from experiments.analytics.totals import SUMS, Totals
from experiments.core.bulk import Sums
from experiments.core.periods import DAY, HOUR
from experiments.models import StoryHour, StorySegmentDay
from experiments.models.summaries import StoryDay
from newsroom.models import Article

CHARTED = 14 * DAY  # of a longer life, the last part


class ArticleHistory(NamedTuple):
    total: Totals
    hours: list[int]
    hourly: list[Totals]
    by_position: dict[int, list[int]]  # views in each of the hours
    by_place: dict[tuple[int, int], Totals]  # slot and position
    by_segment: dict[int, Totals]


def _own(model: Any, ids: Iterable[str], slots: Sequence[int]) -> Any:
    # The sum keeps SQLite from preferring the slot's index, which holds every other article too.
    rows = model.objects.filter(article__in=list(ids))
    return rows.alias(slot=F("slot_id") + 0).filter(slot__in=slots)


def lifetime_totals(ids: Iterable[str], slots: Sequence[int]) -> dict[str, Totals]:
    rows = _own(StoryDay, ids, slots).values_list("article").annotate(*SUMS)
    return {article: Totals(*counts) for article, *counts in rows}


def article_history(article: Article, slots: Sequence[int]) -> ArticleHistory | None:
    rows = _own(StoryHour, [article.cms_id], slots)
    first, last = rows.aggregate(Min("time"), Max("time")).values()
    if first is None:
        return None
    hours = list(range(max(first, last - CHARTED), last + 1, HOUR))
    hourly, places, segments = Sums(), Sums(), Sums()
    positions: dict[int, list[int]] = {}
    charted = rows.filter(time__gte=hours[0]).values_list("time", "position")
    for time, position, *counts in charted.annotate(*SUMS):
        step = (time - hours[0]) // HOUR
        hourly.add((step,), counts)
        positions.setdefault(position, [0] * len(hours))[step] += counts[0]
    for slot, position, *counts in rows.values_list("slot_id", "position").annotate(*SUMS):
        places[(slot, position),] = counts
    days = _own(StorySegmentDay, [article.cms_id], slots)
    for segment, *counts in days.values_list("segment").annotate(*SUMS):
        segments[segment,] = counts
    return ArticleHistory(
        Totals(*map(sum, zip(*places.values(), strict=True))),
        hours,
        [Totals(*hourly.get((step,), ())) for step in range(len(hours))],
        dict(sorted(positions.items())),
        as_totals(places),
        as_totals(segments),
    )
