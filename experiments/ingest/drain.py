"""Moving the node's spool into the database, exactly once."""

import fcntl
import logging
import socket
import time
import zlib
from pathlib import Path

from django.db import DatabaseError, DataError, IntegrityError, InterfaceError

from experiments.core import spool
from experiments.core.bulk import exclusive, upsert
from experiments.core.spool_entries import CounterEntry, Entry, from_row
from experiments.ingest import batches
from experiments.ingest.client_guard import ClientGuard
from experiments.models import Heartbeat, SpoolCursor

BATCH_BYTES = 2 * 1024 * 1024
BATCH_SECONDS = 0.4  # on a slow machine batches shrink to this, since each holds a lock
HEARTBEAT_SECONDS = 5

log = logging.getLogger(__name__)


def node_name() -> str:
    return f"{socket.gethostname()[:100]}:{zlib.crc32(bytes(spool.directory())):08x}"


def _is_closed(path: Path) -> bool:
    with path.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def _read(path: Path, offset: int, budget: int) -> bytes:
    """Whole records from `offset`. A torn tail is taken only once its writer has gone."""
    closed = _is_closed(path)
    with path.open("rb") as file:
        file.seek(offset)
        data = file.read(budget) + file.readline()
    return data if closed else data[: data.rfind(b"\n") + 1]


def _is_outage(error: Exception) -> bool:
    bad_data = isinstance(error, DataError | IntegrityError)
    return isinstance(error, DatabaseError | InterfaceError) and not bad_data


class Drain:
    def __init__(self) -> None:
        self._guard = ClientGuard()
        self.offsets: dict[str, int] = {}  # only a hint of where there is work
        self._last_heartbeat = 0.0
        self._batch_bytes = BATCH_BYTES // 8

    def step(self) -> bool:
        """Store one batch. Says whether more is waiting."""
        sizes = {p: p.stat().st_size for p in sorted(spool.directory().glob(f"*{spool.SUFFIX}"))}
        waiting = [path for path, size in sizes.items() if size > self.offsets.get(path.name, 0)]
        full = self._store(waiting) if waiting else False
        for path, size in sizes.items():
            offset = self.offsets.get(path.name, 0)
            if size <= offset and _is_closed(path) and path.stat().st_size <= offset:
                path.unlink()
                self.offsets.pop(path.name, None)
                SpoolCursor.objects.filter(name=path.name).delete()
        # A node that must refuse events falls silent, so that the dashboard says so.
        if time.monotonic() > self._last_heartbeat + HEARTBEAT_SECONDS and spool.has_room():
            left = filter(Path.exists, waiting)
            backlog = sum(max(sizes[p] - self.offsets.get(p.name, 0), 0) for p in left)
            row = (f"drain:{node_name()}", time.time(), backlog)
            upsert(Heartbeat, ["name"], [row], put=["time", "backlog"])
            self._last_heartbeat = time.monotonic()
        return full

    def finish(self) -> None:
        while self.step():
            pass

    def _store(self, paths: list[Path]) -> bool:
        budget = self._batch_bytes
        lines: list[bytes] = []
        paths = paths[:500]
        with exclusive():
            started = time.monotonic()
            # Use the stored offsets: a commit may have succeeded although its reply was lost.
            stored = SpoolCursor.objects.filter(name__in=[path.name for path in paths])
            offsets = dict(stored.values_list("name", "offset"))
            for path in paths:
                if budget > 0:
                    data = _read(path, offsets.get(path.name, 0), budget)
                    offsets[path.name] = offsets.get(path.name, 0) + len(data)
                    budget -= len(data)
                    lines += filter(None, data.split(b"\n"))
            self._store_lines(lines)
            upsert(SpoolCursor, ["name"], offsets.items(), put=["offset"])
        self.offsets |= offsets
        if budget <= 0:
            fitting = int(self._batch_bytes * BATCH_SECONDS / (time.monotonic() - started))
            self._batch_bytes = min(max(fitting, BATCH_BYTES // 64), BATCH_BYTES)
        return budget <= 0 or len(paths) == 500

    def _store_lines(self, lines: list[bytes]) -> None:
        now = int(time.time())
        damaged = CounterEntry(0, now, "damaged", "", 1)
        try:
            entries: list[Entry] = []
            for line in lines:
                entries += map(from_row, rows) if (rows := spool.decode(line)) else [damaged]
            batches.store(entries, self._guard, now)
        except Exception as error:
            if _is_outage(error):
                raise
            if len(lines) > 1:  # close in on the record at fault, and store the rest
                self._store_lines(lines[: len(lines) // 2])
                self._store_lines(lines[len(lines) // 2 :])
                return
            log.exception("A spool record could not be stored; it is kept in set-aside.txt")
            with (spool.directory() / "set-aside.txt").open("ab") as file:
                file.write(lines[0] + b"\n")
            batches.store([damaged], self._guard, now)
