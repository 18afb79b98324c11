"""Erasing a reader. Their views and clicks stay in the totals, as an anonymous reader's."""

import time

from experiments.core.bulk import exclusive, upsert
from experiments.core.count_batch import BatchBody
from experiments.models import (
    CountBatch,
    Erasure,
    FirstExposure,
    ReaderAttributes,
    ReaderTotals,
    Reading,
    SegmentVersion,
)
from experiments.privacy.export import picks_of
from experiments.segments.publishing import remove_member
from newsroom.actions.base import Actor, changing, record
from newsroom.models import Role, Site


def erase_reader(actor: Actor, site: Site, reader_id: str) -> None:
    reader, now = site.reader_hash(reader_id), int(time.time())
    with changing(actor, site, Role.ADMIN), exclusive():
        upsert(Erasure, ["reader"], [(reader, now)], greatest=["time"])
        picks_of(site, reader).update(reader=0)
        Reading.objects.filter(site_id=site.pk, reader=reader).delete()
        ReaderAttributes.objects.filter(site_id=site.pk, reader=reader).delete()
        # Experiments' results stay as they are: their sums name no reader.
        ReaderTotals.objects.filter(reader=reader, slot_id__in=site.slots.values("pk")).delete()
        FirstExposure.objects.filter(reader=reader, slot_id__in=site.slots.values("pk")).delete()
        _leave_segments(site, reader)
        _leave_count_batches(reader, now)
        record(actor, site, "erase_reader", "Erased a reader")  # and not which one


def _leave_segments(site: Site, reader: int) -> None:
    for version in SegmentVersion.objects.filter(segmentation__site=site).defer("report"):
        if version.published_at:
            remove_member(version, reader)
        else:
            SegmentVersion.objects.filter(pk=version.pk).update(erased=[*version.erased, reader])


def _leave_count_batches(reader: int, now: int) -> None:
    """Also have every node clear the reader's history."""
    for batch in CountBatch.objects.filter(body__contains=str(reader)).iterator():
        body = BatchBody.parse(batch.body)
        body = body._replace(reader_views=[v for v in body.reader_views if v.reader != reader])
        CountBatch.objects.filter(pk=batch.pk).update(body=body.dump())
    CountBatch.objects.create(time=now, body=BatchBody(erased_reader=reader).dump())
