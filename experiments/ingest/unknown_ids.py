"""Admitting ids that the catalogue lacks, up to a cap for the site and for each client."""

from collections import defaultdict

from experiments.core.bulk import chunks, upsert
from experiments.core.pick_state import PickDelta
from experiments.ingest.client_guard import ClientGuard
from experiments.models import UnknownId
from newsroom import limits
from newsroom.models import Article

ACTIVE_SECONDS = 2 * 86400


def _refused(site: int, viewers: dict[str, set[int]], guard: ClientGuard, now: int) -> set[str]:
    """`viewers` has, for each viewed id, the clients whose views were not muted."""
    refused = set()
    active = UnknownId.objects.filter(site_id=site, last_seen__gte=now - ACTIVE_SECONDS)
    for chunk in chunks(viewers):
        known = Article.objects.filter(site_id=site, cms_id__in=chunk)
        if not (unknown := set(chunk).difference(known.values_list("cms_id", flat=True))):
            continue
        admitted = set(active.filter(cms_id__in=unknown).values_list("cms_id", flat=True))
        room = limits.UNKNOWN_IDS - active.count() if unknown - admitted else 0
        rows = []
        for article in sorted(unknown):
            new = article not in admitted
            # Keeping an id active takes allowance too, or a client could gather more each day.
            if (room > 0 or not new) and any(
                guard.admits_unknown_id(client, article) for client in viewers[article]
            ):
                room -= new
                rows.append((site, article, now))
            elif new:
                refused.add(article)
        upsert(UnknownId, ["site_id", "cms_id"], rows, greatest=["last_seen"])
    return refused


def hide_unknown_ids(picks: list[PickDelta], guard: ClientGuard, now: int) -> list[int]:
    """Move the counts of ids that are not admitted to the empty id.

    Returns the site of each view that would otherwise have been learned from.
    """
    viewers: dict[int, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    for pick in picks:
        for delta in pick.positions:
            clients = viewers[pick.site][delta.article]
            if not delta.muted:
                clients.add(pick.client)
    refused = {site: _refused(site, ids, guard, now) for site, ids in viewers.items()}
    lost = []
    for pick in picks:
        for index, delta in enumerate(pick.positions) if refused.get(pick.site) else ():
            if delta.article in refused[pick.site]:
                pick.positions[index] = delta._replace(article="", muted=True)
                if delta.added.views and not delta.muted:
                    lost.append(pick.site)
    return lost
