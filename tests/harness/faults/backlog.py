"""Takedowns while a drain works through a long backlog."""

import time
from pathlib import Path
from typing import Any

from experiments.core import spool
from experiments.core.spool_entries import (
    PickEntry,
    from_row,
    to_row,
)
from tests.harness.api import Api, eventually
from tests.harness.faults import run
from tests.harness.server import Server

PAGES = 200_000


def _one_entry(cms: Api, folder: Path) -> PickEntry:
    """A real entry to copy, so that this knows nothing of tokens."""
    for article in ("backlog-a", "backlog-b"):
        # Too old for any pool, or a reader's pick of it could be the entry that is found.
        cms.put_article(article, published_at="2020-01-01T00:00:00Z")
    pick = eventually(lambda: cms.pick("backlog", candidates="backlog-a,backlog-b"))
    cms.report(pick)
    lines = [line for path in folder.glob("*.spool") for line in path.read_bytes().split(b"\n")]
    entries = [
        from_row(row) for line in lines if b"backlog-" in line for row in spool.decode(line) or ()
    ]
    return next(entry for entry in entries if isinstance(entry, PickEntry))


def catch_up(cms: Api, nodes: list[Api], data: Path, scale: float) -> dict[str, Any]:
    """`data` is the first node's directory."""
    cms.put_slot("backlog")
    entry, pages = _one_entry(nodes[0], data / "spool"), int(PAGES * scale)
    draft = data / "spool" / "0-backlog.new"
    with draft.open("wb") as file:
        for page in range(pages):
            file.write(spool.encode([to_row(entry._replace(client=0, fingerprint=0, page=page))]))
    path = draft.rename(draft.with_suffix(spool.SUFFIX))
    started, takedowns = time.monotonic(), []
    while path.exists():
        takedowns.append(run.takedown_seconds(cms, nodes))
    seconds = round(time.monotonic() - started, 1)
    eventually(lambda: cms.stats("backlog")["views"] == pages + 1)
    return {"backlog_seconds": seconds, "takedowns": len(takedowns), "takedown": max(takedowns)}


def on_sqlite(directory: Path, scale: float) -> dict[str, Any]:
    directory.mkdir()
    with Server(directory, workers=1, DATABASE_URL="", REDIS_URL="") as server:
        server.put_slot(run.PROBE, size=2, holdout=0)
        return catch_up(server, [server], directory, scale)
