"""The thesis's greedy topic: computed every ten minutes, and served by deployment buckets."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from django.db.models import Sum

from experiments.engine.policies.base import Plan, Story, single_ranking
from experiments.models import GreedyTopic, StoryMinute
from experiments.serving.config_loader import last_offered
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


def _ranking(
    edition: SiteConfig, slot: SlotSpec, bucket: int, eligible: set[str], now: datetime
) -> list[dict[str, Any]]:
    rows = StoryMinute.objects.filter(
        slot_id=slot.id, time__gte=(now - WINDOW).timestamp(), muted=False
    )
    if bucket:
        rows = rows.filter(bucket_id=bucket)
    stories: dict[str, dict[str, Any]] = {}
    counts = list(rows.values_list("article").annotate(Sum("views"), Sum("clicks")))
    counts.sort(key=lambda row: -(edition.card(row[0]).story.published or 0))
    for article, views, clicks in counts:
        if views and article not in edition.withdrawn:
            card = edition.card(article)
            first = {"story": card.story.id, "article": article, "title": card.title or article}
            total = stories.setdefault(card.story.id, {**first, "views": 0, "clicks": 0})
            total["views"] += views
            total["clicks"] += clicks
    # Stories that have left the pool follow the others, in case a caller still offers them.
    return sorted(
        stories.values(), key=lambda s: (s["story"] not in eligible, -s["clicks"] / s["views"])
    )[:RANKED]


def recompute(edition: SiteConfig, now: datetime) -> None:
    for slot in edition.slots.values():
        pool = Pool(edition, slot, last_offered(slot.id, now.timestamp()), now.timestamp())
        eligible = {card.story.id for card in pool.cards}
        for bucket in {0, *(bucket.learns_from or 0 for bucket in slot.range_buckets)}:
            GreedyTopic.objects.update_or_create(
                slot_id=slot.id,
                bucket_id=bucket,
                defaults={
                    "computed_at": now,
                    "ranking": _ranking(edition, slot, bucket, eligible, now),
                },
            )
