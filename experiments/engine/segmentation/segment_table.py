"""The reader-to-segment table: shards for storage, and a memory-mapped file for look-ups.

Web workers import this module, so it stays clear of SciPy.

A file holds a count, an index of where each run of leading bits starts, the readers in ascending
order (little-endian int64, as are count and index) and then one byte of segment for each.
"""

import mmap
import shutil
import tempfile
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

SHARD_BITS, INDEX_BITS = 6, 16
SHARDS, INDEX = 1 << SHARD_BITS, 1 << INDEX_BITS
ROW = np.dtype([("reader", "<i8"), ("segment", "u1")])


class Members(NamedTuple):
    readers: NDArray[np.int64]
    segments: NDArray[np.uint8]

    def pack(self) -> bytes:
        rows = np.empty(len(self.readers), ROW)
        rows["reader"], rows["segment"] = self
        return rows.tobytes()

    @classmethod
    def unpack(cls, data: bytes | memoryview) -> "Members":
        rows = np.frombuffer(data, ROW)
        return cls(rows["reader"].copy(), rows["segment"].copy())

    def take(self, rows: NDArray[np.int64] | NDArray[np.bool_]) -> "Members":
        return Members(self.readers[rows], self.segments[rows])

    def segments_of(self, readers: NDArray[np.int64]) -> NDArray[np.uint8]:
        """Look many readers up in members that are in ascending order; 0 for non-members."""
        if not len(self.readers):
            return np.zeros(len(readers), np.uint8)
        at = np.minimum(np.searchsorted(self.readers, readers), len(self.readers) - 1)
        return np.where(self.readers[at] == readers, self.segments[at], 0).astype(np.uint8)


def shard_of(reader: int) -> int:
    return (reader >> (64 - SHARD_BITS)) + SHARDS // 2


def split_by_shard(readers: NDArray[np.int64]) -> Iterator[tuple[int, NDArray[np.int64]]]:
    """Each shard that occurs, with its rows. Shards ascend as readers do."""
    shards = ((readers >> (64 - SHARD_BITS)) + SHARDS // 2).astype(np.uint8)
    order = np.argsort(shards, kind="stable")
    ends = np.cumsum(np.bincount(shards, minlength=SHARDS))
    for shard, rows in enumerate(np.split(order, ends[:-1])):
        if len(rows):
            yield shard, rows


class ShardSorter:
    """Sorts members that arrive in any order, on disk, holding one shard in memory at a time."""

    def __init__(self, folder: Path, blocks: Iterable[Members]) -> None:
        self.folder = folder
        for block in blocks:
            for shard, rows in split_by_shard(block.readers):
                with (folder / str(shard)).open("ab") as file:
                    file.write(block.take(rows).pack())

    def __iter__(self) -> Iterator[tuple[int, Members]]:
        for shard in range(SHARDS):
            if (path := self.folder / str(shard)).exists():
                members = Members.unpack(path.read_bytes())
                yield shard, members.take(np.argsort(members.readers))


def write_table(path: Path, shards: Iterable[Members]) -> None:
    """Write ascending shards. The file appears whole or not at all."""
    runs = np.zeros(INDEX, np.int64)
    with (
        tempfile.TemporaryDirectory(dir=path.parent) as folder,
        tempfile.TemporaryFile(dir=folder) as segments,
    ):
        draft = Path(folder) / "draft"
        with draft.open("wb") as file:
            file.seek(8 * (INDEX + 2))
            for members in shards:
                leading = (members.readers >> (64 - INDEX_BITS)) + INDEX // 2
                runs += np.bincount(leading, minlength=INDEX)
                file.write(members.readers.astype("<i8").tobytes())
                segments.write(members.segments.tobytes())
            segments.seek(0)
            shutil.copyfileobj(segments, file)
            file.seek(0)
            file.write(np.r_[runs.sum(), 0, np.cumsum(runs)].astype("<i8").tobytes())
        draft.replace(path)


_maps: dict[str, tuple[memoryview, memoryview, memoryview]] = {}


def _map(path: str) -> tuple[memoryview, memoryview, memoryview]:
    for other in list(_maps):
        if not Path(other).exists():  # its map would keep it on the disk
            _maps.pop(other, None)
    with Path(path).open("rb") as file:
        data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    first = 8 * (INDEX + 2)
    last = first + 8 * data[:8].cast("q")[0]
    parts = _maps[path] = data[8:first].cast("q"), data[first:last].cast("q"), data[last:]
    return parts


class SegmentTable(NamedTuple):
    """Pickles as a path. All processes on a node share the file's pages."""

    path: str

    def segment_of(self, reader: int) -> int:
        try:
            index, readers, segments = _maps.get(self.path) or _map(self.path)
        except OSError:  # a pick must not fail over a missing file
            return 0
        run = (reader >> (64 - INDEX_BITS)) + INDEX // 2
        end = index[run + 1]
        at = bisect_left(readers, reader, index[run], end)
        return segments[at] if at < end and readers[at] == reader else 0
