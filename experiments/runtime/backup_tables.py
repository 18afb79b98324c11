"""Any model's rows to and from lines of JSON, and the counter behind its ids."""

import math
from collections.abc import Callable, Iterable, Iterator
from operator import itemgetter
from typing import Any

import orjson
from django.db import connection, models
from django.db.models.functions import Cast

from experiments.core.bulk import chunks, upsert
from experiments.core.periods import DAY
from experiments.ingest import partitions
from experiments.models import Pick

Table = type[models.Model]
Convert = Callable[[Any], Any]

LINE_ROWS = 5000
_BULKY_LINE_ROWS = 50
_BULKY = ("newsroom_article", "experiments_lesson", "experiments_study")


def fields(model: Table) -> list[Any]:
    """The key's first, as `upsert` takes them."""
    key = model._meta.pk_fields
    return [*key, *(field for field in model._meta.local_concrete_fields if field not in key)]


def _encoder(field: Any, column: Iterable[Any]) -> Convert | None:
    if isinstance(field, models.BinaryField):
        return lambda value: bytes(value).hex()
    if isinstance(field, models.FloatField) and not math.isfinite(sum(filter(None, column))):
        return repr  # JSON has no infinity
    return None


def _decoder(field: Any, column: Iterable[Any]) -> Convert | None:
    """To what `upsert` takes: on PostgreSQL text that casts, on SQLite the driver's values."""
    postgres = connection.vendor == "postgresql"
    field = field.target_field if field.is_relation else field
    if isinstance(field, models.BinaryField):
        return (lambda text: f"\\x{text}") if postgres else bytes.fromhex
    if isinstance(field, models.FloatField):
        return float if not postgres and str in set(map(type, column)) else None
    if postgres and isinstance(field, models.CharField) and (most := field.max_length):
        longest = max(map(len, filter(None, column)), default=0)
        if longest > most:  # SQLite allows it, and a cast would cut it short
            raise ValueError(f"{field} holds a text of over {most} characters")
    plain = models.IntegerField | models.BooleanField | models.TextField | models.CharField
    if postgres or isinstance(field, plain | models.JSONField):
        return None
    return lambda value: field.get_db_prep_save(field.to_python(value), connection)


def _converted(rows: list[Any], columns: list[Any], choose: Callable[..., Any]) -> list[Any]:
    converters = [choose(field, map(itemgetter(n), rows)) for n, field in enumerate(columns)]
    if not (needed := [(n, convert) for n, convert in enumerate(converters) if convert]):
        return rows
    rows = list(map(list, rows))
    for row in rows:
        for n, convert in needed:
            if row[n] is not None:
                row[n] = convert(row[n])
    return rows


def lines(model: Table) -> Iterator[tuple[int, bytes]]:
    """Each is a list of rows, and comes with their number."""
    columns = fields(model)
    blobs = any(isinstance(field, models.BinaryField) for field in columns)
    size = 1 if blobs else _BULKY_LINE_ROWS if model._meta.db_table in _BULKY else LINE_ROWS
    # JSON columns travel as their text, which keeps SQL's null apart from JSON's.
    selected = [
        Cast(f.attname, models.TextField()) if isinstance(f, models.JSONField) else f.attname
        for f in columns
    ]
    rows = model._base_manager.order_by().values_list(*selected).iterator(size)
    for chunk in chunks(rows, size):
        yield (
            len(chunk),
            orjson.dumps(_converted(chunk, columns, _encoder), str, orjson.OPT_APPEND_NEWLINE),
        )


def load(model: Table, line: bytes) -> int:
    columns = fields(model)
    rows = _converted(orjson.loads(line), columns, _decoder)
    if model._meta.db_table == Pick._meta.db_table:
        partitions.ensure({row[0] // DAY for row in rows})
    names, key = [field.column for field in columns], len(model._meta.pk_fields)
    upsert(model, names[:key], rows, put=names[key:])
    return len(rows)


def last_id(model: Table) -> int:
    """The highest id ever given. Rollups and checkpoints name ids whose rows are gone."""
    if not (field := model._meta.auto_field):
        return 0
    table = model._meta.db_table
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            last = "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, %s))"
            cursor.execute(last, [table, field.column])
        else:
            cursor.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [table])
        return cursor.fetchone()[0] or 0


def reset_sequence(model: Table, last: int) -> None:
    if not (field := model._meta.auto_field):
        return
    table = model._meta.db_table
    highest = model._base_manager.aggregate(last=models.Max(field.attname))["last"] or 0
    if not (last := max(last, highest, last_id(model))):
        return
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            move = "SELECT setval(pg_get_serial_sequence(%s, %s), %s)"
            cursor.execute(move, [table, field.column, last])
        else:
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table, last])
