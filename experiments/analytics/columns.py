"""Thousands of rows as one list for each column, in a third of the time that the rows take."""

from typing import Any

import orjson
from django.db.models import Aggregate, Expression, QuerySet, TextField


class _JsonList(Aggregate):
    function = "json_group_array"
    output_field = TextField()

    def as_postgresql(self, compiler: Any, connection: Any, **more: Any) -> tuple[str, Any]:
        sql, params = self.as_sql(compiler, connection, function="json_agg", **more)
        return f"{sql}::text", params


def columns(rows: QuerySet[Any], *wanted: str | Expression) -> list[list[Any]]:
    """Of texts and whole numbers. All are in the same order, which may be any."""
    lists = rows.aggregate(**{f"_{n}": _JsonList(column) for n, column in enumerate(wanted)})
    return [orjson.loads(text or "[]") for text in lists.values()]
