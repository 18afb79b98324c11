"""Numbers and times a whole column at a time, with the same results as row by row."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache

import pyarrow as pa
import pyarrow.compute as pc

from newsroom.tables.dates import EPOCH_RANGE, parse_local
from newsroom.tables.errors import Ambiguous, TableError
from newsroom.tables.raw_batches import as_text, raw_batches
from newsroom.tables.rows import Row, RowReader

TIMESTAMP = pa.timestamp("us", "UTC")
_DAY_AND_CLOCK = (
    r"^(?P<day>[^:]*[^:, ]),?[ T](?P<clock>\d\d?:\d\d(?::\d\d)?(?: ?[AaPp][Mm])?)"
    r"(?:\.(?P<part>\d+))? ?(?P<zone>[-+][\d:]+|[A-Z]{3,4}|Z)?$"
)


def read_batches(
    table: RowReader, times: Sequence[str], numbers: Sequence[str]
) -> Iterator[pa.RecordBatch]:
    required = {column.name for column in table.source.columns if column.required}
    done = 0
    for batch in raw_batches(table.source):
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
                cells = as_text(table.source, name, cells)
            columns[name] = cells
        done += len(batch)
        yield pa.record_batch(columns)


def _each_distinct(cells: pa.Array, read: Callable[[str], object], kind: pa.DataType) -> pa.Array:
    coded = cells.dictionary_encode()
    return pa.array(map(read, coded.dictionary.to_pylist()), kind).take(coded.indices)


def _one_by_one(
    table: RowReader,
    name: str,
    cells: pa.Array,
    done: int,
    read: Callable[[Row, str], object],
    kind: pa.DataType,
) -> pa.Array:
    def value(text: str) -> object:
        try:
            return read(Row(table, 0, {name: text}), name)
        except TableError:
            line = table.row_at(done + pc.index(cells, text).as_py()).line
            return read(Row(table, line, {name: text}), name)  # fails again, naming the line

    return _each_distinct(cells, value, kind)


def _numbers(table: RowReader, name: str, cells: pa.Array, done: int) -> pa.Array:
    try:
        ambiguous = cells.type == pa.string() and (
            table.decimal == ","
            or pc.any(pc.match_substring_regex(cells, r"^[-+]?[1-9]\d?\d?\.\d{3}$")).as_py()
        )
        if not ambiguous:
            values = cells.cast(pa.float64())
            if pc.all(pc.is_finite(values)).as_py():
                return values
    except pa.ArrowException:
        pass
    return _one_by_one(
        table, name, as_text(table.source, name, cells), done, Row.number, pa.float64()
    )


def _times(table: RowReader, name: str, cells: pa.Array, done: int) -> pa.Array:
    if pa.types.is_timestamp(cells.type) and cells.type.tz:
        return cells.cast(TIMESTAMP, safe=False)
    if pa.types.is_temporal(cells.type):
        return _in_zone(table, cells.cast(pa.timestamp("us"), safe=False))
    for parse in (_epoch, _iso, _iso_local, _day_and_clock):
        try:
            parse(table, name, cells[:16])  # a cast is slow to fail on a whole batch
            return parse(table, name, cells)
        except (ValueError, OverflowError, Ambiguous, pa.ArrowException):
            continue
    return _one_by_one(table, name, as_text(table.source, name, cells), done, Row.time, TIMESTAMP)


def _in_zone(table: RowReader, local: pa.Array) -> pa.Array:
    if table.zone is UTC:
        return local.cast(TIMESTAMP)
    zoned = pc.assume_timezone(local, str(table.zone), ambiguous="earliest", nonexistent="latest")
    return zoned.cast(TIMESTAMP)


def _epoch(table: RowReader, name: str, cells: pa.Array) -> pa.Array:
    values = cells.cast(pa.float64(), safe=False)
    low, high = (bound.as_py() or 0 for bound in pc.min_max(values).values())
    for unit in (1, 1e3, 1e6, 1e9):
        if EPOCH_RANGE[0] <= low / unit and high / unit < EPOCH_RANGE[1]:
            return pc.round(pc.multiply(values, 1e6 / unit)).cast(pa.int64()).cast(TIMESTAMP)
    raise ValueError


def _iso(table: RowReader, name: str, cells: pa.Array) -> pa.Array:
    return cells.cast(pa.string()).cast(TIMESTAMP)


def _iso_local(table: RowReader, name: str, cells: pa.Array) -> pa.Array:
    return _in_zone(table, cells.cast(pa.string()).cast(pa.timestamp("us")))


def _day_and_clock(table: RowReader, name: str, cells: pa.Array) -> pa.Array:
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
    offsets = _each_distinct(zone, lambda text: _offset(text, table.zone), clocks.type)
    return pc.coalesce(pc.subtract(local, offsets).cast(TIMESTAMP), _in_zone(table, local))


def _offset(name: str, home: tzinfo) -> timedelta | None:
    return parse_local(f"2000-01-01 00:00 {name}", home=home).utcoffset()


@lru_cache(2**17)
def _clock(text: str) -> datetime:
    return parse_local(f"2000-01-01 {text}")
