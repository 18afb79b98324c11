"""The raw record: reading a batch's pages from it and writing them back."""

from collections.abc import Collection
from dataclasses import dataclass

import orjson
from django.db import connection

from experiments.core.bulk import upsert
from experiments.core.periods import DAY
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


@dataclass(slots=True)
class PickRow:
    reader: int = 0
    served: str = ""
    state: PickState = NOTHING
    before: PickState = NOTHING  # what has been counted
    muted: int = 0
    fingerprint: int = 0
    site: int = 0  # and the client, of this batch's events
    client: int = 0
    changed: bool = False


Pages = dict[tuple[int, int], dict[int, PickRow]]  # (time, page) to slot to row


def load(keys: Collection[tuple[int, int]]) -> Pages:
    pages: Pages = {key: {} for key in keys}
    with connection.cursor() as cursor:
        cursor.execute(_SELECT[connection.vendor], [orjson.dumps(list(keys)).decode()])
        found = cursor.fetchall()
    for time, page, slot, reader, served, seen, clicked, muted, extra, fingerprint in found:
        state = PickState.of(seen, clicked, extra)
        counted = state if served else NOTHING
        pages[time, page][slot] = PickRow(reader, served, state, counted, muted, fingerprint)
    return pages


def _columns(row: PickRow) -> tuple[object, ...]:
    seen, clicked, extra = row.state.seen, row.state.clicked, row.state.extra()
    return row.reader, row.served, seen, clicked, row.muted, extra, row.fingerprint


def save(pages: Pages) -> None:
    partitions.ensure({time // DAY for time, _ in pages})
    rows = [
        (*key, slot, *_columns(row))
        for key, slots in pages.items()
        for slot, row in slots.items()
        if row.changed
    ]
    upsert(Pick, _KEY, rows, put=_REST)
