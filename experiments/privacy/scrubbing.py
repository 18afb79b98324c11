"""Clearing what SQLite's files still hold of erased readers' rows."""

import shutil
import time
from pathlib import Path

from django.conf import settings
from django.db import connection

from experiments.core.bulk import upsert
from experiments.core.count_batch import BatchBody
from experiments.core.spool import SPARE_BYTES
from experiments.models import CountBatch, Erasure, Heartbeat
from experiments.serving import snapshot_files
from experiments.serving.knowledge import file_of
from experiments.serving.reader_history import ReaderHistoryFile
from experiments.serving.recent_reads import ReadsFile

VACUUM_BYTES = 128 * 2**20  # writers wait for it, a takedown among them
LOG_WAIT_MS = 250  # and for this too
_DONE = "scrub"  # a Heartbeat


def truncate_log() -> bool:
    """Empty the write-ahead log, which holds pages as they were. False if a query is using it."""
    with connection.cursor() as cursor:
        (usual,) = cursor.execute("PRAGMA busy_timeout").fetchone()
        cursor.execute(f"PRAGMA busy_timeout={LOG_WAIT_MS}")
        try:
            # A passive checkpoint does the copying without holding up writers.
            cursor.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
            return not cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        finally:
            cursor.execute(f"PRAGMA busy_timeout={usual}")


def scrub() -> None:
    """Finish the erasures since the last scrub that got through."""
    started = int(time.time())
    done = Heartbeat.objects.filter(name=_DONE).values_list("time", flat=True).first() or 0
    # An erasure takes its time before it commits.
    if connection.vendor != "sqlite" or not Erasure.objects.filter(time__gte=done - 5).exists():
        return
    _clear_notices()
    if not truncate_log():  # a VACUUM would only make the log longer
        return
    # secure_delete misses the copies that page splits have left in pages' unused space.
    size = Path(connection.settings_dict["NAME"]).stat().st_size
    if size <= VACUUM_BYTES and shutil.disk_usage(settings.DATA_DIR).free > 2 * size + SPARE_BYTES:
        with connection.cursor() as cursor:
            cursor.execute("VACUUM")
    if truncate_log():
        upsert(Heartbeat, ["name"], [(_DONE, started, 0)], put=["time", "backlog"])


def _clear_notices() -> None:
    """They name the reader to every node, and with SQLite this is the only one."""
    path = snapshot_files.directory() / snapshot_files.READERS
    for notice in list(CountBatch.objects.filter(body__startswith='{"forget"')):
        reader = BatchBody.parse(notice.body).erased_reader
        if path.exists():
            ReaderHistoryFile(path).erase(reader)
        for reads in path.parent.glob(file_of("reads", "*").name):
            ReadsFile(reads).put(reader, [])
        CountBatch.objects.filter(pk=notice.pk).update(body=BatchBody().dump())
