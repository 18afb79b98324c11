"""Writing many rows at once. The ORM manages a fifth of the rate that the drain needs."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

import orjson
from django.db import connection, transaction
from django.db.models import Model

SQLITE_GAP = 0.12  # seconds: its writers look for a free lock every tenth of a second
_DRAIN_LOCK = 0xAB07EF01
T = TypeVar("T")


class Sums(dict[tuple[Any, ...], list[Any]]):
    """Counts added up by key."""

    def add(self, key: tuple[Any, ...], counts: Sequence[Any]) -> None:
        total = self.get(key)
        if total is None:
            self[key] = list(counts)
        else:
            for index, count in enumerate(counts):
                if count:
                    total[index] += count

    def rows(self) -> Iterable[tuple[Any, ...]]:
        return ((*key, *counts) for key, counts in self.items())


def chunks(items: Iterable[T], size: int = 5000) -> Iterator[list[T]]:
    """By default as many as one IN (...) can take on every database."""
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk


@contextmanager
def exclusive() -> Iterator[None]:
    """A transaction that no drain overlaps, so that rows can be read, merged and written back."""
    with transaction.atomic():  # on SQLite this alone takes the write lock
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_DRAIN_LOCK])
        yield


def let_others_write() -> None:
    """Between a long job's transactions. PostgreSQL's writers queue, and so need no pause."""
    if connection.vendor == "sqlite":
        time.sleep(SQLITE_GAP)


def upsert(
    model: type[Model],
    keys: Sequence[str],
    rows: Iterable[Sequence[Any]],
    add: Sequence[str] = (),
    put: Sequence[str] = (),
    greatest: Sequence[str] = (),
    first: Sequence[str] = (),
) -> None:
    """Insert rows of `keys + add + put + greatest + first`, each key once; merge where it exists.

    `first` keeps its stored value. Values are numbers, booleans and texts.
    """
    if not (rows := list(rows)):
        return
    quote = connection.ops.quote_name
    postgres = connection.vendor == "postgresql"
    table = quote(model._meta.db_table)
    columns = [*keys, *add, *put, *greatest, *first]
    changes = [
        *(f"{c} = {table}.{c} + excluded.{c}" for c in map(quote, add)),
        *(f"{c} = excluded.{c}" for c in map(quote, put)),
        *(
            f"{c} = {'GREATEST' if postgres else 'MAX'}({table}.{c}, excluded.{c})"
            for c in map(quote, greatest)
        ),
    ]
    insert = f"INSERT INTO {table} ({', '.join(map(quote, columns))})"
    merge = f"UPDATE SET {', '.join(changes)}" if changes else "NOTHING"
    conflict = f"ON CONFLICT ({', '.join(map(quote, keys))}) DO {merge}"
    with connection.cursor() as cursor:
        if postgres:
            types = {f.column: f.db_type(connection) for f in model._meta.concrete_fields}
            values = ", ".join(f"(r->>{i})::{types[name]}" for i, name in enumerate(columns))
            cursor.execute(
                f"{insert} SELECT {values} FROM jsonb_array_elements(%s::jsonb) r {conflict}",
                [orjson.dumps(rows).decode()],
            )
        else:
            cursor.executemany(
                f"{insert} VALUES ({', '.join(['%s'] * len(columns))}) {conflict}", rows
            )
