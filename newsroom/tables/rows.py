"""A table's rows, with cells read as text, numbers or times."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from pathlib import Path

from newsroom.tables.dates import date_order, parse_time
from newsroom.tables.errors import Ambiguous, RowError, TableError, quoted
from newsroom.tables.header import Column
from newsroom.tables.numbers import decimal_mark, parse_number
from newsroom.tables.sources import open_source


class RowReader:
    """The half of `Table` that reads row by row. `columnar` falls back on it."""

    def __init__(
        self,
        path: str | Path,
        columns: Sequence[Column | str],
        *,
        zone: tzinfo = UTC,
        date_order: str | None = None,
        decimal: str | None = None,
        name: str | None = None,
        language: str = "",
    ) -> None:
        self.name = name or Path(path).name
        self.zone, self.date_order, self.decimal = zone, date_order, decimal
        self.language = language  # tried first for the names of months
        wanted = [Column(column) if isinstance(column, str) else column for column in columns]
        self.source = open_source(Path(path), self.name, wanted)
        self._detected: dict[tuple[str, object], set[str]] = {}

    def __contains__(self, column: str) -> bool:
        return column in self.source.found

    @property
    def progress(self) -> float:
        """The share of the file that has been read."""
        return self.source.progress

    def place(self, line: int) -> str:
        return self.source.place(line)

    def rows(self, skip: Callable[[RowError], object] | None = None) -> Iterator["Row"]:
        """Every row that is not empty. A malformed one raises, or goes to `skip` if given."""
        return (Row(self, line, cells) for line, cells in self.source.records(skip))

    def row_at(self, index: int) -> "Row":
        """The row behind the index-th of `batches`, to name it in an error. Reads the file."""
        return Row(self, *next(self.source.filled_records(index)))

    def _conventions(self, column: str, detect: Callable[[str], str | None]) -> set[str]:
        """The date orders, or the decimal marks, that the column's unambiguous values use."""
        from newsroom.tables.raw_batches import distinct_values

        if (column, detect) not in self._detected:
            values = distinct_values(self.source, column)
            self._detected[column, detect] = set(filter(None, map(detect, values)))
        return self._detected[column, detect]

    def read_time(self, column: str, text: str) -> datetime:
        try:
            return parse_time(text, self.zone, self.date_order, self.language)
        except Ambiguous:
            if len(orders := self._conventions(column, date_order)) != 1:
                raise
            return parse_time(text, self.zone, min(orders), self.language)

    def read_number(self, column: str, text: str, whole: bool = False) -> float:
        try:
            return parse_number(text, self.decimal)
        except Ambiguous:
            marks = self._conventions(column, decimal_mark)
            if not marks and whole:
                marks = {"," if "." in text else "."}  # a count has no decimals
            elif not marks and "." in text and getattr(self.source, "separator", ",") != ";":
                marks = {"."}  # where the comma is the decimal mark, CSV uses semicolons
            if len(marks) != 1:
                raise
            return parse_number(text, *marks)


@dataclass(slots=True)
class Row:
    table: RowReader
    line: int
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        """The trimmed text; empty if the cell or its whole column is missing."""
        return self.cells.get(column, "")

    def error(self, reason: str) -> RowError:
        return RowError(self.table.place(self.line), reason)

    def text(self, column: str) -> str:
        if text := self[column]:
            return text
        raise self.error(f"{column} is empty")

    def number(self, column: str, whole: bool = False) -> float:
        text = self.text(column)
        try:
            return self.table.read_number(column, text, whole)
        except ValueError as error:
            raise self._unreadable(error, column, "a number") from None
        except Ambiguous:
            raise self._ambiguous(
                column, "could have a decimal or a thousands mark", "--decimal point or comma"
            ) from None

    def integer(self, column: str) -> int:
        text = self[column]
        if text.isdecimal() and len(text) < 16:
            return int(text)
        value = self.number(column, whole=True)
        if not value.is_integer():
            raise self.error(f"{column} {quoted(text)} is not a whole number")
        if abs(value) > 2**53:
            raise self.error(f"{column} {quoted(text)} is too large")
        return int(value)

    def time(self, column: str) -> datetime:
        """The moment, in UTC."""
        text = self.text(column)
        try:
            return self.table.read_time(column, text)
        except ValueError as error:
            raise self._unreadable(error, column, "a date such as 2025-03-31 14:30") from None
        except Ambiguous:
            raise self._ambiguous(
                column, "could have the day or the month first", "--date-order dmy or mdy"
            ) from None

    def _unreadable(self, error: ValueError, column: str, kind: str) -> TableError:
        if isinstance(error, TableError):  # met while looking through the rest of the column
            return error
        return self.error(f"{column} {quoted(self[column])} is not {kind}")

    def _ambiguous(self, column: str, problem: str, option: str) -> TableError:
        return TableError(
            f"{self.table.place(self.line)}: {column} {quoted(self[column])} {problem}, "
            f"and the rest of the column does not settle it. Pass {option}."
        )
