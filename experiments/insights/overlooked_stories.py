"""Strong stories that got little exposure."""

import time
from collections import defaultdict
from typing import Any

import numpy as np
from django.db.models import Sum

from experiments.engine.insights.overlooked import overlooked
from experiments.models import StoryHour
from experiments.segments.reports import titled
from newsroom.models import Site, Slot

LIMIT = 10


def overlooked_stories(site: Site, hours: int = 48) -> list[dict[str, Any]]:
    slots = list(Slot.objects.filter(site=site).values_list("pk", flat=True))
    counts = StoryHour.objects.filter(slot_id__in=slots, time__gte=time.time() - hours * 3600)
    rows = list(
        counts.values_list("article", "slot_id", "position").annotate(Sum("views"), Sum("clicks"))
    )
    places: dict[tuple[int, int], list[int]] = defaultdict(lambda: [0, 0])
    for _, slot, position, views, clicks in rows:
        places[slot, position][0] += views
        places[slot, position][1] += clicks
    stories: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(3))
    for article, slot, position, views, clicks in rows:
        if article and views:
            all_views, all_clicks = places[slot, position]
            stories[article] += views, clicks, views * all_clicks / all_views
    ids, table = list(stories), np.reshape(list(stories.values()), (-1, 3))
    found = [
        {
            "id": ids[row],
            "views": int(table[row, 0]),
            "clicks": int(table[row, 1]),
            "times": round(times, 2),
            "typical_views": round(typical),
        }
        for row, times, typical in overlooked(*table.T)
    ]
    return titled(site, [found])[0][:LIMIT]
