"""The fast path: whole columns at a time through Arrow, with the same results as row by row."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from newsroom.tables.dates import EPOCH_RANGE, parse_local
from newsroom.tables.errors import Ambiguous, TableError
from newsroom.tables.sources import Delimited, Parquet
from newsroom.tables.table import Row, Table

MOMENT = pa.timestamp("us", "UTC")
_NO_TEXT = pa.scalar(None, pa.string())
_DAY_AND_CLOCK = (
    r"^(?P<day>[^:]*[^:, ]),?[ T](?P<clock>\d\d?:\d\d(?::\d\d)?(?: ?[AaPp][Mm])?)"
    r"(?:\.(?P<part>\d+))? ?(?P<zone>[-+][\d:]+|[A-Z]{3,4}|Z)?$"
)


class _NeedsRows(Exception):
    """Arrow would read this part of the file differently from the csv module."""


def read_batches(
    table: Table, times: Sequence[str], numbers: Sequence[str]
) -> Iterator[pa.RecordBatch]:
    required = {column.name for column in table.source.columns if column.required}
    done = 0
    for batch in _raw_batches(table):
        columns = {}
        for name, cells in zip(batch.schema.names, batch.columns, strict=True):
            if name in required and cells.null_count:
                row = table.row_at(done + pc.index(cells.is_null(), True).as_py())
                raise row.error(f"{name} is empty")
            if name in times:
                cells = _times(table, name, cells, done)
            elif name in numbers:
                cells = _numbers(table, name, cells, done)
            else:
                cells = _text(table, name, cells)
            columns[name] = cells
        done += len(batch)
        yield pa.record_batch(columns)


def filled_rows(table: Table, start: int = 0) -> Iterator[Row]:
    return islice((row for row in table.rows() if any(row.cells.values())), start, None)


def distinct_starts(table: Table, column: str) -> set[str]:
    """A column's distinct values, less any time of day, which proves nothing about spelling."""
    progress = table.progress
    values: set[str] = set()
    try:
        for batch in _raw_batches(table):
            days = pc.replace_substring_regex(_text(table, column, batch[column]), r" \d+:.*", "")
            values.update(days.unique().drop_null().to_pylist())
    except TableError:  # a malformed row is for the main pass to report or skip
        values = {row[column].partition(":")[0] for row in table.rows(skip=lambda error: None)}
    table.source.progress = progress
    return values


def _raw_batches(table: Table) -> Iterator[pa.RecordBatch]:
    """Trimmed cells, null where empty, without the rows that are empty throughout."""
    source, done = table.source, 0
    if isinstance(source, Parquet):
        yield from filter(len, map(_tidy, source.batches()))
        return
    if isinstance(source, Delimited):
        try:
            for batch in filter(len, map(_tidy, _csv_batches(source))):
                done += len(batch)
                yield batch
            return
        except (pa.ArrowInvalid, _NeedsRows):
            pass  # the row reader goes on from here: it copes, or it names the line
    rows = filled_rows(table, done)
    while chunk := list(islice(rows, 2**14)):
        yield pa.record_batch(
            {
                name: pa.array([row[name] or None for row in chunk], pa.string())
                for name in source.found
            }
        )


def _csv_batches(source: Delimited) -> Iterator[pa.RecordBatch]:
    wanted = [str(position) for position in source.found.values()]
    size, block = source.path.stat().st_size, 2**22
    names = [str(position) for position in range(source.width)]
    with csv.open_csv(
        source.path,
        csv.ReadOptions(
            skip_rows=source.header_line, column_names=names, block_size=block, use_threads=False
        ),
        csv.ParseOptions(delimiter=source.separator, newlines_in_values=True),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    ) as reader:
        for number, batch in enumerate(reader, 1):
            # A quote after a space, or a line break that may come from a stray quote.
            for cells in batch.columns:
                data = cells.buffers()[2].to_pybytes()
                if b"\n" in data or b"\r" in data:
                    raise _NeedsRows
                if b' "' in data and pc.any(pc.match_substring_regex(cells, '^ +"')).as_py():
                    raise _NeedsRows
            source.progress = min(1.0, number * block / size)
            yield batch.select(wanted).rename_columns(list(source.found))


def _tidy(batch: pa.RecordBatch) -> pa.RecordBatch:
    columns = []
    for cells in batch.columns:
        if pa.types.is_dictionary(cells.type):
            cells = cells.dictionary_decode()
        if cells.type in (pa.string(), pa.large_string(), pa.string_view(), pa.binary()):
            cells = pc.utf8_trim_whitespace(cells.cast(pa.string()))
            if pc.any(empty := pc.equal(cells, "")).as_py():
                cells = pc.if_else(empty, _NO_TEXT, cells)
        columns.append(cells)
    batch = pa.record_batch(columns, names=batch.schema.names)
    if all(cells.null_count for cells in columns):
        filled = columns[0].is_valid()
        for cells in columns[1:]:
            filled = pc.or_(filled, cells.is_valid())
        return batch.filter(filled)
    return batch


def _text(table: Table, name: str, cells: pa.Array) -> pa.Array:
    try:
        if pa.types.is_floating(cells.type) and pc.all(pc.equal(pc.floor(cells), cells)).as_py():
            cells = cells.cast(pa.int64())  # whole ids that a data frame turned into floats
        return cells.cast(pa.string())
    except pa.ArrowException:
        raise TableError(f"{table.name}: {name} holds {cells.type}, not text.") from None


def _each_distinct(cells: pa.Array, read: Callable[[str], Any], kind: pa.DataType) -> pa.Array:
    coded = cells.dictionary_encode()
    return pa.array(map(read, coded.dictionary.to_pylist()), kind).take(coded.indices)


def _one_by_one(
    table: Table, name: str, cells: pa.Array, done: int, read: Callable[[Row, str], Any], kind: Any
) -> pa.Array:
    def value(text: str) -> Any:
        try:
            return read(Row(table, 0, {name: text}), name)
        except TableError:
            line = table.row_at(done + pc.index(cells, text).as_py()).line
            return read(Row(table, line, {name: text}), name)  # fails again, naming the line

    return _each_distinct(cells, value, kind)


def _numbers(table: Table, name: str, cells: pa.Array, done: int) -> pa.Array:
    try:
        doubtful = cells.type == pa.string() and (
            table.decimal == ","
            or pc.any(pc.match_substring_regex(cells, r"^[-+]?[1-9]\d?\d?\.\d{3}$")).as_py()
        )
        if not doubtful:
            values = cells.cast(pa.float64())
            if pc.all(pc.is_finite(values)).as_py():
                return values
    except pa.ArrowException:
        pass
    return _one_by_one(table, name, _text(table, name, cells), done, Row.number, pa.float64())


def _times(table: Table, name: str, cells: pa.Array, done: int) -> pa.Array:
    if pa.types.is_timestamp(cells.type) and cells.type.tz:
        return cells.cast(MOMENT, safe=False)
    if pa.types.is_temporal(cells.type):
        return _in_zone(table, cells.cast(pa.timestamp("us"), safe=False))
    for reading in (_epoch, _iso, _iso_local, _day_and_clock):
        try:
            reading(table, name, cells[:16])  # a cast is slow to fail on a whole batch
            return reading(table, name, cells)
        except (ValueError, OverflowError, Ambiguous, pa.ArrowException):
            continue
    return _one_by_one(table, name, _text(table, name, cells), done, Row.time, MOMENT)


def _in_zone(table: Table, local: pa.Array) -> pa.Array:
    if table.zone is UTC:
        return local.cast(MOMENT)
    zoned = pc.assume_timezone(local, str(table.zone), ambiguous="earliest", nonexistent="latest")
    return zoned.cast(MOMENT)


def _epoch(table: Table, name: str, cells: pa.Array) -> pa.Array:
    values = cells.cast(pa.float64(), safe=False)
    low, high = (bound.as_py() or 0 for bound in pc.min_max(values).values())
    for unit in (1, 1e3, 1e6, 1e9):
        if EPOCH_RANGE[0] <= low / unit and high / unit < EPOCH_RANGE[1]:
            return pc.round(pc.multiply(values, 1e6 / unit)).cast(pa.int64()).cast(MOMENT)
    raise ValueError


def _iso(table: Table, name: str, cells: pa.Array) -> pa.Array:
    return cells.cast(pa.string()).cast(MOMENT)


def _iso_local(table: Table, name: str, cells: pa.Array) -> pa.Array:
    return _in_zone(table, cells.cast(pa.string()).cast(pa.timestamp("us")))


def _day_and_clock(table: Table, name: str, cells: pa.Array) -> pa.Array:
    """Millions of moments share a few days and at most 86,400 times of day."""
    parts = pc.extract_regex(cells, _DAY_AND_CLOCK)
    if parts.null_count > cells.null_count:
        raise ValueError
    day, clock, part, zone = parts.flatten()
    days = _each_distinct(
        day,
        lambda text: table.read_time(name, f"{text} 12:00").astimezone(table.zone).date(),
        pa.date32(),
    )
    midnight = parse_local("2000-01-01")
    clocks = _each_distinct(clock, lambda text: _clock(text) - midnight, pa.duration("us"))
    micros = pc.utf8_slice_codeunits(pc.utf8_rpad(part, 6, "0"), 0, 6).cast(pa.int64())
    local = pc.add(pc.add(days.cast(pa.timestamp("us")), clocks), micros.cast(pa.duration("us")))
    offsets = _each_distinct(zone, lambda text: _clock(f"00:00 {text}").utcoffset(), clocks.type)
    return pc.coalesce(pc.subtract(local, offsets).cast(MOMENT), _in_zone(table, local))


@lru_cache(2**17)
def _clock(text: str) -> datetime:
    return parse_local(f"2000-01-01 {text}")
