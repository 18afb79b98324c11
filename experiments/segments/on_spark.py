"""Getting a site's reads to Spark."""

import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from os import environ
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from django.conf import settings
from django.core.exceptions import ValidationError
from pyarrow.fs import FileSystem

from experiments.engine.segmentation.pipeline import SegmentationEngine
from experiments.engine.segmentation.training_config import Progress
from experiments.segments.sources import COLUMNS, READS, hashed
from newsroom.models import Site
from newsroom.readers import NO_READER


def check_spark() -> None:
    if not find_spec("pyspark"):
        raise ValidationError("The Spark engine needs: pip install 'abovefold[spark]'")
    if not (environ.get("JAVA_HOME") or shutil.which("java")):
        raise ValidationError("The Spark engine needs Java 17 or later, on PATH or at JAVA_HOME.")


def is_parquet(history: str) -> bool:
    return "://" in history or history.endswith(".parquet") or Path(history).is_dir()


@contextmanager
def staged(batches: Iterable[pa.RecordBatch], folder: str | None) -> Iterator[str]:
    """Stream hashed reads to a Parquet file that the executors can reach; no JDBC driver needed."""
    folder = folder or str(settings.DATA_DIR)
    folder = folder.rstrip("/") if "://" in folder else Path(folder).resolve().as_uri()
    address = f"{folder}/reads-{uuid.uuid4().hex}.parquet"
    try:
        files, path = FileSystem.from_uri(address.replace("s3a://", "s3://", 1))
        writer = pq.ParquetWriter(path, READS, filesystem=files)
    except (OSError, pa.ArrowException) as error:
        raise ValidationError(f"Cannot write to the Spark folder {folder}: {error}") from None
    try:
        with writer:
            for batch in batches:
                writer.write_batch(batch)
        yield address if not address.startswith("file:") else f"file://{path}"
    finally:
        files.delete_file(path)


def _standard_columns(rows: Any, zone: str) -> Any:
    """The columns of a site's own Parquet, named and typed as the local reader would have them."""
    from pyspark.sql import functions as sql

    present, found = {name.strip().lower(): name for name in rows.columns}, []
    for column in COLUMNS:
        names = [present[name] for name in (column.name, *column.aliases) if name in present]
        if not names:
            raise ValidationError(f"The history has no column {column.name!r}.")
        found.append(names[0])
    kinds = dict(rows.dtypes)
    *id_names, time_name = found
    ids = (
        rows[name].try_cast("long") if kinds[name] in ("float", "double") else rows[name]
        for name in id_names
    )
    reader, article = (sql.trim(column.cast("string")) for column in ids)
    when = rows[time_name]
    if kinds[time_name].startswith(("timestamp", "date", "string")):
        rows.sparkSession.conf.set("spark.sql.session.timeZone", zone)
        when = sql.unix_seconds(when.try_cast("timestamp"))
    else:  # seconds, or thousandths, millionths or billionths of one
        when = when / sql.pow(1000, sql.floor((sql.log10(when) - 7) / 3))
    rows = rows.select(
        reader.alias("reader"), article.alias("article"), when.try_cast("long").alias("time")
    )
    if rows.where("time IS NULL OR coalesce(reader, '') = '' OR coalesce(article, '') = ''").head():
        raise ValidationError("The history has a row without a reader, an article or an ISO time.")
    return rows.where(~sql.lower(rows["reader"]).isin(*NO_READER))


@contextmanager
def spark_engine(
    site: Site,
    options: dict[str, str | None],
    reads: str | Iterable[pa.RecordBatch],
    window: tuple[int, int],
    progress: Progress,
) -> Iterator[SegmentationEngine]:
    """`reads` is the address of Parquet that Spark reads itself, or batches to stage for it."""
    check_spark()
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkException

    from experiments.engine.segmentation.spark import SparkEngine, as_hashed, spark_session

    try:
        with ExitStack() as stack:
            address = (
                reads
                if isinstance(reads, str)
                else stack.enter_context(staged(reads, options.get("folder")))
            )
            progress("Starting Spark")
            rows = stack.enter_context(spark_session(options.get("master"))).read.parquet(address)
            hasher = as_hashed
            if isinstance(reads, str):
                rows = _standard_columns(rows, site.time_zone)
                hasher = lambda readers: hashed(site, pa.array(readers))  # noqa: E731
            yield SparkEngine(rows.where(rows["time"].between(*window)), hasher, progress)
    except (Py4JError, PySparkException) as error:
        cause = " ".join(line for line in str(error).splitlines()[:2] if not line.startswith("\t"))
        raise ValidationError(f"Spark failed: {cause[:600]}") from error
