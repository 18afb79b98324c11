"""The file formats. Each gives the wanted columns' cells as text, row by row."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from newsroom.tables.errors import RowError, TableError
from newsroom.tables.header import Column, check_headings, locate, missing, refuse_repeats
from newsroom.tables.totals import is_labelled_total, is_total_row

SEPARATORS = ",;\t|"
HEADER_WITHIN = 50  # lines
MAX_LINE = 16 * 2**20  # characters
MAX_JSON_ARRAY = 200 * 2**20  # bytes: unlike JSON Lines, an array is read in one piece
_SEP_LINE = re.compile(r'"?sep=([^"\n])"?[,;\s]*$', re.IGNORECASE)


class Record(NamedTuple):
    line: int
    cells: dict[str, str]


class Source:
    unit = "line"
    found: dict[str, int]

    def __init__(self, path: Path, name: str, columns: Sequence[Column]) -> None:
        self.path, self.name, self.columns = path, name, columns
        self.progress = 0.0
        self.read_header()

    def read_header(self) -> None:
        raise NotImplementedError

    def parse(self) -> Iterator[Record | RowError]:
        raise NotImplementedError

    def records(self, skip: Callable[[RowError], object] | None = None) -> Iterator[Record]:
        for record in self.parse():
            if isinstance(record, Record):
                yield record
            elif skip:
                skip(record)
            else:
                raise record

    def filled_records(self, start: int) -> Iterator[Record]:
        """Those with something in a wanted column, from the start-th on."""
        return islice((one for one in self.records() if any(one.cells.values())), start, None)

    def with_json(self, cells: dict[str, Any]) -> dict[str, Any]:
        for column in self.columns:
            if column.nested and isinstance(value := cells.get(column.name), list | dict):
                cells[column.name] = orjson.dumps(value, str).decode() if value else ""
        return cells

    def place(self, line: int) -> str:
        return f"{self.name}, {self.unit} {line}"

    def lines(self) -> Iterator[str]:
        size = self.path.stat().st_size or 1
        with self.path.open("rb") as raw, io.TextIOWrapper(raw, "utf-8-sig") as text:
            try:
                for number, line in enumerate(iter(lambda: text.readline(MAX_LINE), ""), 1):
                    if len(line) == MAX_LINE:
                        raise TableError(f"{self.place(number)}: longer than 16 MB.")
                    if not number % 256:
                        self.progress = raw.tell() / size
                    yield line
            except UnicodeDecodeError as error:
                near = error.object[max(0, error.start - 20) : error.end + 20]
                raise TableError(
                    f"{self.name} is not UTF-8 text (near {near!r}). "
                    "Save it again as UTF-8; Excel calls that 'CSV UTF-8'."
                ) from None


class _HeaderMatch(NamedTuple):
    has_required: bool
    columns: int


class Delimited(Source):
    def read_header(self) -> None:
        """The header is the first line that, under some separator, names the most columns."""
        csv.field_size_limit(MAX_LINE)
        separators, headings, best = SEPARATORS, [], _HeaderMatch(False, -1)
        for number, line in enumerate(islice(self.lines(), HEADER_WITHIN), 1):
            if not best.has_required and (declared := _SEP_LINE.match(line)):
                separators = declared[1]
            elif line.strip():
                splits = {
                    mark: next(csv.reader([line], delimiter=mark, skipinitialspace=True))
                    for mark in separators
                }
                mark = max(splits, key=lambda mark: (self._match(splits[mark]), len(splits[mark])))
                if (match := self._match(splits[mark])) > best:
                    headings, best = splits[mark], match
                    self.separator, self.header_line, self.width = mark, number, len(headings)
                if best.columns == len(self.columns):
                    break
        if not headings:
            raise TableError(f"{self.name} is empty.")
        self.found = check_headings(self.name, headings, self.columns)
        if not self.found:
            raise TableError(f"{self.name} has no header row that names its columns.")
        refuse_repeats(self.name, headings, self.found)

    def _match(self, headings: list[str]) -> _HeaderMatch:
        found = locate(headings, self.columns)
        return _HeaderMatch(not missing(found, self.columns), len(found))

    def parse(self) -> Iterator[Record | RowError]:
        """Without a total in the last row, or one that is labelled beyond the last column."""
        wanted, held = list(self.found.items()), None
        for item in self._rows():
            if held:
                yield held
                held = None
            if isinstance(item, RowError):
                yield item
                continue
            number, cells = item
            record = Record(number, {name: cells[position].strip() for name, position in wanted})
            if is_total_row(cells):
                held = record
            else:
                yield record

    def _rows(self) -> Iterator[tuple[int, list[str]] | RowError]:
        lines = (line.rstrip(" \n") + "\n" for line in islice(self.lines(), self.header_line, None))
        # Strict, or a stray quote would silently swallow the rows after it.
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        width = self.width
        while True:
            number = self.header_line + reader.line_num + 1
            try:
                cells = next(reader)
            except StopIteration:
                return
            except csv.Error:
                last = self.header_line + reader.line_num
                reach = f", which runs on to line {last}," if last > number else ""
                yield RowError(self.place(number), f"a quoted cell{reach} is not closed properly")
                continue
            if not any(map(str.strip, cells)):
                continue
            if len(cells) > width and any(map(str.strip, cells[width:])):
                if is_labelled_total(cells, width):
                    continue
                fix = f"put quotes around cells that contain {self.separator!r}"
                yield RowError(
                    self.place(number), f"{len(cells)} cells, but the header has {width}; {fix}"
                )
                continue
            yield number, cells + [""] * (width - len(cells))


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, list):
        return _as_text(value[0]) if value else ""
    if isinstance(value, float):
        # Four decimals at least, so that 1.234 is never taken for a thousand and more.
        text = repr(value).removesuffix(".0")
        return text + "0" if re.search(r"\.\d{3}$", text) else text
    return "" if value is None else str(value)


class JsonLines(Source):
    def read_header(self) -> None:
        keys: dict[str, None] = {}
        for _, item in islice(self._items(), 1000):
            if isinstance(item, dict):
                keys.update(dict.fromkeys(item))
        if not keys:
            raise TableError(f"{self.name} holds no JSON objects. Write one object on each line.")
        self.found = check_headings(self.name, list(keys), self.columns)

    def _items(self) -> Iterator[tuple[int, Any]]:
        for number, line in enumerate(self.lines(), 1):
            if line := line.strip():
                try:
                    yield number, orjson.loads(line.removesuffix(","))
                except orjson.JSONDecodeError as error:
                    yield number, error

    def parse(self) -> Iterator[Record | RowError]:
        positions = lru_cache(256)(lambda keys: locate(keys, self.columns).items())
        for number, item in self._items():
            if isinstance(item, orjson.JSONDecodeError):
                yield RowError(
                    self.place(number), f"not valid JSON ({item.msg} at character {item.colno})"
                )
            elif not isinstance(item, dict):
                yield RowError(self.place(number), "not a JSON object")
            else:
                values = list(item.values())
                cells = self.with_json({name: values[at] for name, at in positions(tuple(item))})
                if nested := [name for name, value in cells.items() if isinstance(value, dict)]:
                    yield RowError(
                        self.place(number), f"{nested[0]} is an object, not text or a number"
                    )
                else:
                    yield Record(number, {name: _as_text(value) for name, value in cells.items()})


class JsonArray(JsonLines):
    unit = "item"

    def read_header(self) -> None:
        if self.path.stat().st_size > MAX_JSON_ARRAY:
            raise TableError(f"{self.name} is a JSON array of over 200 MB. Use JSON Lines.")
        try:
            self._array = orjson.loads(self.path.read_text("utf-8-sig"))
        except ValueError as error:
            raise TableError(f"{self.name} is not valid JSON in UTF-8: {error}.") from None
        super().read_header()

    def _items(self) -> Iterator[tuple[int, Any]]:
        for number, item in enumerate(self._array, 1):
            self.progress = number / len(self._array)
            yield number, item


class Parquet(Source):
    unit = "row"

    @contextmanager
    def _open(self) -> Iterator[Any]:
        import pyarrow as pa
        import pyarrow.parquet as pq

        try:
            with pq.ParquetFile(self.path) as file:
                yield file
        except (pa.ArrowException, OSError) as error:
            raise TableError(f"{self.name} is not a readable Parquet file: {error}") from None

    def read_header(self) -> None:
        with self._open() as file:
            self._headings = file.schema_arrow.names
        self.found = check_headings(self.name, self._headings, self.columns)
        refuse_repeats(self.name, self._headings, self.found)

    def batches(self) -> Iterator[Any]:
        """The wanted columns under their wanted names, in the file's own types."""
        headings = [self._headings[position] for position in self.found.values()]
        with self._open() as file:
            done = 0
            for batch in file.iter_batches(2**17, columns=headings):
                done += len(batch)
                self.progress = done / file.metadata.num_rows
                yield batch.select(headings).rename_columns(list(self.found))

    def parse(self) -> Iterator[Record | RowError]:
        rows = (
            self.with_json(row)
            for batch in self.batches()
            for start in range(0, len(batch), 1024)
            for row in batch.slice(start, 1024).to_pylist()
        )
        for number, row in enumerate(rows, 1):
            yield Record(number, {name: _as_text(value) for name, value in row.items()})


def open_source(path: Path, name: str, columns: Sequence[Column]) -> Source:
    """The format comes from the content, because extensions are often wrong."""
    try:
        if path.exists() and not path.is_file():
            raise TableError(f"{name} is a folder or a pipe, not a file.")
        with path.open("rb") as file:
            start = file.read(4096).removeprefix(b"\xef\xbb\xbf").lstrip()
    except OSError as error:
        raise TableError(f"Cannot read {path}: {error.strerror}.") from None
    if start.startswith(b"PAR1"):
        return Parquet(path, name, columns)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise TableError(f"{name} is a workbook or a ZIP archive. Save it as 'CSV UTF-8'.")
    if start.startswith(b"\x1f\x8b"):
        raise TableError(f"{name} is compressed with gzip. Unpack it first.")
    if re.match(rb"\[\s*[{\]]", start):
        return JsonArray(path, name, columns)
    if start.startswith(b"{") or path.suffix.lower() in (".jsonl", ".ndjson"):
        return JsonLines(path, name, columns)
    return Delimited(path, name, columns)
