"""Each node's copies of the published tables."""

import logging
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from django.conf import settings
from django.db import connection

from experiments.engine.segmentation.segment_table import Members, SegmentTable, write_table
from experiments.models import SegmentShard, SegmentVersion

logger = logging.getLogger(__name__)

INLINE_READERS = 500_000  # a larger table is copied in a thread, so as not to delay a pin
GRACE_SECONDS = 30  # for workers that have yet to load a file's successor

_copying: dict[Path, threading.Thread] = {}


class Superseded(Exception):
    """The version changed while it was being copied."""


def stored_shard(version_id: int, number: int) -> Members:
    shards = SegmentShard.objects.filter(version_id=version_id, number=number)
    return Members.unpack(shards.values_list("members", flat=True).first() or b"")


def _shards(version_id: int, stamp: str) -> Iterator[Members]:
    shards = SegmentShard.objects.filter(version_id=version_id).order_by("number")
    for number in list(shards.values_list("number", flat=True)):
        yield stored_shard(version_id, number)
    if not SegmentVersion.objects.filter(pk=version_id, stamp=stamp).exists():
        raise Superseded


def _copy(path: Path, version_id: int, stamp: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_table(path, _shards(version_id, stamp))
    except Superseded:
        pass
    except OSError:
        logger.exception("Cannot copy a segment table to this node")


def _copy_in_background(path: Path, version_id: int, stamp: str) -> None:
    try:
        _copy(path, version_id, stamp)
    finally:
        connection.close()
        del _copying[path]


def node_tables(site: int, wait: bool = False) -> dict[str, SegmentTable]:
    """The site's tables by key, in one query if nothing changed.

    While a large table is on its way the one before it serves, unless the caller can `wait`.
    """
    folder = settings.DATA_DIR / "segments" / str(site)
    versions = SegmentVersion.objects.filter(segmentation__site_id=site).exclude(published_at=None)
    tables = {}
    for pk, stamp, readers, owner, key in versions.values_list(
        "pk", "stamp", "readers", "segmentation_id", "segmentation__key"
    ):
        path = folder / f"{owner}-{stamp}.table"
        if not path.exists():
            if wait or readers <= INLINE_READERS:
                _copy(path, pk, stamp)
            elif path not in _copying:
                thread = threading.Thread(
                    target=_copy_in_background, args=(path, pk, stamp), daemon=True
                )
                _copying[path] = thread
                thread.start()
        ages = _modified_times(folder, f"{owner}-*.table")
        if ages:
            newest = path if path in ages else max(ages, key=ages.__getitem__)
            tables[key] = SegmentTable(str(newest))
            replaced_at = ages.pop(newest)
            if time.time() > replaced_at + GRACE_SECONDS:
                for old in ages:
                    old.unlink(missing_ok=True)
    owners = {Path(table.path).name.partition("-")[0] for table in tables.values()}
    for file, written in _modified_times(folder, "*.table").items():
        if file.name.partition("-")[0] not in owners and time.time() > written + GRACE_SECONDS:
            file.unlink(missing_ok=True)
    return tables


def _modified_times(folder: Path, pattern: str) -> dict[Path, float]:
    try:
        return {path: path.stat().st_mtime for path in folder.glob(pattern)}
    except FileNotFoundError:  # another process on this node is tidying up
        return {}
