"""The simulated newsroom and input files that `benchmarks.sweep` works on, at a given scale."""

import json
import random
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.page_volume import ARTICLES_A_DAY, DAY, add_events
from dashboard.demo import stories
from experiments.core import counters, spool
from experiments.core.spool_entries import ConversionEntry, Entry, PickEntry, from_row
from experiments.ingest import batches
from experiments.ingest.client_guard import ClientGuard
from newsroom.actions.articles import upsert_articles
from newsroom.actions.base import CMS
from newsroom.models import AuditEntry
from newsroom.tables import write_csv
from tests.harness.api import ORIGIN
from tests.harness.planted_readers import planted_reads

ARTICLES = 5000
EVENTS = 10_000_000  # in the rollups of 30 days
PAGES = 20_000  # in the raw record
READERS = 5000
AUDIT_ENTRIES = 5000
CONVERTING = 0.1  # of clicks
SLOTS = {"top": 3, "more": 4}


def _article(number: int, now: float) -> dict[str, Any]:
    published = datetime.fromtimestamp(now - 60 - number * DAY / ARTICLES_A_DAY, UTC)
    fields = stories.draft(number % 1000).fields(ORIGIN)
    own = {"id": f"v{number}", "url": f"{ORIGIN}/v{number}", "published_at": published}
    return fields | own | {"topic": ""}


def add_archive(node: Any, scale: int) -> None:
    now = int(time.time())
    upsert_articles(CMS, node.site, [_article(n, now) for n in range(ARTICLES * scale)])
    entry = {"site": node.site, "actor": CMS.name, "verb": "put_slot", "summary": "Changed a slot"}
    AuditEntry.objects.bulk_create(AuditEntry(**entry) for _ in range(AUDIT_ENTRIES * scale))
    for name, size in SLOTS.items():
        node.put_slot(name, size=size, policy="random" if name == "more" else "auto")


def add_traffic(node: Any, scale: int) -> None:
    """Real picks, each stored many times over as other readers' page views of the last day."""
    now, draw = int(time.time()), random.Random(1)
    add_events(node.site, EVENTS * scale, now, seed=1)
    node.sync()
    for _ in range(1000):
        for pick in node.picks(*SLOTS, "side").json["slots"].values():
            view = {"type": "view", "token": pick["token"]}
            node.events(*({**view, "article": article["id"]} for article in pick["articles"]))
    counters.flush()
    lines = [
        x for path in spool.directory().glob("*.spool") for x in path.read_bytes().split(b"\n")
    ]
    spooled = (from_row(row) for line in lines for row in spool.decode(line) or ())
    real = [entry for entry in spooled if isinstance(entry, PickEntry)]
    node.sync()
    readers = [node.site.reader_hash(f"r{n}") for n in range(READERS * scale)]
    readers[0] = node.site.reader_hash("reader")
    for _ in range(PAGES * scale // 2000):
        entries: list[Entry] = []
        for _ in range(2000):
            page = {"time": now - draw.randrange(DAY), "page": draw.getrandbits(63), "client": 0}
            reader, first = draw.choice(readers) * (draw.random() < 0.5), 3 * draw.randrange(1000)
            for entry in real[first : first + 3]:
                clicked = 2 * (draw.random() < 0.15)
                entries.append(entry._replace(**page, reader=reader, clicked=clicked))
                if clicked and draw.random() < CONVERTING:
                    place = page["time"], page["page"], entry.slot, 1
                    sale = page["time"], "subscription", 9.0, 0, reader, [place]
                    entries.append(ConversionEntry(node.site.pk, 0, *sale))
        batches.store(entries, ClientGuard(), now, learn=False)


def write_files(folder: Path, scale: int) -> None:
    now, rng = time.time(), np.random.default_rng(1)

    def write(name: str, header: list[str], rows: Any) -> None:
        write_csv(folder / name, header, rows, spreadsheet=False)

    recent = [_article(n, now) for n in range(1000)]
    reads, _ = planted_reads([a["section"] for a in recent], READERS * scale, now, rng)
    history = zip(*(column.tolist() for column in reads), strict=True)
    write(
        "history.csv",
        ["reader", "article", "time"],
        ((f"r{r}", f"v{a}", int(t)) for r, a, t in history),
    )
    write(
        "attributes.csv",
        ["reader", "age"],
        ((f"r{n}", 18 + n % 60) for n in range(READERS * scale)),
    )
    new = (
        (f"new{n}", *(recent[n % 1000][k] for k in ("title", "url", "text")))
        for n in range(1000 * scale)
    )
    write("articles.csv", ["id", "title", "url", "text"], new)
    counts = (
        (f"e{n}", period, bucket, 10_000, int(rng.binomial(10_000, 0.05)))
        for n in range(20 * scale)
        for period in range(30)
        for bucket in ("control", "b")
    )
    write("counts.csv", ["experiment", "period", "bucket", "views", "clicks"], counts)
    paths = rng.zipf(1.3, (5000 * scale, 2)).tolist()
    visits = ((int(now) + n, f"v{a}", f"v{b}") for n, (a, b) in enumerate(paths))
    write("visits.csv", ["time", "article", "previous"], visits)
    archive = ((f"v{n}", a["title"], a["section"], a["text"]) for n, a in enumerate(recent))
    write("archive.csv", ["id", "title", "section", "text"], archive)
    impressions = (
        (n, int(now) + n, f"r{n % (500 * scale)}", f"v{article}", int(rng.random() < 0.1))
        for n in range(2000 * scale)
        for article in rng.choice(100, 10, replace=False) + n // (3 * scale)
    )
    write("impressions.csv", ["impression", "time", "reader", "article", "clicked"], impressions)
    hours = 24 * scale
    told = [
        {"id": f"s{n}", "section": "news", "published": 60 * n, "ctr": [[rng.uniform(0.01, 0.1)]]}
        for n in range(hours)
    ]
    scenario = {"warmup_hours": 2, "pool": 10, "positions": [1, 0.6], "traffic": [[4000] * hours]}
    (folder / "scenario.json").write_text(json.dumps(scenario | {"stories": told}))
