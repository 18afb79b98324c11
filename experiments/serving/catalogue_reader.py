"""Reading a node's copy of a site's articles: an SQLite file that the snapshot builder keeps.

Workers share it through the page cache, and in WAL mode they never wait for the builder. While the
file is lost or damaged the database answers, until the builder has made another.
"""

import heapq
import logging
import math
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import orjson
from django.db import DatabaseError, InterfaceError, connection

from experiments.serving import snapshot_files
from experiments.serving.catalogue import LATEST, Candidate, DatabaseCatalogue, Row, candidate_of
from experiments.serving.recent import Recent
from newsroom.slot_filters import Condition

SLOW_WALK = 0.003  # CPU seconds
_PAGE = 100
_REMEMBERED = 1000  # articles of one walk
_BODY = "(SELECT body FROM article WHERE pk = found.pk)"
# What a walk found, what has changed since, and what has been published since.
_SUSPECTS = """SELECT value FROM json_each(?) UNION ALL SELECT pk FROM article WHERE serial > ?
    UNION ALL SELECT pk FROM article WHERE NOT absent AND published > ? AND published <= ?"""

T = TypeVar("T")
Place = tuple[float, float]  # an article's time and key

log = logging.getLogger(__name__)


class _Walk(NamedTuple):
    """All that passed a slot's filters from `now` back to `edge`, when the file was at `serial`."""

    serial: int
    now: float
    edge: Place
    keys: list[float]


# Filters that few articles pass would otherwise have the whole archive read after every change.
_walks = Recent[tuple[int, str], _Walk](128)


def path_of(site: int) -> Path:
    return snapshot_files.path(f"catalogue-{site}").absolute()


def is_damage(error: Exception) -> bool:
    """As against a lack of room, memory or file handles."""
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)


def _has_any(labels: Iterable[int]) -> str:
    # The plus has SQLite read the article's few labels, not seek each of the slot's many.
    listed = ",".join(map(str, labels))
    return f"EXISTS (SELECT 1 FROM label WHERE pk = found.pk AND +name IN ({listed}))"


class _Unreadable(Exception):
    pass


class CatalogueFile(DatabaseCatalogue):
    def __init__(self, site: int) -> None:
        super().__init__(site)
        self._lock = threading.Lock()
        self._inode = snapshot_files.inode(path_of(site))
        self._file: sqlite3.Connection | None = None
        self._edition = self._serial = 0
        try:
            if self._inode:
                address = f"{path_of(site).as_uri()}?mode=ro"
                self._file = file = sqlite3.connect(address, uri=True, check_same_thread=False)
                file.execute("PRAGMA cache_size = 64")  # pages
                state = file.execute("SELECT edition, serial FROM copied").fetchall()
                ((self._edition, self._serial),) = state
        except (sqlite3.Error, ValueError) as error:
            self._give_up(error)

    def __reduce__(self) -> tuple[Any, ...]:
        return CatalogueFile, (self.site,)

    def _give_up(self, error: Exception) -> None:
        """Deleting a damaged file has the builder make another."""
        log.error("This node's copy of site %s's articles cannot be read: %s", self.site, error)
        if is_damage(error) and snapshot_files.inode(path_of(self.site)) == self._inode:
            path_of(self.site).unlink(missing_ok=True)
        self._file = None

    def _select(self, clauses: str, *values: object, column: str = "body") -> list[Any]:
        # As one value, because each row fetched lets go of the GIL.
        query = f"SELECT group_concat(one) FROM (SELECT {column} AS one FROM {clauses})"
        with self._lock:
            try:
                if self._file:
                    ((bodies,),) = self._file.execute(query, values).fetchall()
                    return orjson.loads(f"[{bodies}]") if bodies else []
            except (sqlite3.Error, orjson.JSONDecodeError) as error:
                self._give_up(error)
        raise _Unreadable

    @staticmethod
    def _instead(ask: Callable[[], T]) -> T:
        try:
            return ask()
        except (DatabaseError, InterfaceError):
            if not connection.in_atomic_block:
                connection.close()  # after a pick, nothing else would
            raise

    def _rows(self, ids: list[str]) -> Iterable[Row]:
        try:
            listed = orjson.dumps(ids).decode()
            return self._select("article WHERE id IN (SELECT value FROM json_each(?))", listed)
        except _Unreadable:
            return self._instead(lambda: [*DatabaseCatalogue._rows(self, ids)])

    def _rows_at(self, url_digest: int) -> Iterable[Row]:
        try:
            return self._select("article WHERE url_digest = ?", url_digest)
        except _Unreadable:
            return self._instead(lambda: [*DatabaseCatalogue._rows_at(self, url_digest)])

    def _read_details(self, cms_id: str) -> dict[str, Any]:
        try:
            found = self._select("article WHERE NOT absent AND id = ?", cms_id, column="details")
        except _Unreadable:
            return self._instead(lambda: DatabaseCatalogue._read_details(self, cms_id))
        return found[0] if found else {}

    def next_release(self, now: float) -> float | None:
        first = "article WHERE NOT absent AND published > ? ORDER BY published LIMIT 1"
        try:
            rows = self._select(first, now)
        except _Unreadable:
            return self._instead(lambda: DatabaseCatalogue.next_release(self, now))
        return rows[0][0] if rows else None

    def latest(
        self, conditions: Sequence[Condition], now: float, since: float = -math.inf
    ) -> Iterator[Candidate]:
        given = 0
        try:
            for row in islice(self._latest_rows(conditions, now, since), LATEST):
                yield candidate_of(row)
                given += 1
        except _Unreadable:
            rest = islice(super().latest(conditions, now, since), given, None)
            while candidate := self._instead(lambda: next(rest, None)):
                yield candidate

    def _latest_rows(
        self, conditions: Sequence[Condition], now: float, since: float
    ) -> Iterator[Row]:
        """It walks the articles that meet the rarest requirement, and tests the others on them."""
        required = [condition for condition in conditions if not condition.excludes]
        if len(required) > 1:
            required.sort(key=self._frequency)
        tests = "".join(f" AND {_has_any(condition.names)}" for condition in required[1:])
        if barred := [name for c in conditions if c.excludes for name in c.names]:
            tests += f" AND NOT {_has_any(barred)}"
        sources = ["article AS found WHERE NOT absent"]
        if required:
            sources = [f"label AS found WHERE name = {name}" for name in required[0].names]
        page = _PAGE // len(sources) + 1
        each = [self._newest(source + tests, now, since, page) for source in sources]
        return (row for row, _ in groupby(heapq.merge(*each, reverse=True)))

    def _frequency(self, condition: Condition) -> int:
        listed = ",".join(map(str, condition.names))
        some = f"(SELECT 1 FROM label WHERE name IN ({listed}) LIMIT {LATEST})"
        return int(self._select(some, column="count(*)")[0])

    def _newest(self, source: str, now: float, since: float, page: int) -> Iterator[Row]:
        def select(clauses: str, *values: object) -> list[Any]:
            return sorted(self._select(f"{source} {clauses}", *values, column=_BODY), reverse=True)

        edge: Place = (now, math.inf)
        rows, found, end = [], list[Place](), (since, -math.inf)
        if walk := _walks[self._edition, source]:
            edge = min(edge, walk.edge)
            rows = select(
                f"AND pk IN ({_SUSPECTS}) AND +published <= ? AND (+published, pk) >= (?, ?)",
                *(orjson.dumps(walk.keys).decode(), walk.serial, walk.now, now, now, *edge),
            )
        slow = bool(walk)
        while True:
            found += [(row[0], row[1]) for row in rows]
            if slow:
                kept = found[:_REMEMBERED]
                last = edge if len(kept) == len(found) else kept[-1]
                walk = _Walk(self._serial, now, last, [key for _, key in kept])
                _walks.put((self._edition, source), walk)
            yield from (row for row in rows if row[0] >= since)
            if edge <= end:
                return
            started = time.thread_time()
            rows = select(
                "AND published >= ? AND (published, pk) < (?, ?) "
                "ORDER BY published DESC, pk DESC LIMIT ?",
                *(since, *edge, page),
            )
            slow |= time.thread_time() - started >= SLOW_WALK
            edge = (rows[-1][0], rows[-1][1]) if len(rows) == page else end
            page = min(2 * page, _PAGE)
