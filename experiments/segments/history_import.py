"""Reading history and reader attributes from files. A bad row stops an import before it writes."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from django.core.exceptions import ValidationError
from django.db import connection

from experiments.core.bulk import exclusive, upsert
from experiments.core.count_batch import announce_history
from experiments.engine.segmentation.attribute_rules import Attributes
from experiments.engine.segmentation.read_matrix import Reads, sharded
from experiments.engine.segmentation.training_config import Progress, no_progress
from experiments.models import Reading
from experiments.segments.attributes import as_number, clean_attributes, store_attributes
from experiments.segments.reader_retention import HISTORY_DAYS
from experiments.segments.sources import READER, file_reads, indexed_reads, throttled
from newsroom.models import Article, Site
from newsroom.tables import Column, Row, RowError, Table, TableError
from newsroom.tables.errors import quoted

BATCH = 20_000  # short transactions, so that events keep flowing into SQLite


class HistoryImport(NamedTuple):
    rows: int
    imported: int
    readers: int
    unknown_articles: int
    expiring: int
    skipped: int
    skipped_readers: dict[str, int]  # rows for each word for nobody, such as "undefined"


def skipped_words(nobodies: Mapping[str, int]) -> str:
    named = ", ".join(f"{quoted(word)} ({rows:,})" for word, rows in nobodies.items())
    return f"Skipped the rows that name no reader: {named}."


def import_history(
    site: Site, path: Path, progress: Progress = no_progress, **table_options: Any
) -> HistoryImport:
    """Safe to repeat: a reader and an article make one row, with the latest time."""
    indices: dict[str, int] = {}
    rows, nobodies = 0, Counter[str]()

    def batches() -> Iterator[Reads]:
        nonlocal rows
        for batch in file_reads(site, path, progress, nobodies, **table_options):
            rows += len(batch)
            for article in batch["article"].unique().to_pylist():
                indices.setdefault(article, len(indices))
            yield from indexed_reads([batch], indices, 0, 2**32 - 1)

    shards = list(sharded(batches()))
    ids = np.array(list(indices), dtype=object)
    known = set(Article.objects.filter(site=site).values_list("cms_id", flat=True))
    total, done = sum(len(shard.articles) for shard in shards), 0
    progress = throttled(progress)
    pending = chain.from_iterable(
        zip(repeat(site.pk), readers.tolist(), ids[articles].tolist(), times.tolist())
        for readers, articles, times in (shard.reads() for shard in shards)
    )
    while batch := list(islice(pending, BATCH)):
        with exclusive():  # or it could deadlock with the drain
            upsert(Reading, ("site_id", "reader", "article"), batch, greatest=["time"])
        if connection.vendor == "sqlite":
            time.sleep(0.02)  # its writers do not queue: they poll for a free moment
        done += len(batch)
        progress(f"Stored {done:,} of {total:,} reads")
    announce_history(site.pk)
    expiry = time.time() - HISTORY_DAYS * 86_400
    return HistoryImport(
        rows=rows + nobodies.total(),
        imported=total,
        readers=sum(len(shard.readers) for shard in shards),
        unknown_articles=len(indices.keys() - known),
        expiring=sum(int((shard.times < expiry).sum()) for shard in shards),
        skipped=nobodies.total(),
        skipped_readers=dict(nobodies),
    )


def _attribute(row: Row, name: str) -> str | float:
    """A number is read as the rest of its column spells them."""
    if isinstance(as_number(row[name]), str):
        return row[name]
    try:
        return row.number(name)
    except RowError:  # not with the decimal mark that was given
        return row[name]


def import_attributes(
    site: Site, path: Path, names: Sequence[str] | None = None, **table_options: Any
) -> tuple[int, Counter[str]]:
    """Replace readers' attributes from the named columns. Counts rows, and those for nobody."""
    wanted = [Column(name, required=bool(names)) for name in names or ("age", "gender")]
    table = Table(path, [READER, *wanted], **table_options)
    if not (found := [column.name for column in wanted if column.name in table]):
        raise TableError(f"{table.name} has no column age or gender. Name others with --columns.")
    nobodies = Counter[str]()

    def readers() -> Iterator[tuple[int, Attributes]]:
        nobodies.clear()
        for row in table.rows():
            if not (reader := site.reader_hash(row.text("reader"))):
                nobodies[row["reader"]] += 1
                continue
            try:
                yield reader, clean_attributes({name: _attribute(row, name) for name in found})
            except ValidationError as error:
                name, (reason, *_) = next(iter(error.message_dict.items()))
                raise row.error(f"{name}: {reason.rstrip('.')}") from None

    count, pending = sum(1 for _ in readers()), readers()
    while batch := dict(islice(pending, BATCH)):
        store_attributes(site, batch)
    return count, nobodies
