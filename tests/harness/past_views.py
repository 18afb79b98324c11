"""Page views of the past, stored through the drain."""

from itertools import count

from experiments.core.spool_entries import (
    PickEntry,
)
from experiments.ingest import batches
from experiments.ingest.client_guard import ClientGuard
from experiments.models import Phase

_pages = count(1)


def past_views(
    slot, time, shown, views, clicks=0, reason=0, holdout=False, segment=0, device=0, learn=False
):
    """Store page views through the drain. The first `clicks` of them click the lead."""
    phase = Phase.objects.get(slot=slot, ended_at=None)
    bucket = phase.holdout_bucket_id if holdout else phase.ranges[0][0]
    cards = ",".join(f'["{article}",1,{reason}]' for article in shown)
    served = f"[{phase.pk},{bucket},{segment},{segment},{device},0,[{cards}]]"
    seen = 2 ** (len(shown) + 1) - 1
    head = (slot.site_id, 0, 0, int(time))
    entries = [
        PickEntry(*head, next(_pages), slot.pk, 0, served, seen, 2 * (n < clicks))
        for n in range(views)
    ]
    batches.store(entries, ClientGuard(), int(time), learn=learn)
