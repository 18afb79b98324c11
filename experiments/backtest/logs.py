"""The tables that a backtest reads."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from experiments.engine.policies.base import Story
from experiments.engine.relevance.site_model import Visit
from experiments.engine.relevance.text_model import LEAD, Document
from newsroom import limits
from newsroom.readers import NO_READER
from newsroom.tables import Column, Table, TableError
from newsroom.tables.errors import quoted

TIME = Column("time", ("timestamp",))
ARTICLE = Column("article", ("article_id",))
READER = Column("reader", ("reader_id", "user", "user_id"), required=False)
CLICKED = {"true": True, "yes": True, "false": False, "no": False}


class Article(NamedTuple):
    story: Story
    document: Document


class Read(NamedTuple):
    time: float
    reader: str
    article: str


class Impression(NamedTuple):
    id: str
    time: float
    reader: str
    rows: list[int]  # in the file, from 0
    articles: list[str]
    clicked: list[bool]


def _optional(*names: str) -> list[Column]:
    return [Column(name, required=False) for name in names]


def _rows(table: Table, columns: list[Column], time: str = "time") -> Iterator[tuple[Any, ...]]:
    """Times as Unix seconds or None, and the rest as text. Repeated ids share their memory."""
    for batch in table.batches(times=[time]):
        cells: list[list[Any]] = []
        for name in [column.name for column in columns]:
            if name not in batch.schema.names:
                cells.append([None if name == time else ""] * len(batch))
            elif name == time:
                cells.append([t and t / 1e6 for t in batch[name].cast(pa.int64()).to_pylist()])
            elif name == "text":
                cells.append([text[:LEAD] for text in batch[name].fill_null("").to_pylist()])
            elif name == "reader":
                readers = batch[name].fill_null("").to_pylist()
                cells.append(["" if r.lower() in NO_READER else sys.intern(r) for r in readers])
            else:
                cells.append([*map(sys.intern, batch[name].fill_null("").to_pylist())])
        yield from zip(*cells, strict=True)


@lru_cache(64)
def _clicked(text: str) -> bool | None:
    with suppress(ValueError):
        return {0.0: False, 1.0: True}.get(float(text.replace(",", ".")))
    return CLICKED.get(text.lower())


def _some(rows: list[Any], table: Table) -> list[Any]:
    if not rows:
        raise TableError(f"{table.name} has no rows.")
    return rows


def read_articles(path: str, **options: Any) -> dict[str, Article]:
    """Of rows with one id, the first counts: the others may be later versions."""
    columns = [Column("id", ("article", "article_id")), Column("title", ("headline",), False)]
    columns += _optional("section", "text", "published_at")
    table = Table(path, columns, **options)
    articles: dict[str, Article] = {}
    for name, title, section, text, published in _rows(table, columns, "published_at"):
        story = Story(name, section[: limits.LABEL_LENGTH], published)
        articles.setdefault(name, Article(story, Document(title, story.section, text)))
    if articles and "title" not in table:
        raise TableError(f"{table.name} has no column named 'title'.")
    return articles


def read_history(path: str, **options: Any) -> list[Read]:
    columns = [TIME, Column(READER.name, READER.aliases), ARTICLE]
    reads = map(Read._make, _rows(Table(path, columns, **options), columns))
    return sorted(reads, key=lambda read: read.time)


def read_impressions(path: str, **options: Any) -> list[Impression]:
    """In time order. An impression has the time and the reader of its first row."""
    columns = [Column("impression", ("impression_id",)), TIME, READER, ARTICLE]
    columns.append(Column("clicked", ("click",)))
    table = Table(path, columns, **options)
    impressions: dict[str, Impression] = {}
    for row, (name, time, reader, article, clicked) in enumerate(_rows(table, columns)):
        if (click := _clicked(clicked)) is None:
            raise table.row_at(row).error(f"clicked {quoted(clicked)} is not 1 or 0")
        shown = impressions.get(name) or Impression(name, time, reader, [], [], [])
        if reader != shown.reader or abs(time - shown.time) > limits.TOKEN_SECONDS:
            raise table.row_at(row).error(
                f"impression {quoted(name)} was first given to another reader, or hours apart;"
                " each page view needs an id of its own"
            )
        impressions[name] = shown
        shown.rows.append(row)
        shown.articles.append(article)
        shown.clicked.append(click)
    return _some(sorted(impressions.values(), key=lambda shown: shown.time), table)


class Visits(NamedTuple):
    """In time order."""

    visits: list[Visit]
    readers: list[str]
    rows: list[int]  # in the file, from 0


def read_visits(path: str, **options: Any) -> Visits:
    columns = [TIME, ARTICLE, *_optional("previous", "source", "region", "device"), READER]
    table = Table(path, columns, **options)
    visits, readers = [], []
    for time, article, previous, source, region, device, reader in _rows(table, columns):
        visits.append(Visit(time, article, previous, source, region, 1.0, device))
        readers.append(reader)
    rows = np.argsort([visit.time for visit in _some(visits, table)], kind="stable").tolist()
    return Visits([visits[row] for row in rows], [readers[row] for row in rows], rows)
