"""What a training run reads: the site's articles, and reads from the database or from files."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from django.db import connection
from django.db.models.functions import Left
from django.utils import timezone
from numpy.typing import NDArray

from experiments.engine.segmentation.read_matrix import Reads
from experiments.engine.segmentation.training_config import Progress
from experiments.models import Reading
from experiments.segments.reader_retention import reader_ranges
from newsroom import limits
from newsroom.folding import caseless
from newsroom.models import Article, Site
from newsroom.readers import hash_reader
from newsroom.tables import Column, Table, TableError

if TYPE_CHECKING:
    from experiments.engine.segmentation.pipeline import ArticleTexts

READS = pa.schema([("reader", pa.int64()), ("article", pa.string()), ("time", pa.int64())])
READER = Column("reader", aliases=("reader_id", "user", "user_id"))
COLUMNS = [
    READER,
    Column("article", aliases=("article_id",)),
    Column("time", aliases=("timestamp",)),
]
CLOCK_SKEW = 86_400  # also forgives a file in another time zone
PROGRESS_SECONDS = 5


def throttled(progress: Progress) -> Progress:
    last = time.monotonic()

    def report(message: str) -> None:
        nonlocal last
        if time.monotonic() > last + PROGRESS_SECONDS:
            last = time.monotonic()
            progress(message)

    return report


def load_catalogue(site: Site, section: str = "") -> "ArticleTexts":
    """An article that has `section` among its own is listed under that."""
    from experiments.engine.segmentation.pipeline import ArticleTexts
    from experiments.engine.segmentation.words import MAX_CHARACTERS

    articles = Article.objects.filter(site=site).order_by("pk")
    # Readers cannot have seen a draft or an embargoed text, whose words must stay out of themes.
    articles = articles.exclude(published_at__gt=timezone.now()).exclude(status="unpublished")
    columns = ("pk", "cms_id", "published_at", "section", "other_sections")
    rows = [*articles.values_list(*columns, named=True)]
    key = caseless(section)
    sections = [
        section if key and key in map(caseless, (r.section, *r.other_sections)) else r.section
        for r in rows
    ]

    def texts(indices: NDArray[np.int64]) -> Iterator[str]:
        for start in range(0, len(indices), 500):
            wanted = [rows[index].pk for index in indices[start : start + 500]]
            found = Article.objects.filter(pk__in=wanted).values_list(
                "pk", "title", Left("text", MAX_CHARACTERS)
            )
            by_pk = {pk: f"{title}\n{text}" for pk, title, text in found}
            yield from (by_pk.get(pk, "") for pk in wanted)

    published = np.array(
        [row.published_at.timestamp() if row.published_at else 0.0 for row in rows]
    )
    return ArticleTexts([row.cms_id for row in rows], sections, published, texts)


def stored_reads(
    site: Site, since: int, until: int, progress: Progress
) -> Iterator[pa.RecordBatch]:
    progress = throttled(progress)
    query = (
        f"SELECT reader, article, time FROM {Reading._meta.db_table} "
        "WHERE site_id = %s AND reader BETWEEN %s AND %s AND time BETWEEN %s AND %s"
    )
    spans = list(reader_ranges())
    for done, span in enumerate(spans):
        progress(f"Loading the reading history: {done / len(spans):.0%}")
        with connection.cursor() as cursor:
            cursor.execute(query, [site.pk, *span, since, until])
            rows = cursor.fetchall()
        if rows:
            yield pa.RecordBatch.from_struct_array(pa.array(rows, pa.struct(READS)))


def hashed(site: Site, readers: pa.Array) -> NDArray[np.int64]:
    key, coded = bytes.fromhex(site.reader_key), readers.cast(pa.string()).dictionary_encode()
    hashes = np.array([hash_reader(key, name) for name in coded.dictionary.to_pylist()], np.int64)
    return np.asarray(hashes[coded.indices.to_numpy()])


def history_files(path: Path) -> list[Path]:
    """The file, or the Parquet parts in a folder, as Spark and warehouses export them."""
    if not path.is_dir():
        return [path]
    if parts := sorted(path.rglob("[!._]*.parquet")):
        return parts
    raise TableError(f"The folder {path} holds no .parquet files.")


def file_reads(
    site: Site,
    path: Path,
    progress: Progress,
    nobodies: Counter[str] | None = None,
    **table_options: Any,
) -> Iterator[pa.RecordBatch]:
    """Rows whose reader is a word for nobody are left out, and counted in `nobodies`."""
    progress, total = throttled(progress), 0
    nobodies = Counter() if nobodies is None else nobodies
    for file in history_files(path):
        table, done = (
            Table(file, COLUMNS, zone=site.zone, language=site.language, **table_options),
            0,
        )
        for batch in table.batches(times=["time"]):
            articles, times = batch["article"], batch["time"].cast(pa.int64()).to_numpy() // 10**6
            faults = {
                "time is in the future": times > time.time() + CLOCK_SKEW,
                "time is before 1970": times < 0,
                f"article is longer than {limits.ID_LENGTH} characters": pc.greater(
                    pc.utf8_length(articles), limits.ID_LENGTH
                ),
                "article holds a null character": pc.match_substring(articles, "\0"),
            }
            for reason, wrong in faults.items():
                if len(rows := np.flatnonzero(wrong)):
                    raise table.row_at(done + int(rows[0])).error(reason)
            readers = hashed(site, batch["reader"])
            reads = pa.record_batch([readers, articles, times], schema=READS)
            if not readers.all():
                reads = reads.filter(readers != 0)
                for found in batch["reader"].filter(readers == 0).value_counts().to_pylist():
                    nobodies[found["values"]] += found["counts"]
            if len(reads):
                yield reads
            done, total = done + len(batch), total + len(batch)
            progress(f"Read {total:,} rows; {table.progress:.0%} of {file.name}")


def indexed_reads(
    batches: Iterable[pa.RecordBatch], indices: dict[str, int], since: int, until: int
) -> Iterator[Reads]:
    """The reads of those articles within that time, for the local engine."""
    for batch in batches:
        coded, times = batch["article"].dictionary_encode(), batch["time"].to_numpy()
        known = np.array([indices.get(a, -1) for a in coded.dictionary.to_pylist()], np.int32)
        articles = known[coded.indices.to_numpy()]
        keep = (articles >= 0) & (times >= since) & (times <= until)
        yield Reads(batch["reader"].to_numpy()[keep], articles[keep], times[keep].astype(np.uint32))
