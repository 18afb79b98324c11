"""The thesis's greedy topic: computed every ten minutes, and served by deployment buckets."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TypedDict

import numpy as np
from django.db.models import QuerySet, Sum

from experiments.engine.policies.base import Plan, Story, single_ranking
from experiments.models import GreedyTopic, StoryMinute
from experiments.serving.callers import slot_callers
from experiments.serving.pools import Pool
from experiments.serving.site_config import SiteConfig, SlotSpec

WINDOW = timedelta(hours=12)
RANKED = 250


@dataclass(frozen=True)
class GreedyOrder:
    """Beliefs that follow a stored ranking, and the editors for stories that it lacks."""

    ranks: dict[str, int]

    def plan(
        self, stories: Sequence[Story], segment: int, size: int, rng: np.random.Generator
    ) -> Plan:
        ranks = [self.ranks.get(s.id, len(self.ranks) + index) for index, s in enumerate(stories)]
        return single_ranking(1 / (1 + np.array(ranks, dtype=float)))


class RankedStory(TypedDict):
    story: str
    article: str  # its latest
    title: str
    views: int
    clicks: int


def _recent(slot: SlotSpec, now: datetime) -> QuerySet[StoryMinute]:
    since = (now - WINDOW).timestamp()
    return StoryMinute.objects.filter(slot_id=slot.id, time__gte=since, muted=False)


def _ranking(
    config: SiteConfig, slot: SlotSpec, bucket: int, eligible: set[str], now: datetime
) -> list[RankedStory]:
    rows = _recent(slot, now)
    if bucket:
        rows = rows.filter(bucket_id=bucket)
    sums = list(rows.values_list("article").annotate(Sum("views"), Sum("clicks")))
    candidates = config.catalogue.candidates([article for article, _, _ in sums])
    counts = {
        candidate: (views, clicks)
        for candidate, (_, views, clicks) in zip(candidates, sums, strict=True)
        if views and not candidate.absence
    }
    stories: dict[str, RankedStory] = {}
    for article in sorted(counts, key=lambda article: -(article.story.published or 0)):
        story, (views, clicks) = article.story.id, counts[article]
        title = article.title or article.id
        first = RankedStory(story=story, article=article.id, title=title, views=0, clicks=0)
        total = stories.setdefault(story, first)
        total["views"] += views
        total["clicks"] += clicks
    # Stories that have left the pool follow the others, in case a caller still offers them.
    return sorted(
        stories.values(), key=lambda s: (s["story"] not in eligible, -s["clicks"] / s["views"])
    )[:RANKED]


def recompute(config: SiteConfig, now: datetime) -> None:
    callers = slot_callers(config, now.timestamp())
    found = []
    for slot in config.slots.values():
        eligible = set()
        if _recent(slot, now).exists():  # or there is nothing to rank, and a pool is dear
            pool = Pool(config, slot, callers[slot.id][0].cards, now.timestamp())
            eligible = {candidate.story.id for candidate in pool.candidates}
        for bucket in {0, *(bucket.learns_from or 0 for bucket in slot.range_buckets)}:
            ranking = _ranking(config, slot, bucket, eligible, now)
            found.append(
                GreedyTopic(slot_id=slot.id, bucket_id=bucket, computed_at=now, ranking=ranking)
            )
    GreedyTopic.objects.bulk_create(
        found,
        update_conflicts=True,
        unique_fields=["slot", "bucket_id"],
        update_fields=["computed_at", "ranking"],
    )
