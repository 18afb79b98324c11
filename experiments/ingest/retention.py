"""Deleting old raw data. Hourly and daily rollups stay."""

from typing import Any

from django.conf import settings
from django.db import connection
from django.db.models import Max, QuerySet, Sum

from experiments.core.bulk import chunks, exclusive, let_others_write, upsert
from experiments.core.count_batch import KEEP_SECONDS
from experiments.core.periods import DAY
from experiments.core.pick_state import MEASURES
from experiments.ingest import partitions
from experiments.ingest.conversion_guard import ACTIVE_SECONDS
from experiments.models import (
    CandidateSet,
    Checkpoint,
    Conversion,
    ConversionName,
    CountBatch,
    HealthCount,
    Heartbeat,
    Pick,
    StoryDay,
    StoryHour,
    StoryMinute,
    StorySegmentDay,
    UnknownId,
)
from experiments.privacy import late_events
from newsroom.models import Article, Site, Slot

HEALTH_COUNT_DAYS = 7
_ROWS_AT_ONCE = 20_000


def _delete_before(rows: QuerySet[Any], cutoff: int, column: str = "time") -> None:
    """In short transactions, so that the drain never waits long for SQLite's one write lock."""
    old = rows.filter(**{f"{column}__lt": cutoff})
    times = old.order_by(column).values_list(column, flat=True)
    while edge := list(times[_ROWS_AT_ONCE : _ROWS_AT_ONCE + 1]):
        rows.filter(**{f"{column}__lte": edge[0]}).delete()
        let_others_write()
    old.delete()


def _expire_unknown_ids(cutoff: int) -> None:
    """Their counts stay in the totals, under the empty id."""
    idle = UnknownId.objects.filter(last_seen__lt=cutoff)
    for site, cms_id in idle.values_list("site_id", "cms_id"):
        with exclusive():
            still_idle, _ = idle.filter(site_id=site, cms_id=cms_id).delete()
            if not still_idle or Article.objects.filter(site_id=site, cms_id=cms_id).exists():
                continue
            slots = Slot.objects.filter(site_id=site).values("pk")
            for model, keys in (
                (StoryHour, ("slot_id", "time", "bucket_id", "position", "pinned")),
                (StorySegmentDay, ("slot_id", "time", "segment")),
                (StoryDay, ("slot_id", "time")),
            ):
                rows = model.objects.filter(slot_id__in=slots, article=cms_id)
                sums = rows.values_list(*keys).annotate(*(Sum(name) for name in MEASURES))
                upsert(model, ("article", *keys), [("", *row) for row in sums], add=MEASURES)
                rows.delete()
            Conversion.objects.filter(slot_id__in=slots, article=cms_id).update(article="")


def _expire_conversions(cutoff: int, now: int) -> None:
    """The credited ones stay, without anything that points to a reader or an order."""
    for site in Site.objects.values_list("pk", flat=True):
        old = Conversion.objects.filter(site_id=site, converted_at__lt=cutoff)
        _delete_before(old.filter(slot_id=0), cutoff, "converted_at")
        # Found first, so that the search through all that stay holds no write lock.
        for chunk in chunks(list(old.exclude(link=0).values_list("pk", flat=True))):
            Conversion.objects.filter(pk__in=chunk).update(reader=0, key=0, link=0, page=0)
    ConversionName.objects.filter(proven=False, last_seen__lt=now - ACTIVE_SECONDS).delete()


def expire(now: int) -> None:
    first_day = now // DAY - settings.RETENTION_DAYS
    cutoff = first_day * DAY
    saved = Checkpoint.objects.aggregate(last=Max("time"))["last"] or 0
    # Count batches wait up to a day for a checkpoint that holds them.
    _delete_before(CountBatch.objects.all(), max(min(saved, now) - KEEP_SECONDS, now - DAY))
    HealthCount.objects.filter(time__lt=now - HEALTH_COUNT_DAYS * DAY).delete()
    Heartbeat.objects.filter(name__startswith="drain:", time__lt=now - DAY).delete()
    CandidateSet.objects.filter(last_used__lt=cutoff - DAY).delete()
    for slot in Slot.objects.values_list("pk", flat=True):
        _delete_before(StoryMinute.objects.filter(slot_id=slot), cutoff)
    _expire_unknown_ids(cutoff)
    _expire_conversions(cutoff, now)
    late_events.expire(now)
    if connection.vendor == "postgresql":
        partitions.drop_before(first_day)
    else:
        _delete_before(Pick.objects.all(), cutoff)
