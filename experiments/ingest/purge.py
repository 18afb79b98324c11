"""Deleting the history of removed slots and sites, a little at a time.

These tables have no foreign keys, or too many rows for one transaction. The drain drops what
still arrives for them, and ids are never used twice.
"""

import time
from typing import Any

from django.db.models import Q, QuerySet

from experiments.core.bulk import chunks, exclusive, let_others_write, upsert
from experiments.core.count_batch import BatchBody
from experiments.core.served import tests_slot
from experiments.models import (
    BucketConversions,
    CandidateSet,
    Conversion,
    CountBatch,
    Erasure,
    FirstExposure,
    HealthCount,
    Pick,
    ReaderAttributes,
    ReaderTotals,
    Reading,
    RemovedSlot,
    UnknownId,
)
from experiments.models.rollups import Counts
from experiments.privacy.late_events import tombstone
from newsroom.models import Site

ROWS_AT_ONCE = 10_000


def _delete(rows: QuerySet[Any], along: str, only: Q | None = None, cost: int = 1) -> None:
    """Walk an indexed column, so that no statement reads or deletes many rows."""
    doomed, step, rest = only or Q(), max(ROWS_AT_ONCE // cost, 1), rows
    while edge := list(rest.order_by(along).values_list(along, flat=True)[step : step + 1]):
        if (part := rest.filter(doomed, **{f"{along}__lte": edge[0]})).exists():
            part.delete()
            let_others_write()
        rest = rows.filter(**{f"{along}__gt": edge[0]})
    rest.filter(doomed).delete()


def _purge_slots(slots: list[int]) -> None:
    removed = Q(slot_id__in=slots)
    _delete(ReaderTotals.objects.all(), "reader", removed)
    _delete(FirstExposure.objects.all(), "reader", removed)
    _delete(Pick.objects.all(), "time", removed)
    for slot in slots:
        _delete(CandidateSet.objects.filter(slot_id=slot), "digest")
        _delete(Conversion.objects.filter(slot_id=slot), "time")
        _delete(BucketConversions.objects.filter(slot_id=slot), "time")
        for model in Counts.__subclasses__():
            _delete(model._default_manager.filter(slot_id=slot), "time")
    RemovedSlot.objects.filter(pk__in=slots).delete()


def _leave_count_batches(site: Site) -> None:
    naming = []
    for pk, text in CountBatch.objects.values_list("pk", "body").iterator(100):
        body = BatchBody.parse(text)
        if site.pk in {view.site for view in body.reader_views} | {v.site for v in body.visits}:
            naming.append(pk)
    for chunk in chunks(naming, 100):
        with exclusive():  # an erasure rewrites them too
            for batch in CountBatch.objects.filter(pk__in=chunk):
                body = BatchBody.parse(batch.body)
                views = [view for view in body.reader_views if view.site != site.pk]
                visits = [visit for visit in body.visits if visit.site != site.pk]
                batch.body = body._replace(reader_views=views, visits=visits).dump()
                batch.save(update_fields=["body"])
        if len(naming) > len(chunk):
            let_others_write()


def _purge_site(site: Site) -> None:
    _purge_slots([tests_slot(site.pk)])
    _delete(Reading.objects.filter(site_id=site.pk), "reader")
    _delete(ReaderAttributes.objects.filter(site_id=site.pk), "reader")
    _delete(Conversion.objects.filter(site_id=site.pk), "converted_at")
    _delete(HealthCount.objects.filter(site_id=site.pk), "time")
    _delete(UnknownId.objects.filter(site_id=site.pk), "cms_id")
    _leave_count_batches(site)
    _delete(site.articles.only("pk"), "pk", cost=10)
    _delete(site.topics.all(), "name", cost=10)
    _delete(site.audit.all(), "time")
    site.delete()
    # As after any erasure, `scrub` then clears what SQLite's files still hold.
    upsert(Erasure, ["reader"], [(tombstone(0), int(time.time()))], greatest=["time"])


def purge() -> None:
    """It carries on where an interrupted run stopped."""
    sites = list(Site._base_manager.filter(removed=True))  # first: their slots are listed by then
    if slots := list(RemovedSlot.objects.values_list("pk", flat=True)):
        _purge_slots(slots)
    for site in sites:
        _purge_site(site)
