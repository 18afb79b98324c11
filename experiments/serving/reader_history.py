"""What consenting readers have seen and read, in a file of fixed rows on each node.

The snapshot builder writes it. A pick reads one row from the page cache: no worker holds a copy.
It is a cache: readers who share a row push each other out.
"""

import ctypes
import os
import struct
import zlib
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

ROWS = 1 << 18
VISIT_SECONDS = 1800
KEEP_SECONDS = 14 * 86400
PASSED_OVER = 3  # visits
READ = 255

_READER = struct.Struct("<q")
_ENTRY = struct.Struct("<IIIIBB")
_ENTRIES = 56
_ROW = 1024
_Row = ctypes.c_char * _ROW

# os.pread lets go of the GIL, and winning it back costs more than the rest of the pick.
pread = ctypes.PyDLL(None).pread
pread.argtypes = [ctypes.c_int, ctypes.c_char_p, ctypes.c_size_t, ctypes.c_long]
pread.restype = ctypes.c_ssize_t


@lru_cache(4096)
def article_digest(article: str) -> int:
    return zlib.crc32(article.encode())


class HistoryEntry(NamedTuple):
    article: int  # its digest
    slot: int
    variant: int
    time: int  # when this visit first showed it
    position: int  # from 1; 0 where there is no place to keep
    visits: int  # or READ


class ReaderHistory:
    """One reader's entries, newest first."""

    def __init__(self, entries: list[HistoryEntry], now: float) -> None:
        self._entries = entries
        self._now = now

    def of_slot(self, slot: int) -> tuple[dict[int, int], set[int]]:
        """Articles' positions (from 0) in this visit, and the articles to demote."""
        at: dict[int, int] = {}
        for entry in self._entries:
            same_visit = abs(self._now - entry.time) < VISIT_SECONDS
            if entry.slot == slot and entry.position and same_visit:
                at.setdefault(entry.position - 1, entry.article)
        done = {entry.article for entry in self._entries if entry.visits >= PASSED_OVER}
        return {article: position for position, article in at.items()}, done

    def variants(self) -> set[int]:
        return {entry.variant for entry in self._entries}


class ReaderHistoryFile:
    def __init__(self, path: Path) -> None:
        path.touch(mode=0o600)
        self._file = path.open("r+b", buffering=0)
        self._swept = 0

    def _row(self, row: int, now: float) -> tuple[int, list[HistoryEntry]]:
        buffer = _Row()
        length = pread(self._file.fileno(), buffer, _ROW, row * _ROW)
        data = buffer.raw
        if length < _ROW or not (reader := _READER.unpack_from(data)[0]):
            return 0, []
        entries = []
        for fields in _ENTRY.iter_unpack(data[8 : 8 + _ENTRIES * _ENTRY.size]):
            entry = HistoryEntry._make(fields)
            if not entry.time:
                break
            if entry.time > now - KEEP_SECONDS:
                entries.append(entry)
        return reader, entries

    def _entries(self, reader: int, now: float) -> list[HistoryEntry]:
        owner, entries = self._row(reader % ROWS, now)
        return entries if owner == reader else []

    def _write(self, reader: int, entries: list[HistoryEntry]) -> None:
        packed = b"".join(_ENTRY.pack(*entry) for entry in entries[:_ENTRIES])
        data = _READER.pack(reader) + packed if entries else b""
        os.pwrite(self._file.fileno(), data.ljust(_ROW, b"\0"), reader % ROWS * _ROW)

    def load(self, reader: int, now: float) -> ReaderHistory | None:
        entries = self._entries(reader, now)
        return ReaderHistory(entries, now) if entries else None

    def add(self, reader: int, views: list[HistoryEntry], now: float) -> None:
        """Add views (`visits` 1) and reads. Adding one twice changes nothing."""
        entries = self._entries(reader, now)
        for new in views:
            old = next(
                (e for e in entries if e.article == new.article and e.slot == new.slot), None
            )
            if old:
                entries.remove(old)
                if new.time < old.time + VISIT_SECONDS:
                    new = new._replace(time=old.time, visits=max(old.visits, new.visits))
                else:
                    new = new._replace(visits=min(old.visits + new.visits, READ))
                new = new._replace(variant=new.variant or old.variant)
            entries.insert(0, new)
        self._write(reader, entries)

    def erase(self, reader: int) -> None:
        owner, _ = self._row(reader % ROWS, 0)
        if owner == reader:
            self._write(reader, [])

    def clear(self) -> None:
        self._file.truncate(0)

    def sweep(self, now: float, rows: int = 16) -> None:
        """Blank a few rows of readers who have not been back."""
        for _ in range(rows):
            self._swept = (self._swept + 1) % ROWS
            reader, entries = self._row(self._swept, now)
            if reader and not entries:
                self._write(reader, [])
