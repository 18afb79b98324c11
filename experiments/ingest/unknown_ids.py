"""Admitting ids that the catalogue lacks, up to a cap."""

from collections import defaultdict

from experiments.core.bulk import chunks, upsert
from experiments.ingest.client_guard import ClientGuard
from experiments.models import UnknownId
from newsroom import limits
from newsroom.models import Article

ACTIVE_SECONDS = 2 * 86400


def refused_ids(
    viewed: dict[tuple[int, str], int], guard: ClientGuard, now: int
) -> set[tuple[int, str]]:
    """Of (site, article) pairs, each with a client that viewed it, those past the cap."""
    by_site = defaultdict(list)
    for site, article in viewed:
        by_site[site].append(article)
    refused = set()
    for site, articles in by_site.items():
        for chunk in chunks(articles):
            known = Article.objects.filter(site_id=site, cms_id__in=chunk)
            if not (unknown := set(chunk).difference(known.values_list("cms_id", flat=True))):
                continue
            active = UnknownId.objects.filter(site_id=site, last_seen__gte=now - ACTIVE_SECONDS)
            admitted = set(active.filter(cms_id__in=unknown).values_list("cms_id", flat=True))
            if new := unknown - admitted:
                room = limits.UNKNOWN_IDS - active.count()
                for article in sorted(new):
                    client = viewed[site, article]
                    if room > 0 and (not client or guard.admits_new_id(client)):
                        room -= 1
                        admitted.add(article)
                    else:
                        refused.add((site, article))
            rows = [(site, article, now) for article in admitted]
            upsert(UnknownId, ["site_id", "cms_id"], rows, greatest=["last_seen"])
    return refused
