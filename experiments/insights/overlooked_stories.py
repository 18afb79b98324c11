"""Strong stories that got little exposure."""

import time
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
from django.db.models import Sum

from experiments.engine.insights.overlooked import overlooked
from experiments.engine.policies.base import Floats
from experiments.models import StoryHour
from experiments.segments.reports import LinkedArticle, article_links
from newsroom.models import Site, Slot

LIMIT = 10


@dataclass(frozen=True)
class OverlookedStory(LinkedArticle):
    views: int
    clicks: int
    typical_views: int


def overlooked_stories(site: Site, hours: int = 48) -> list[OverlookedStory]:
    slots = list(Slot.objects.filter(site=site).values_list("pk", flat=True))
    counts = StoryHour.unmuted().filter(slot_id__in=slots, time__gte=time.time() - hours * 3600)
    rows = list(
        counts.values_list("article", "slot_id", "position").annotate(Sum("views"), Sum("clicks"))
    )
    all_views, all_clicks = Counter[tuple[int, int]](), Counter[tuple[int, int]]()
    for _, slot, position, views, clicks in rows:
        all_views[slot, position] += views
        all_clicks[slot, position] += clicks
    stories: dict[str, Floats] = defaultdict(lambda: np.zeros(3))
    for article, slot, position, views, clicks in rows:
        if article and views:
            expected = views * all_clicks[slot, position] / all_views[slot, position]
            stories[article] += views, clicks, expected
    ids, (seen, clicked, usual) = list(stories), np.reshape(list(stories.values()), (-1, 3)).T
    found = {ids[story.row]: story for story in overlooked(seen, clicked, usual)}
    links = article_links(site, found)
    return [
        OverlookedStory(
            id, *links[id], round(times, 2), int(seen[row]), int(clicked[row]), round(typical)
        )
        for id, (row, times, typical) in found.items()
        if id in links
    ][:LIMIT]
