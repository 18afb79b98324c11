"""A node's copy of a site's articles: an SQLite file that the snapshot builder keeps in step.

Workers share it through the page cache, and in WAL mode they never wait for the builder.
"""

import errno
import heapq
import math
import sqlite3
import threading
import time
import zlib
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import orjson
from django.db.models import Count, F, Sum

from experiments.core.bulk import chunks
from experiments.serving import snapshot_files
from experiments.serving.catalogue import LATEST, Candidate, Catalogue, Row, candidate_of, rows_of
from newsroom.models import Article, Site

CHECK_SECONDS = 300
_PAGE = 100
_MODULUS = 1_000_003  # keeps a sum of revisions within 64 bits
_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA journal_size_limit = 8000000;
CREATE TABLE IF NOT EXISTS copied (revision INTEGER);
CREATE TABLE IF NOT EXISTS article (
    pk INTEGER PRIMARY KEY, id TEXT UNIQUE, revision INTEGER, published REAL, section TEXT,
    url_digest INTEGER, withdrawn INTEGER, body TEXT
);
CREATE INDEX IF NOT EXISTS by_time ON article (published) WHERE NOT withdrawn;
CREATE INDEX IF NOT EXISTS by_section ON article (section, published) WHERE NOT withdrawn;
CREATE INDEX IF NOT EXISTS by_url ON article (url_digest) WHERE NOT withdrawn;
CREATE INDEX IF NOT EXISTS by_revision ON article (revision);
CREATE INDEX IF NOT EXISTS withdrawals ON article (id) WHERE withdrawn;
"""


def _path(site: int) -> Path:
    return snapshot_files.path(f"catalogue-{site}").absolute()


def _digest(url: str) -> int:
    return zlib.crc32(url.encode())


class CatalogueFile(Catalogue):
    def __init__(self, site: int) -> None:
        super().__init__(site)
        address = f"{_path(site).as_uri()}?mode=ro"
        self._file = sqlite3.connect(address, uri=True, check_same_thread=False)
        self._file.execute("PRAGMA cache_size = 64")  # pages
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return CatalogueFile, (self.site,)

    def _select(self, clauses: str, *values: object) -> list[Row]:
        # As one value, because each row fetched lets go of the GIL.
        query = f"SELECT group_concat(body) FROM (SELECT body FROM article WHERE {clauses})"
        with self._lock:
            ((bodies,),) = self._file.execute(query, values).fetchall()
        return orjson.loads(f"[{bodies}]") if bodies else []

    def _rows(self, ids: list[str]) -> Iterable[Row]:
        return self._select("id IN (SELECT value FROM json_each(?))", orjson.dumps(ids).decode())

    def _newest(self, section: str | None, now: float) -> Iterator[Row]:
        only, values = ("", []) if section is None else ("section = ? AND", [section])
        clauses = (
            f"NOT withdrawn AND {only} (published, pk) < (?, ?) "
            f"ORDER BY published DESC, pk DESC LIMIT {_PAGE}"
        )
        before: tuple[object, ...] = (now, math.inf)
        while rows := sorted(self._select(clauses, *values, *before), reverse=True):
            yield from rows
            before = rows[-1][:2]

    def latest(self, sections: frozenset[str], now: float) -> Iterator[Candidate]:
        each = [self._newest(section, now) for section in sections] or [self._newest(None, now)]
        return map(candidate_of, islice(heapq.merge(*each, reverse=True), LATEST))

    def next_release(self, now: float) -> float | None:
        rows = self._select("NOT withdrawn AND published > ? ORDER BY published LIMIT 1", now)
        return rows[0][0] if rows else None

    def id_at(self, url: str) -> str:
        rows = self._select("NOT withdrawn AND url_digest = ?", _digest(url))
        rows.sort(key=lambda row: row[0] or 0)  # a published one before one under embargo
        return next((row[3] for row in rows if row[5] == url), "")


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
            self._store(file, rows_of(self._articles.filter(revision__gt=copied)))
            self._copy_withdrawals(file)
        if not usable or self._has_diverged(file, revision):
            file.execute("DELETE FROM article")
            self._catalogue = None
            self._store(file, rows_of(self._articles))
        if copied != revision:
            file.execute("DELETE FROM copied")
            file.execute("INSERT INTO copied VALUES (?)", [revision])

    def _store(self, file: sqlite3.Connection, rows: Iterable[Row]) -> None:
        if file.executemany(
            "REPLACE INTO article VALUES (?, ?, ?, ?, ?, ?, ?, ?)", map(_columns, rows)
        ).rowcount:
            self._catalogue = None

    def _copy_withdrawals(self, file: sqlite3.Connection) -> None:
        """A restored placeholder leaves no row to carry a revision."""
        withdrawn = self._articles.filter(withdrawn_at__isnull=False)
        (count,) = file.execute("SELECT count(*) FROM article WHERE withdrawn").fetchone()
        if count != withdrawn.count():
            ours = {cms_id for (cms_id,) in file.execute("SELECT id FROM article WHERE withdrawn")}
            for ids in chunks(ours ^ set(withdrawn.values_list("cms_id", flat=True))):
                file.executemany("DELETE FROM article WHERE id = ?", zip(ids))
                self._store(file, rows_of(self._articles.filter(cms_id__in=ids)))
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


def _columns(row: Row) -> tuple[object, ...]:
    published, pk, revision, cms_id, _, url, _, _, section, withdrawn = row
    body = orjson.dumps(row).decode()
    return pk, cms_id, revision, published, section.lower(), _digest(url), withdrawn, body
