"""Pages of a long list, without counting it."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest

SIZE = 50
EXPORTED = 10_000


class ListPage:
    """One page of `rows`; for a CSV download, the first ten thousand."""

    def __init__(self, request: HttpRequest, rows: QuerySet[Any]) -> None:
        asked = request.GET.get("page", "")
        number = max(int(asked), 1) if asked.isdecimal() and len(asked) < 7 else 1
        start, size = (0, EXPORTED) if "csv" in request.GET else ((number - 1) * SIZE, SIZE)
        found = list(rows[start : start + size + 1])
        self.items = found[:size]
        self.previous = number - 1
        self.next = number + 1 if len(found) > size else 0
