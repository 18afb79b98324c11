"""A node's copy of a site's articles: an SQLite file that the snapshot builder keeps in step.

Workers share it through the page cache, and in WAL mode they never wait for the builder.
"""

import errno
import heapq
import math
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import orjson
from django.db.models import Count, F, Sum

from experiments.core.bulk import chunks
from experiments.serving import snapshot_files
from experiments.serving.catalogue import (
    LATEST,
    Candidate,
    Catalogue,
    Record,
    Row,
    candidate_of,
    details_of,
    records_of,
    row_of,
)
from newsroom.models import Article, Site
from newsroom.slot_filters import Condition

CHECK_SECONDS = 300
_PAGE = 100
_MODULUS = 1_000_003  # keeps a sum of revisions within 64 bits
_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA journal_size_limit = 8000000;
CREATE TABLE IF NOT EXISTS copied (revision INTEGER);
CREATE TABLE IF NOT EXISTS article (
    pk INTEGER PRIMARY KEY, id TEXT UNIQUE, revision INTEGER, published REAL, url_digest INTEGER,
    absent INTEGER, placeholder INTEGER, body TEXT, details TEXT
);
CREATE INDEX IF NOT EXISTS by_time ON article (published) WHERE NOT absent;
CREATE INDEX IF NOT EXISTS by_url ON article (url_digest);
CREATE INDEX IF NOT EXISTS by_revision ON article (revision);
CREATE INDEX IF NOT EXISTS placeholders ON article (id) WHERE placeholder;
-- Only of articles that are dated and not absent.
CREATE TABLE IF NOT EXISTS label (
    pk INTEGER, name INTEGER, published REAL, PRIMARY KEY (pk, name)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_label ON label (name, published);
"""


def _path(site: int) -> Path:
    return snapshot_files.path(f"catalogue-{site}").absolute()


def _has_any(labels: Iterable[int]) -> str:
    # The plus has SQLite read the article's few labels, not seek each of the slot's many.
    listed = ",".join(map(str, labels))
    return f"EXISTS (SELECT 1 FROM label WHERE pk = found.pk AND +name IN ({listed}))"


class CatalogueFile(Catalogue):
    def __init__(self, site: int) -> None:
        super().__init__(site)
        address = f"{_path(site).as_uri()}?mode=ro"
        self._file = sqlite3.connect(address, uri=True, check_same_thread=False)
        self._file.execute("PRAGMA cache_size = 64")  # pages
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return CatalogueFile, (self.site,)

    def _select(self, clauses: str, *values: object, column: str = "body") -> list[Any]:
        # As one value, because each row fetched lets go of the GIL.
        query = f"SELECT group_concat(one) FROM (SELECT {column} AS one FROM {clauses})"
        with self._lock:
            ((bodies,),) = self._file.execute(query, values).fetchall()
        return orjson.loads(f"[{bodies}]") if bodies else []

    def _rows(self, ids: list[str]) -> Iterable[Row]:
        return self._select(
            "article WHERE id IN (SELECT value FROM json_each(?))", orjson.dumps(ids).decode()
        )

    def _rows_at(self, url_digest: int) -> Iterable[Row]:
        return self._select("article WHERE url_digest = ?", url_digest)

    def _read_details(self, cms_id: str) -> dict[str, Any]:
        found = self._select("article WHERE NOT absent AND id = ?", cms_id, column="details")
        return found[0] if found else {}

    def _newest(
        self, source: str, tests: str, now: float, since: float, page: int
    ) -> Iterator[Row]:
        clauses = (
            f"{source} {tests} AND published >= ? AND (published, pk) < (?, ?) "
            f"ORDER BY published DESC, pk DESC LIMIT ?"
        )
        body = "(SELECT body FROM article WHERE pk = found.pk)"
        before: Sequence[object] = (now, math.inf)
        while True:
            rows = sorted(self._select(clauses, since, *before, page, column=body), reverse=True)
            yield from rows
            if len(rows) < page:
                return
            before, page = rows[-1][:2], min(2 * page, _PAGE)

    def _frequency(self, condition: Condition) -> int:
        listed = ",".join(map(str, condition.names))
        some = f"(SELECT 1 FROM label WHERE name IN ({listed}) LIMIT {LATEST})"
        return int(self._select(some, column="count(*)")[0])

    def latest(
        self, conditions: Sequence[Condition], now: float, since: float = -math.inf
    ) -> Iterator[Candidate]:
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
        each = [self._newest(source, tests, now, since, page) for source in sources]
        once = (row for row, _ in groupby(heapq.merge(*each, reverse=True)))
        return map(candidate_of, islice(once, LATEST))

    def next_release(self, now: float) -> float | None:
        first = "article WHERE NOT absent AND published > ? ORDER BY published LIMIT 1"
        rows = self._select(first, now)
        return rows[0][0] if rows else None


class CatalogueWriter:
    def __init__(self, site: int) -> None:
        self._site = site
        self._articles = Article.objects.filter(site_id=site)
        self._file: sqlite3.Connection | None = None
        self._catalogue: CatalogueFile | None = None
        self._check_at = 0.0

    def renew(self, revision: int) -> CatalogueFile:
        """Copy what has changed up to the site's revision. Without news, it is the same object."""
        try:
            if not self._file or not _path(self._site).exists():
                snapshot_files.directory().mkdir(mode=0o700, exist_ok=True)
                file = sqlite3.connect(_path(self._site))
                file.executescript(_SCHEMA)
                self._file, self._catalogue = file, None
            with self._file:
                self._copy(self._file, revision)
            self._catalogue = self._catalogue or CatalogueFile(self._site)
            return self._catalogue
        except sqlite3.Error as error:
            code = error.sqlite_errorcode & 0xFF
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                self.remove()
            if code == sqlite3.SQLITE_FULL:
                raise OSError(errno.ENOSPC, str(error)) from error
            raise

    def remove(self) -> None:
        self._file = None
        for suffix in ("", "-wal", "-shm"):
            Path(f"{_path(self._site)}{suffix}").unlink(missing_ok=True)

    def _copy(self, file: sqlite3.Connection, revision: int) -> None:
        (copied,) = file.execute("SELECT max(revision) FROM copied").fetchone()
        usable = copied is not None and copied <= revision
        if usable:
            self._store(file, records_of(self._articles.filter(revision__gt=copied)))
            self._drop_placeholders(file)
        if not usable or self._has_diverged(file, revision):
            file.execute("DELETE FROM article")
            file.execute("DELETE FROM label")
            self._catalogue = None
            self._store(file, records_of(self._articles))
        if copied != revision:
            file.execute("DELETE FROM copied")
            file.execute("INSERT INTO copied VALUES (?)", [revision])

    def _store(self, file: sqlite3.Connection, records: Iterable[Record]) -> None:
        for chunk in chunks(records, 500):
            rows = list(map(row_of, chunk))
            # A row is also replaced by another that takes its id.
            replaced = "SELECT pk FROM article WHERE pk = ? OR id = ?"
            keys = [(row[1], row[3]) for row in rows]
            file.executemany(f"DELETE FROM label WHERE pk IN ({replaced})", keys)
            columns = map(_columns, rows, chunk)
            file.executemany("REPLACE INTO article VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", columns)
            file.executemany("INSERT INTO label VALUES (?, ?, ?)", _labels(rows))
            self._catalogue = None

    def _drop_placeholders(self, file: sqlite3.Connection) -> None:
        """One that holds nothing back is deleted, which leaves no row to carry a revision."""
        theirs = self._articles.filter(placeholder=True)
        (count,) = file.execute("SELECT count(*) FROM article WHERE placeholder").fetchone()
        if count != theirs.count():
            ours = {pk for (pk,) in file.execute("SELECT pk FROM article WHERE placeholder")}
            for keys in chunks(ours - set(theirs.values_list("pk", flat=True))):
                file.executemany("DELETE FROM article WHERE pk = ?", zip(keys))
                # It may have been described this instant.
                self._store(file, records_of(self._articles.filter(pk__in=keys)))
            self._catalogue = None

    def _has_diverged(self, file: sqlite3.Connection, revision: int) -> bool:
        """As it has once the database is restored from a backup."""
        if time.monotonic() < self._check_at:
            return False
        self._check_at = time.monotonic() + CHECK_SECONDS
        ours = file.execute(f"SELECT count(*), sum(revision % {_MODULUS}) FROM article").fetchone()
        theirs = self._articles.aggregate(n=Count("*"), sum=Sum(F("revision") % _MODULUS))
        # A change made meanwhile would explain a difference too.
        unchanged = Site.objects.filter(pk=self._site, revision=revision)
        return ours != (theirs["n"], theirs["sum"]) and unchanged.exists()


def _columns(row: Row, record: Record) -> tuple[object, ...]:
    published, pk, revision, cms_id, *_, absence, _ = row
    state = record["url_digest"], bool(absence), record["placeholder"]
    body, details = (orjson.dumps(value).decode() for value in (row, details_of(record)))
    return pk, cms_id, revision, published, *state, body, details


def _labels(rows: list[Row]) -> Iterator[tuple[int, int, float]]:
    for published, pk, *_, absence, labels in rows:
        if published is not None and not absence:
            yield from ((pk, label, published) for label in labels)
