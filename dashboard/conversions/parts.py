"""Conversions on other pages. A site that sends none sees nothing of this."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from dashboard.shell.tables import Cell, PageColumn, PageTable
from experiments.conversions.guards import Guard, foremost
from experiments.conversions.names import in_order, plural


def _with_column(table: PageTable, column: PageColumn, cells: Sequence[object]) -> PageTable:
    at = len(table.columns) - (table.columns[-1].kind == "actions")
    rows = [[*row[:at], cell, *row[at:]] for row, cell in zip(table.rows, cells, strict=True)]
    return replace(table, columns=[*table.columns[:at], column, *table.columns[at:]], rows=rows)


def with_total(table: PageTable, counts: Iterable[int], csv_only: bool = False) -> PageTable:
    """A count for each row, of all names together."""
    column, cells = (
        PageColumn("Conversions", "number", wide_only=True, csv_only=csv_only),
        list(counts),
    )
    return _with_column(table, column, cells) if any(cells) else table


def heading(name: str) -> str:
    return name if "“" in (things := plural(name)) else things.capitalize()


def with_names(
    table: PageTable, counts: Sequence[Mapping[str, int]], on_phone: bool = True
) -> PageTable:
    """A column for each name. A phone has room for one at most, and a wider page for three."""
    for n, name in enumerate(in_order(name for row in counts for name in row)):
        column = PageColumn(heading(name), "number", wide_only=n >= on_phone, csv_only=n >= 3)
        table = _with_column(table, column, [row.get(name, 0) for row in counts])
    return table


def noted(title: Cell, guards: Sequence[Guard]) -> Cell:
    """A row's title, with the guard that matters most in its small print."""
    if not (guard := foremost(guards)):
        return title
    return replace(title, note=" · ".join(filter(None, [title.note.rstrip("."), guard.brief])))
