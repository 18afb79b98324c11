"""The same quality tests for both engines. Spark runs with two executor processes.

All tests of Spark are in this file, so that they share one driver JVM.
"""

import shutil
from datetime import datetime

import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import adjusted_rand_score

from experiments.engine.segmentation.describe import favourite_themes
from experiments.engine.segmentation.local import LocalEngine
from experiments.engine.segmentation.pipeline import train
from experiments.engine.segmentation.read_matrix import ReadMatrix
from experiments.engine.segmentation.training_config import TrainingConfig, no_progress
from experiments.segments.on_spark import spark_engine
from tests.harness.archive import NOW, WORDS, archive, catalogue, section_of
from tests.harness.planted_readers import planted_reads, source_of
from tests.harness.segments_world import as_parquet, segments_of

pytestmark = pytest.mark.once
ARTICLES = catalogue(archive())
CONFIG = TrainingConfig(segments=4, themes=8)
READS, GROUPS = planted_reads(
    ARTICLES.sections,
    1_500,
    NOW,
    np.random.default_rng(1),
    mean_reads=7,
    fewest_reads=1,
    loyalty=0.9,
    shares=[0.4, 0.3, 0.2, 0.1],
)


def run(engine):
    trained = train(ARTICLES, engine, CONFIG, NOW, np.random.default_rng(0))
    readers, clusters = map(np.concatenate, zip(*trained.members, strict=True))
    return trained, readers, clusters


@pytest.fixture(scope="module")
def java():
    pytest.importorskip("pyspark", reason="needs the spark extra")
    if not shutil.which("java"):
        pytest.skip("Spark needs Java")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        # These JVMs have little data, and end before the optimising compiler has paid off.
        options = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Dspark.sql.shuffle.partitions=4"
        patch.setenv("JAVA_TOOL_OPTIONS", options)
        yield


@pytest.fixture(scope="module", params=["local", pytest.param("spark", marks=pytest.mark.slow)])
def result(request):
    if request.param == "local":
        return run(LocalEngine(source_of(READS)))
    request.getfixturevalue("java")
    from experiments.engine.segmentation.spark import SparkEngine, spark_session

    ids = np.array(ARTICLES.ids)[READS.articles]
    rows = pa.table({"reader": READS.readers, "article": ids, "time": READS.times.astype(int)})
    with spark_session("local-cluster[2,1,1024]") as spark:
        found = run(SparkEngine(spark.createDataFrame(rows)))
        processes = spark.sparkContext._jsc.sc().statusTracker().getExecutorInfos()
        assert len(processes) == 3  # the driver and two executors
        return found


def test_planted_groups_of_unequal_size_are_recovered(result):
    _, readers, clusters = result
    assert adjusted_rand_score(GROUPS[readers], clusters) >= 0.8


def test_exactly_the_readers_with_two_articles_are_assigned(result):
    trained, readers, clusters = result
    history = ReadMatrix.of([READS])
    assert sorted(readers) == history.readers[history.lengths() >= 2].tolist()
    assert trained.read_counts.trainable == (history.lengths() >= 5).sum()
    assert set(clusters) == {1, 2, 3, 4}


def test_each_segment_is_described_by_its_own_section(result):
    trained, readers, clusters = result
    words = trained.themes.top_words()
    for cluster in range(4):
        planted = sorted(WORDS)[np.bincount(GROUPS[readers[clusters == cluster + 1]]).argmax()]
        favourite = favourite_themes(trained.centres, cluster, words)[0]
        assert len(words[favourite["theme"]]) == 4
        assert section_of(words[favourite["theme"]]) == planted


def test_real_segments_beat_one_ranking(result):
    validation = result[0].validation
    assert validation.verdict == "better"
    assert validation.segment_auc > validation.global_auc + 0.1


@pytest.mark.slow
def test_spark_reads_the_database_and_parquet_as_the_local_engine_does(imported, java):
    readers = [f"r{n}" for n in range(400)]
    _, local = segments_of(imported, readers)
    result, found = segments_of(imported, readers, "--engine", "spark", "--master", "local[1]")
    assert result["engine"] == "spark"
    assert sum(a == b for a, b in zip(local, found, strict=True)) > 380
    assert not list(imported.folder.glob("reads-*"))

    address = str(as_parquet(imported))
    with spark_engine(
        imported.site, {"master": "local[1]"}, address, (0, 2**32), no_progress
    ) as engine:
        reader, article, when = imported.rows[0]
        first = engine.reads.where(f"reader = '{reader}' and article = '{article}'").collect()
        assert datetime.fromisoformat(when).timestamp() in [row.time for row in first]
        assert engine.hasher([reader]).tolist() == [imported.site.reader_hash(reader)]
