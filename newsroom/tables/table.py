"""A table and its rows, with cells read as text, numbers or times."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING

from newsroom.tables.dates import date_order, parse_time
from newsroom.tables.errors import Ambiguous, RowError, TableError, quoted
from newsroom.tables.header import Column
from newsroom.tables.numbers import decimal_mark, parse_number
from newsroom.tables.sources import open_source

if TYPE_CHECKING:
    import pyarrow as pa


class Table:
    """A CSV, JSON Lines, JSON array or Parquet file, streamed as often as it is asked for.

    Times without an offset are in `zone`. `date_order` ("dmy" or "mdy") and `decimal` ("." or
    ",") settle spellings that the column itself leaves open. `name` stands for the file in errors.
    """

    def __init__(
        self,
        path: str | Path,
        columns: Sequence[Column | str],
        *,
        zone: tzinfo = UTC,
        date_order: str | None = None,
        decimal: str | None = None,
        name: str | None = None,
    ) -> None:
        self.name = name or Path(path).name
        self.zone, self.date_order, self.decimal = zone, date_order, decimal
        wanted = [Column(column) if isinstance(column, str) else column for column in columns]
        self.source = open_source(Path(path), self.name, wanted)
        self._orders: dict[str, set[str]] = {}
        self._marks: dict[str, set[str]] = {}

    def __contains__(self, column: str) -> bool:
        return column in self.source.found

    @property
    def progress(self) -> float:
        """The share of the file that has been read."""
        return self.source.progress

    def place(self, line: int) -> str:
        return f"{self.name}, {self.source.unit} {line}"

    def rows(self, skip: Callable[[RowError], object] | None = None) -> Iterator["Row"]:
        """Every row that is not empty. A malformed one raises, or goes to `skip` if given."""
        for line, cells in self.source.records():
            if not isinstance(cells, str):
                yield Row(self, line, cells)
            elif skip:
                skip(RowError(self.place(line), cells))
            else:
                raise RowError(self.place(line), cells)

    def batches(
        self, *, times: Sequence[str] = (), numbers: Sequence[str] = ()
    ) -> Iterator["pa.RecordBatch"]:
        """The fast path: the columns that were found, as Arrow batches.

        `times` become timestamp[us, UTC], `numbers` float64 and the rest trimmed text. An empty
        cell is null in an optional column and an error in a required one.
        """
        from newsroom.tables.columnar import read_batches

        return read_batches(self, times, numbers)

    def row_at(self, index: int) -> "Row":
        """The row behind the index-th of `batches`, to name it in an error. Reads the file."""
        from newsroom.tables.columnar import filled_rows

        return next(filled_rows(self, index))

    def orders_in(self, column: str) -> set[str]:
        if column not in self._orders:
            self._orders[column] = self._proofs(column, date_order)
        return self._orders[column]

    def marks_in(self, column: str) -> set[str]:
        if column not in self._marks:
            self._marks[column] = self._proofs(column, decimal_mark)
        return self._marks[column]

    def _proofs(self, column: str, prove: Callable[[str], str | None]) -> set[str]:
        from newsroom.tables.columnar import distinct_starts

        return {proof for value in distinct_starts(self, column) if (proof := prove(value))}

    def read_time(self, column: str, text: str) -> datetime:
        try:
            return parse_time(text, self.zone, self.date_order)
        except Ambiguous:
            if len(orders := self.orders_in(column)) != 1:
                raise
            return parse_time(text, self.zone, *orders)

    def read_number(self, column: str, text: str, whole: bool = False) -> float:
        try:
            return parse_number(text, self.decimal)
        except Ambiguous:
            marks = self.marks_in(column)
            if not marks and whole:
                marks = {"," if "." in text else "."}  # a count has no decimals
            elif not marks and "." in text and getattr(self.source, "separator", ",") != ";":
                marks = {"."}  # where the comma is the decimal mark, CSV uses semicolons
            if len(marks) != 1:
                raise
            return parse_number(text, *marks)


@dataclass(slots=True)
class Row:
    table: Table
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
            raise self._undecided(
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
            raise self._undecided(
                column, "could have the day or the month first", "--date-order dmy or mdy"
            ) from None

    def _unreadable(self, error: ValueError, column: str, kind: str) -> TableError:
        if isinstance(error, TableError):  # met while looking through the rest of the column
            return error
        return self.error(f"{column} {quoted(self[column])} is not {kind}")

    def _undecided(self, column: str, doubt: str, option: str) -> TableError:
        return TableError(
            f"{self.table.place(self.line)}: {column} {quoted(self[column])} {doubt}, "
            f"and the rest of the column does not settle it. Pass {option}."
        )
