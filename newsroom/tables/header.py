"""Match a file's headings to the columns that a caller wants."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from newsroom.tables.errors import TableError, quoted


@dataclass(frozen=True)
class Column:
    """A wanted column. Case, spaces and punctuation never matter; earlier aliases win."""

    name: str
    aliases: tuple[str, ...] = ()
    required: bool = True
    nested: bool = False  # a list or an object in it is given as JSON


def _key(heading: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", heading).casefold()))


def locate(headings: Sequence[str], columns: Sequence[Column]) -> dict[str, int]:
    """The position of each wanted column that is among the headings."""
    keys = [_key(heading) if len(heading) < 200 else "" for heading in headings]
    found: dict[str, int] = {}
    for column in columns:
        for key in map(_key, (column.name, *column.aliases)):
            if key in keys and keys.index(key) not in found.values():
                found[column.name] = keys.index(key)
                break
    return found


def missing(found: dict[str, int], columns: Sequence[Column]) -> list[str]:
    return [column.name for column in columns if column.required and column.name not in found]


def check_headings(name: str, headings: Sequence[str], columns: Sequence[Column]) -> dict[str, int]:
    """Locate the columns, refusing a header that lacks a required one."""
    found = locate(headings, columns)
    if lacking := missing(found, columns):
        seen = ", ".join(quoted(heading) for heading in headings[:12] if heading) or "none"
        raise TableError(
            f"{name} has no column named {' or '.join(map(repr, lacking))}. Its columns: {seen}."
        )
    return found


def refuse_repeats(name: str, headings: Sequence[str], found: dict[str, int]) -> None:
    keys = [_key(heading) for heading in headings]
    for position in found.values():
        if keys.count(keys[position]) > 1:
            raise TableError(
                f"{name} has two columns named {quoted(headings[position])}. Remove or rename one."
            )
