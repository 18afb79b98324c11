"""Letting raw data go. Hourly and daily rollups stay."""

from django.conf import settings
from django.db import connection
from django.db.models import Max, Min, QuerySet, Sum

from experiments.events import partitions
from experiments.events.bulk import exclusive, upsert
from experiments.events.lessons import KEEP_SECONDS
from experiments.events.partitions import DAY
from experiments.events.state import MEASURES
from experiments.models import (
    CandidateSet,
    Checkpoint,
    Heartbeat,
    Lesson,
    Pick,
    StoryHour,
    StoryMinute,
    StorySegmentDay,
    Tally,
    UnknownId,
)
from newsroom.models import Article, Slot

TALLY_DAYS = 7


def _delete_before(rows: QuerySet, cutoff: int) -> None:
    """An hour at a time, so that the drain never waits long for SQLite's one write lock."""
    while (first := rows.filter(time__lt=cutoff).aggregate(first=Min("time"))["first"]) is not None:
        rows.filter(time__lt=min(first + 3600, cutoff)).delete()


def _expire_unknown_ids(cutoff: int) -> None:
    """Their counts stay in the totals, under the empty id."""
    idle = UnknownId.objects.filter(last_seen__lt=cutoff)
    for site, cms_id in idle.values_list("site_id", "cms_id"):
        with exclusive():
            idle.filter(site_id=site, cms_id=cms_id).delete()
            if Article.objects.filter(site_id=site, cms_id=cms_id).exists():
                continue
            slots = Slot.objects.filter(site_id=site).values("pk")
            for model, keys in (
                (StoryHour, ("slot_id", "time", "bucket_id", "position", "pinned")),
                (StorySegmentDay, ("slot_id", "time", "segment")),
            ):
                rows = model.objects.filter(slot_id__in=slots, article=cms_id)
                sums = rows.values_list(*keys).annotate(*map(Sum, MEASURES))
                upsert(model, ("article", *keys), [("", *row) for row in sums], add=MEASURES)
                rows.delete()


def expire(now: int) -> None:
    first_day = now // DAY - settings.RETENTION_DAYS
    cutoff = first_day * DAY
    saved = Checkpoint.objects.aggregate(last=Max("time"))["last"] or 0
    # Lessons wait up to a day for a checkpoint that holds them.
    _delete_before(Lesson.objects.all(), max(min(saved, now) - KEEP_SECONDS, now - DAY))
    Tally.objects.filter(time__lt=now - TALLY_DAYS * DAY).delete()
    Heartbeat.objects.filter(name__startswith="drain:", time__lt=now - DAY).delete()
    CandidateSet.objects.filter(last_used__lt=cutoff - DAY).delete()
    for slot in Slot.objects.values_list("pk", flat=True):
        _delete_before(StoryMinute.objects.filter(slot_id=slot), cutoff)
    _expire_unknown_ids(cutoff)
    if connection.vendor == "postgresql":
        partitions.drop_before(first_day)
    else:
        _delete_before(Pick.objects.all(), cutoff)
