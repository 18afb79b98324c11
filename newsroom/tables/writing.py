"""CSV whose text cells stay text in a spreadsheet."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from newsroom.tables.errors import TableError

_FORMULA_STARTS = tuple("=+-@＝＋－＠")


class _Echo:
    def write(self, line: str) -> str:
        return line


def _cell(value: object) -> object:
    if isinstance(value, str) and (
        value.lstrip().startswith(_FORMULA_STARTS) or value.startswith(("\t", "\r", "\n"))
    ):
        return "'" + value
    return value


def csv_lines(
    header: Sequence[str], rows: Iterable[Sequence[object]], *, spreadsheet: bool = True
) -> Iterator[str]:
    """Lines of CSV. Pass numbers as numbers: only text is guarded against running as a formula.

    For a spreadsheet, text is also quoted, so that it holds together where the separator is a
    semicolon, and a byte-order mark tells Excel that this is UTF-8. With `spreadsheet=False`,
    for a file that a program will read, every value is written exactly.
    """
    if not spreadsheet:
        yield from map(csv.writer(_Echo(), lineterminator="\n").writerow, chain([header], rows))
        return
    yield "\ufeff" + csv.writer(_Echo()).writerow(map(_cell, header))
    writer = csv.writer(_Echo(), quoting=csv.QUOTE_NONNUMERIC)
    for row in rows:
        yield writer.writerow(map(_cell, row))


def write_csv(
    path: str | Path,
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    *,
    spreadsheet: bool = True,
) -> None:
    try:
        with Path(path).open("w", encoding="utf-8", newline="") as file:
            file.writelines(csv_lines(header, rows, spreadsheet=spreadsheet))
    except OSError as error:
        raise TableError(f"Cannot write {path}: {error.strerror}.") from None
