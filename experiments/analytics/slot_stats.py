"""A slot's totals over a period."""

from collections import Counter, defaultdict
from datetime import datetime
from typing import Any

from django.db.models import Min, Q, Sum

from experiments.core.served import Reason
from experiments.models import Bucket, GreedyTopic, StoryHour, StoryMinute
from experiments.serving.site_config import EDITORS
from newsroom.models import Slot

_SUMS = ("views", "clicks", "engaged", "seconds")
_EMPTY = dict.fromkeys((*_SUMS, "pinned_views", "pinned_clicks"), 0)
_END_OF_TIME = 2**40


def _rows(slot: Slot, start: int, end: int) -> list[tuple[Any, ...]]:
    """Whole hours come from the hourly rollup, and the ragged ends from the minutes."""
    sums = [Sum(name) for name in _SUMS]
    hours = StoryHour.objects.filter(slot_id=slot.pk, time__gte=start)
    first = hours.aggregate(first=Min("time"))["first"] or end
    last = max(first, end - (end - first) % 3600)
    whole = hours.filter(time__lt=last).values_list("article", "bucket_id", "pinned")
    rows = list(whole.annotate(*sums))
    for low, high in ((start - start % 60, min(first, end)), (last, end)):
        minutes = StoryMinute.objects.filter(slot_id=slot.pk, time__gte=low, time__lt=high)
        pinned = minutes.annotate(pinned=Q(reason=Reason.PINNED))
        rows += pinned.values_list("article", "bucket_id", "pinned").annotate(*sums)
    return rows


def slot_stats(slot: Slot, since: datetime, until: datetime | None) -> dict[str, Any]:
    total: dict[str, Any] = dict(_EMPTY)
    articles: dict[str, dict[str, Any]] = defaultdict(lambda: dict(_EMPTY))
    buckets: dict[str, Counter[str]] = defaultdict(Counter)
    names = dict(Bucket.objects.filter(experiment__slot=slot).values_list("pk", "name"))
    end = int(until.timestamp()) if until else _END_OF_TIME
    for article, bucket, pinned, *counts in _rows(slot, int(since.timestamp()), end):
        gained = dict(zip(_SUMS, counts, strict=True))
        if pinned:
            gained |= {"pinned_views": counts[0], "pinned_clicks": counts[1]}
        else:
            buckets[names.get(bucket, EDITORS.name)].update(views=counts[0], clicks=counts[1])
        for name, count in gained.items():
            total[name] += count
            articles[article][name] += count
    greedy = GreedyTopic.objects.filter(slot=slot, bucket_id=0).first()
    ranked = sorted(articles.items(), key=lambda item: (-item[1]["views"], item[0]))
    return total | {
        "articles": [{"id": article, **counts} for article, counts in ranked],
        "buckets": [{"name": name, **counts} for name, counts in buckets.items()],
        "greedy": {"article": greedy.ranking[0]["article"], "computed_at": greedy.computed_at}
        if greedy and greedy.ranking
        else None,
    }
