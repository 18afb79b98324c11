"""One reader's traces in the history, the attributes and the tables: export, erasure, expiry."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import numpy as np
from django.db import transaction

from experiments.engine.segmentation.table import shard_of
from experiments.models import ReaderAttributes, Reading, SegmentVersion
from experiments.segments.lookup import stored_shard
from experiments.segments.publishing import remove_member
from newsroom.models import Site

HISTORY_DAYS = 92  # the three months of the click-history clusters
ATTRIBUTE_DAYS = 400


def reader_ranges(parts: int = 256) -> Iterator[tuple[int, int]]:
    """Inclusive ranges of hashes: a way through a large table in short queries on its key."""
    width = 2**64 // parts
    return ((low, low + width - 1) for low in range(-(2**63), 2**63, width))


def export_reader(site: Site, reader: int) -> dict[str, Any]:
    reads = Reading.objects.filter(site_id=site.pk, reader=reader).order_by("time")
    attributes = ReaderAttributes.objects.filter(site_id=site.pk, reader=reader).first()
    versions = SegmentVersion.objects.filter(segmentation__site=site).exclude(published_at=None)
    segments = {
        key: int(stored_shard(pk, shard_of(reader)).segments_of(np.array([reader]))[0])
        for pk, key in versions.values_list("pk", "segmentation__key")
    }
    return {
        "history": [
            {"article": article, "time": datetime.fromtimestamp(when, UTC).isoformat()}
            for article, when in reads.values_list("article", "time")
        ],
        "attributes": attributes.values if attributes else {},
        "segments": {key: segment for key, segment in segments.items() if segment},
    }


def erase_reader(site: Site, reader: int) -> None:
    with transaction.atomic():
        site.touch()
        Reading.objects.filter(site_id=site.pk, reader=reader).delete()
        ReaderAttributes.objects.filter(site_id=site.pk, reader=reader).delete()
        for version in SegmentVersion.objects.filter(segmentation__site=site).defer("report"):
            if version.published_at:
                remove_member(version, reader)
            else:
                version.erased.append(reader)
                SegmentVersion.objects.filter(pk=version.pk).update(erased=version.erased)


def expire_readers(site: Site) -> None:
    for model, days in ((Reading, HISTORY_DAYS), (ReaderAttributes, ATTRIBUTE_DAYS)):
        old = model.objects.filter(site_id=site.pk, time__lt=int(time.time()) - days * 86_400)
        for span in reader_ranges():
            old.filter(reader__range=span).delete()
