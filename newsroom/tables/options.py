"""The command-line options that settle ambiguous spellings, the same on every command."""

from argparse import ArgumentParser
from collections.abc import Mapping
from typing import Any

from newsroom.tables.dates import DATE_ORDERS

_MARKS = {"point": ".", "comma": ","}


def add_table_options(parser: ArgumentParser, *, dates: bool = True, numbers: bool = True) -> None:
    if dates:
        parser.add_argument(
            "--date-order",
            choices=DATE_ORDERS,
            help="whether 01/02/2025 has the day or the month first, if the file leaves it open",
        )
    if numbers:
        parser.add_argument(
            "--decimal", choices=_MARKS, help="the decimal mark, if the file leaves it open"
        )


def table_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Parsed options as keyword arguments for `Table`."""
    return {
        "date_order": options.get("date_order"),
        "decimal": _MARKS.get(options.get("decimal") or ""),
    }
