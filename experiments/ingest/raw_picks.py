"""The raw record: reading a batch's pages from it and writing them back."""

from collections.abc import Collection, Iterable

import orjson
from django.db import connection

from experiments.core.bulk import upsert
from experiments.core.pick_state import NOTHING, PickState
from experiments.ingest import partitions
from experiments.models import Pick

_KEY = ("time", "page", "slot_id")
_REST = ("reader", "served", "seen", "clicked", "muted", "extra", "client")
_COLUMNS = ", ".join(f'p."{name}"' for name in (*_KEY, *_REST))
_TABLE = Pick._meta.db_table
# Both force one index look-up a page, whatever the planner guesses about the table.
_SELECT = {
    "postgresql": f"""
        SELECT found.* FROM jsonb_array_elements(%s::jsonb) k, LATERAL (
            SELECT {_COLUMNS} FROM {_TABLE} p
            WHERE p.time = (k->>0)::bigint AND p.page = (k->>1)::bigint OFFSET 0) found""",
    "sqlite": f"""
        SELECT {_COLUMNS} FROM json_each(%s) k CROSS JOIN {_TABLE} p
        WHERE p.time = json_extract(k.value, '$[0]') AND p.page = json_extract(k.value, '$[1]')""",
}


class PickRow:
    __slots__ = ("before", "client", "muted", "reader", "sender", "served", "state", "touched")

    def __init__(
        self,
        reader: int = 0,
        served: str = "",
        state: PickState = NOTHING,
        muted: int = 0,
        client: int = 0,
    ) -> None:
        self.reader = reader
        self.served = served
        self.state = state
        self.before = state if served else NOTHING  # what has been counted
        self.muted = muted
        self.client = client
        self.sender = 0
        self.touched = False


Pages = dict[tuple[int, int], dict[int, PickRow]]  # (time, page) to slot to row


def load(keys: Collection[tuple[int, int]]) -> Pages:
    pages: Pages = {key: {} for key in keys}
    with connection.cursor() as cursor:
        cursor.execute(_SELECT[connection.vendor], [orjson.dumps(list(keys)).decode()])
        found: Iterable[tuple] = cursor.fetchall()
    for time, page, slot, reader, served, seen, clicked, muted, extra, client in found:
        pages[time, page][slot] = PickRow(
            reader, served, PickState.of(seen, clicked, extra), muted, client
        )
    return pages


def save(pages: Pages) -> None:
    partitions.ensure({time // partitions.DAY for time, _ in pages})
    rows = [
        (*key, slot, r.reader, r.served, *r.state[:2], r.muted, r.state.extra(), r.client)
        for key, slots in pages.items()
        for slot, r in slots.items()
        if r.touched
    ]
    upsert(Pick, _KEY, rows, put=_REST)
