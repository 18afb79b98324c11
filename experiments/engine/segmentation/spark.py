"""The engine for a Spark cluster: Spark ML on DataFrames.

Only the JVM works on the executors, so they need neither Python nor this package. The driver
holds what grows with the articles and a bounded sample of readers; assignments pass through it
one partition at a time.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyspark.ml.clustering import LDA, BisectingKMeans
from pyspark.ml.feature import CountVectorizerModel, StandardScaler
from pyspark.ml.functions import array_to_vector, vector_to_array
from pyspark.ml.stat import Summarizer
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql

from experiments.engine.segmentation.clusters import Centres, refine, safe_scale
from experiments.engine.segmentation.pipeline import SAMPLE_READERS, ReadCounts
from experiments.engine.segmentation.read_matrix import ReadMatrix, Reads
from experiments.engine.segmentation.segment_table import Members
from experiments.engine.segmentation.text import Corpus
from experiments.engine.segmentation.themes import PRIOR, Matrix, Themes, training_rows
from experiments.engine.segmentation.training_config import Progress, TrainingConfig, no_progress

BLOCK_READERS = 200_000
LDA_BATCH = 1_000

Hasher = Callable[[list[Any]], NDArray[np.int64]]


@contextmanager
def spark_session(master: str | None) -> Iterator[SparkSession]:
    """Without a master, Spark runs on this machine's cores, and listens on loopback only."""
    master = master or "local[*]"
    builder = SparkSession.builder.appName("Abovefold segments").config(
        map={
            "spark.ui.showConsoleProgress": "false",
            "spark.locality.wait": "0",  # hundreds of short jobs would each wait for an executor
            "spark.log.level": "ERROR",
            "spark.sql.session.timeZone": "UTC",
            "spark.sql.legacy.parquet.nanosAsLong": "true",  # as pandas writes times
        }
    )
    if master.startswith("local"):
        builder.config(map={"spark.driver.host": "127.0.0.1", "spark.ui.enabled": "false"})
    session = builder.master(master).getOrCreate()
    try:
        yield session
    finally:
        session.stop()


def as_hashed(readers: list[Any]) -> NDArray[np.int64]:
    return np.array(readers, dtype=np.int64)


class SparkEngine:
    def __init__(
        self, reads: DataFrame, hasher: Hasher = as_hashed, progress: Progress = no_progress
    ) -> None:
        """`reads` has `reader`, `article` (its id) and `time` (Unix seconds).

        `hasher` turns its readers into hashes, on the driver, so that no key reaches the cluster.
        """
        self.spark, self.reads = reads.sparkSession, reads
        self.hasher, self.progress = hasher, progress
        self.partitions = self.spark.sparkContext.defaultParallelism
        self.readers = 0

    def load(self, indices: dict[str, int], articles: int, config: TrainingConfig) -> ReadCounts:
        known = self._dataframe(
            article=list(indices), index=np.array(list(indices.values()), np.int32)
        )
        self.partitions = max(self.partitions, self.reads.count() // 1_000_000)
        self.reads = (
            self.reads.join(sql.broadcast(known), "article")
            .repartition(self.partitions, "reader")  # no later step has to shuffle readers again
            .groupBy("reader", "index")
            .agg(sql.max("time").alias("time"))
            .persist()
        )
        per_article = self.reads.groupBy("index").count().toArrow()
        reads = np.zeros(articles, np.int64)
        reads[per_article["index"].to_numpy()] = per_article["count"].to_numpy()
        self.readers, trainable = (
            self.reads.groupBy("reader")
            .count()
            .agg(sql.count("*"), sql.count_if(sql.col("count") >= config.train_reads))
            .collect()[0]
        )
        return ReadCounts(reads, self.readers, trainable)

    def learn_themes(self, corpus: Corpus, count: int, rng: np.random.Generator) -> Themes:
        counts = corpus.counts[training_rows(corpus, rng)]
        self.progress(f"Learning {count} themes from {counts.shape[0]:,} articles on Spark")
        words = pa.array(corpus.words).take(np.repeat(counts.indices, counts.data))
        ends = np.r_[0, np.cumsum(counts.sum(axis=1))].astype(np.int32)
        texts = self._dataframe(words=pa.ListArray.from_arrays(ends, words))
        counter = CountVectorizerModel.from_vocabulary(corpus.words, "words", "features")
        features = counter.transform(texts.repartition(self.spark.sparkContext.defaultParallelism))
        model = LDA(
            k=count,
            maxIter=min(12 + counts.shape[0] // 20, 100),
            subsamplingRate=min(1.0, LDA_BATCH / counts.shape[0]),
            learningOffset=4.0,
            docConcentration=[PRIOR],
            seed=int(rng.integers(2**31)),
        ).fit(features)
        weights = model.topicsMatrix().toArray().T.astype(np.float32)
        return Themes(corpus.words, weights / weights.sum(axis=1, keepdims=True))

    def sample(self, readers: int, rng: np.random.Generator) -> ReadMatrix:
        draw = sql.pmod(sql.xxhash64("reader", sql.lit(int(rng.integers(2**31)))), sql.lit(2**30))
        rows = self.reads.where(draw < 2**30 * readers / self.readers).toArrow()
        numbered = rows["reader"].combine_chunks().dictionary_encode().indices
        columns = (numbered, np.int64), (rows["index"], np.int32), (rows["time"], np.uint32)
        return ReadMatrix.of([Reads(*(column.to_numpy().astype(kind) for column, kind in columns))])

    def fit(self, vectors: Matrix, config: TrainingConfig, rng: np.random.Generator) -> Centres:
        profiles = self._means(vectors, config.train_reads).select("mean").persist()
        # Not centred until afterwards: Spark starts a split by nudging the centre in proportion
        # to its length, so a cluster around the origin never divides.
        scaler = StandardScaler(inputCol="mean", outputCol="features", withMean=False)
        bisection = BisectingKMeans(
            k=config.segments, maxIter=8 if config.refine else 20, seed=int(rng.integers(2**31))
        )
        scaled = scaler.fit(profiles)
        model = bisection.fit(scaled.transform(profiles))
        profiles.unpersist()
        mean, deviation = (v.toArray().astype(np.float32) for v in (scaled.mean, scaled.std))
        scale = safe_scale(deviation)
        centres = ((np.array(model.clusterCenters()) * deviation - mean) / scale).astype(np.float32)
        if config.refine:
            sample = self.sample(SAMPLE_READERS, rng)
            profile = sample.only_readers(sample.lengths() >= config.train_reads).mean(vectors)
            centres = refine((profile - mean) / scale, centres, rng)
        return Centres(mean, scale, centres)

    def assign(self, affinity: Matrix, config: TrainingConfig) -> Iterator[Members]:
        scores = vector_to_array(sql.col("mean"))
        blocks = (
            self._means(affinity, config.assign_reads)
            .select("reader", sql.array_position(scores, sql.array_max(scores)).alias("cluster"))
            .withColumn("block", sql.pmod(sql.xxhash64("reader"), sql.lit(self._blocks())))
            .repartition(self._blocks(), "block")
            .groupBy("block")
            .agg(sql.collect_list("reader"), sql.collect_list("cluster"))
        )
        for _, readers, clusters in blocks.toLocalIterator():
            yield Members(self.hasher(readers), np.array(clusters, np.uint8))

    def _blocks(self) -> int:
        return self.readers // BLOCK_READERS + 1

    def _dataframe(self, **columns: Any) -> DataFrame:
        return self.spark.createDataFrame(pa.table(columns))

    def _means(self, vectors: Matrix, fewest_reads: int) -> DataFrame:
        indices = np.flatnonzero(vectors.any(axis=1) | (vectors.shape[1] == 1)).astype(np.int32)
        ends = np.arange(len(indices) + 1, dtype=np.int32) * vectors.shape[1]
        rows = pa.ListArray.from_arrays(ends, vectors[indices].ravel())
        articles = self._dataframe(index=indices, row=rows).withColumn(
            "row", array_to_vector(sql.col("row"))
        )
        return (
            self.reads.join(sql.broadcast(articles), "index")
            .groupBy("reader")
            .agg(Summarizer.mean(sql.col("row")).alias("mean"), sql.count("*").alias("reads"))
            .where(sql.col("reads") >= fewest_reads)
        )
