"""One article's counts in the slots, over time."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from django.db.models import F, Max, Min

from experiments.analytics.totals import SUMS, Totals, TotalsBy
from experiments.core.periods import DAY, HOUR
from experiments.models import StoryHour, StorySegmentDay
from experiments.models.summaries import StoryDay
from newsroom.models import Article

CHARTED = 14 * DAY  # of a longer history, the last part


class ArticleHistory(NamedTuple):
    total: Totals
    hours: list[int]
    hourly: list[Totals]
    by_position: dict[int, list[int]]  # views in each of the hours
    by_place: dict[tuple[int, int], Totals]  # slot and position
    by_segment: dict[int, Totals]


def _rows_of(model: Any, ids: Iterable[str], slots: Sequence[int]) -> Any:
    # The sum keeps SQLite from preferring the slot's index, which holds every other article too.
    rows = model.objects.filter(article__in=list(ids))
    return rows.alias(slot=F("slot_id") + 0).filter(slot__in=slots)


def lifetime_totals(ids: Iterable[str], slots: Sequence[int]) -> dict[str, Totals]:
    rows = _rows_of(StoryDay, ids, slots).values_list("article").annotate(*SUMS)
    return {article: Totals(*counts) for article, *counts in rows}


def article_history(article: Article, slots: Sequence[int]) -> ArticleHistory | None:
    rows = _rows_of(StoryHour, [article.cms_id], slots)
    first, last = rows.aggregate(Min("time"), Max("time")).values()
    if first is None:
        return None
    hours = list(range(max(first, last - CHARTED), last + 1, HOUR))
    hourly, places, segments = TotalsBy[int](), TotalsBy[tuple[int, int]](), TotalsBy[int]()
    positions: dict[int, list[int]] = {}
    charted = rows.filter(time__gte=hours[0]).values_list("time", "position")
    for time, position, *counts in charted.annotate(*SUMS):
        step = (time - hours[0]) // HOUR
        hourly.add(step, counts)
        positions.setdefault(position, [0] * len(hours))[step] += Totals(*counts).views
    for slot, position, *counts in rows.values_list("slot_id", "position").annotate(*SUMS):
        places.add((slot, position), counts)
    days = _rows_of(StorySegmentDay, [article.cms_id], slots)
    for segment, *counts in days.values_list("segment").annotate(*SUMS):
        segments.add(segment, counts)
    by_hour, by_position = (
        [hourly[step] for step in range(len(hours))],
        dict(sorted(positions.items())),
    )
    return ArticleHistory(
        places.total(), hours, by_hour, by_position, places.seen(), segments.seen()
    )
