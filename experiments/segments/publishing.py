"""From a run's clusters to the version that serves, atomically."""

import secrets
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import numpy as np
from django.conf import settings
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from experiments.engine.segmentation.segment_table import Members, ShardSorter, shard_of
from experiments.engine.segmentation.stored_types import SegmentFields, VersionReport
from experiments.engine.segmentation.training_config import TooLittleData
from experiments.models import Segment, Segmentation, SegmentVersion
from experiments.segments.lookup import stored_shard

ABANDONED = timedelta(hours=24)


@contextmanager
def draft_version(segmentation: Segmentation) -> Iterator[SegmentVersion]:
    """Open it before reading any reader, so that those erased during the run are recorded on it."""
    now, row = timezone.now(), Segmentation.objects.filter(pk=segmentation.pk)
    drafts = segmentation.versions.filter(published_at=None)
    drafts.filter(started_at__lt=now - ABANDONED).delete()
    row.update(tried_at=now)
    draft = SegmentVersion.objects.create(segmentation=segmentation, stamp=secrets.token_hex(8))
    try:
        yield draft
    except TooLittleData as error:
        row.update(problem=str(error))
        raise
    except Exception as error:
        row.update(problem=f"Training failed ({type(error).__name__}); the server's log has more.")
        raise
    finally:
        drafts.filter(pk=draft.pk).delete()


def remove_member(version: SegmentVersion, reader: int) -> None:
    """The caller holds the site's lock."""
    members = stored_shard(version.pk, shard_of(reader))
    if segment := int(members.segments_of(np.array([reader]))[0]):
        rest = members.take(members.readers != reader).pack()
        version.shards.filter(number=shard_of(reader)).update(members=rest)
        SegmentVersion.objects.filter(pk=version.pk).update(
            stamp=secrets.token_hex(8), readers=F("readers") - 1
        )
        groups = Segment.objects.filter(segmentation_id=version.segmentation_id, number=segment)
        groups.update(readers=F("readers") - 1)


def publish(
    draft: SegmentVersion,
    members: Iterable[Members],
    clusters: dict[int, SegmentFields],
    report: VersionReport,
) -> None:
    with tempfile.TemporaryDirectory(prefix="segments-", dir=settings.DATA_DIR) as folder:
        shards = ShardSorter(Path(folder), members)
        while not _try_to_publish(draft, shards, clusters, report):
            draft.shards.all().delete()  # another run came first: match against its segments


def _try_to_publish(
    draft: SegmentVersion,
    shards: ShardSorter,
    clusters: dict[int, SegmentFields],
    report: VersionReport,
) -> bool:
    from experiments.engine.segmentation.matching import (
        NUMBERS,
        REVIVED_FROM,
        cosine_similarity,
        match_segments,
    )

    segmentation = draft.segmentation
    before = segmentation.published()
    if before and before.started_at > draft.started_at:
        return True  # overtaken by a run with newer data and settings
    moves = np.zeros((NUMBERS, NUMBERS), np.int64)
    for shard, members in shards:
        old = stored_shard(before.pk if before else 0, shard).segments_of(members.readers)
        np.add.at(moves, (members.segments, old), 1)
    sizes = moves.sum(axis=1)
    kept = list(clusters)
    if segmentation.kind != "rules":  # rules keep their order, and a group that is still empty
        kept = sorted((c for c in clusters if sizes[c]), key=lambda c: -sizes[c])
    groups = segmentation.groups
    retired = groups.exclude(retired_at=None).order_by("retired_at")
    earlier = dict(retired.values_list("number", "signature"))
    numbers = match_segments(
        {cluster: clusters[cluster]["signature"] for cluster in kept},
        dict(groups.filter(retired_at=None).values_list("number", "signature")),
        moves,
        earlier,
    )
    renumber = np.zeros(NUMBERS, np.uint8)
    renumber[list(numbers)] = list(numbers.values())
    for shard, (readers, found) in shards:
        draft.shards.create(number=shard, members=Members(readers, renumber[found]).pack())

    with transaction.atomic():
        segmentation.site.touch()
        if segmentation.published() != before:
            return False
        now = timezone.now()
        for cluster, number in numbers.items():
            words = clusters[cluster]["signature"]
            if number in earlier and cosine_similarity(words, earlier[number]) < REVIVED_FROM:
                retired.filter(number=number).delete()  # only its number is used again
        groups.filter(retired_at=None).exclude(number__in=numbers.values()).update(retired_at=now)
        for cluster, number in numbers.items():
            fields = {**clusters[cluster], "readers": int(sizes[cluster]), "retired_at": None}
            groups.update_or_create(number=number, defaults=fields)
        if before:
            before.delete()
        draft.refresh_from_db(fields=["erased"])
        erased, draft.erased = draft.erased, []
        draft.published_at, draft.readers, draft.report = now, int(sizes.sum()), report
        draft.save()
        for reader in erased:
            remove_member(draft, reader)
        Segmentation.objects.filter(pk=segmentation.pk).update(problem="")
    return True
