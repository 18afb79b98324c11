"""The ids that pages have lately shown."""

import orjson

from experiments.models import CandidateSet, UnknownId
from newsroom.models import Site

SECONDS = 15 * 60
LISTS = 200


def offered_ids(site: Site, now: float) -> list[str]:
    lists = CandidateSet.objects.filter(
        slot_id__in=site.slots.values("pk"), last_used__gte=now - SECONDS, offered=True
    )
    recent = lists.order_by("-last_used").values_list("cards", "articles")[:LISTS]
    ids = [cms_id for cards, articles in recent for cms_id in orjson.loads(cards or articles)]
    unknown = UnknownId.objects.filter(site_id=site.pk, last_seen__gte=now - SECONDS)
    return [*ids, *unknown.values_list("cms_id", flat=True)]
