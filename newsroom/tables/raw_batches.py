"""A source's cells as Arrow columns, not yet read as numbers or times."""

from collections.abc import Iterator
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from newsroom.tables.errors import TableError
from newsroom.tables.sources import Delimited, Parquet, Source
from newsroom.tables.totals import is_total_row

_NO_TEXT = pa.scalar(None, pa.string())


class _NeedsRows(Exception):
    """Arrow would read this part of the file differently from the csv module."""


def distinct_values(source: Source, column: str) -> set[str]:
    """A column's distinct values, less any time of day, which proves nothing about spelling."""
    progress = source.progress
    values: set[str] = set()
    try:
        for batch in raw_batches(source):
            days = pc.replace_substring_regex(
                as_text(source, column, batch[column]), r" \d+:.*", ""
            )
            values.update(days.unique().drop_null().to_pylist())
    except TableError:  # a malformed row is for the main pass to report or skip
        records = source.records(skip=lambda error: None)
        values = {record.cells.get(column, "").partition(":")[0] for record in records}
    source.progress = progress
    return values


def raw_batches(source: Source) -> Iterator[pa.RecordBatch]:
    """Trimmed cells, null where empty, without the rows that are empty throughout."""
    done = 0
    if isinstance(source, Parquet):
        yield from filter(len, map(_trimmed, source.batches()))
        return
    if isinstance(source, Delimited):
        try:
            for batch in filter(len, map(_trimmed, _csv_batches(source))):
                done += len(batch)
                yield batch
            return
        except (pa.ArrowInvalid, _NeedsRows):
            pass  # the row reader goes on from here: it copes, or it names the line
    rows = (record.cells for record in source.filled_records(done))
    while chunk := list(islice(rows, 2**14)):
        yield pa.record_batch(
            {
                name: pa.array([row.get(name) or None for row in chunk], pa.string())
                for name in source.found
            }
        )


def _csv_batches(source: Delimited) -> Iterator[pa.RecordBatch]:
    """A shortcut for regular files. The csv module alone slows a replay by over a fifth."""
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
            if len(batch) and is_total_row([cells[-1].as_py().strip() for cells in batch.columns]):
                raise _NeedsRows
            source.progress = min(1.0, number * block / size)
            yield batch.select(wanted).rename_columns(list(source.found))


def _trimmed(batch: pa.RecordBatch) -> pa.RecordBatch:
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


def as_text(source: Source, name: str, cells: pa.Array) -> pa.Array:
    try:
        if pa.types.is_floating(cells.type) and pc.all(pc.equal(pc.floor(cells), cells)).as_py():
            cells = cells.cast(pa.int64())  # whole ids that a data frame turned into floats
        return cells.cast(pa.string())
    except pa.ArrowException:
        raise TableError(f"{source.name}: {name} holds {cells.type}, not text.") from None
