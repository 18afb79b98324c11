import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist

from experiments.engine.segmentation import attribute_rules, click_clusters, text
from experiments.engine.segmentation.clusters import fit_centres
from experiments.engine.segmentation.local import LocalEngine
from experiments.engine.segmentation.matching import match_segments
from experiments.engine.segmentation.pipeline import train
from experiments.engine.segmentation.read_matrix import ReadMatrix, Reads
from experiments.engine.segmentation.segment_table import (
    Members,
    SegmentTable,
    ShardSorter,
    write_table,
)
from experiments.engine.segmentation.themes import perplexity_curve
from experiments.engine.segmentation.training_config import TooLittleData, TrainingConfig
from tests.harness.archive import NOW, archive, catalogue, section_of
from tests.harness.planted_readers import planted_reads, source_of

pytestmark = pytest.mark.usefixtures("quick_training")
ARTICLES = catalogue(archive())


def trained(reads, **settings):
    config = replace(TrainingConfig(segments=4, themes=6), **settings)
    return train(ARTICLES, LocalEngine(source_of(reads)), config, NOW, np.random.default_rng(0))


def reads_of(readers, **settings):
    return planted_reads(ARTICLES.sections, readers, NOW, np.random.default_rng(0), **settings)[0]


@pytest.mark.parametrize(
    ("language", "sentence", "lemmas"),
    [
        ("en-GB", "The <b>Elections</b> set 3 WORLDS on fire, h2o ox", "election set world fire"),
        pytest.param("de", "Die Häuser und die Wahlen", "haus wahl", marks=pytest.mark.slow),
        ("nl", "De huizen en de verkiezingen", "huis verkiezing"),
        pytest.param("pl", "Oraz piłkarzy w wyborach", "piłkarz wybory", marks=pytest.mark.slow),
        ("xx", "Unknown tongues", "unknown tongues"),
    ],
)
def test_texts_become_lemmas(language, sentence, lemmas):
    assert text.count_lemmas([sentence], language).words == lemmas.split()


def test_the_papers_frequency_limits_hold_for_a_large_archive():
    spread = {"rare": 9, "kept": 10, "tenth": 200, "common": 201}
    counts = np.zeros((2_000, 204), int)
    for column, texts in enumerate(spread.values()):
        counts[:texts, column] = 1
    counts[np.arange(2_000), 4 + np.arange(2_000) % 100] = 10
    counts[np.arange(2_000), 104 + np.arange(2_000) // 20] = 1
    corpus = text.Corpus([*spread, *map(str, range(200))], sparse.csr_array(counts))
    assert [word for word in text.prune(corpus).words if word in spread] == ["kept", "tenth"]


def test_copies_of_one_story_do_not_make_its_words_common():
    texts = [story[2] for story in archive(per_section=100)]
    assert "zeppelin" not in text.prepare(texts + ["Zeppelin mayor"] * 20, "en").words


def test_perplexity_falls_until_the_true_number_of_themes():
    corpus = text.prepare(ARTICLES.texts(range(120)), "en")
    curve = dict(perplexity_curve(corpus, [2, 4, 12], np.random.default_rng(0)))
    assert curve[4] < 0.8 * curve[2]
    assert curve[12] > 0.9 * curve[4]


def test_a_reread_counts_once_with_its_latest_time():
    reads = Reads(np.array([7, -2, 7, 7]), np.int32([1, 0, 1, 0]), np.uint32([9, 5, 3, 4]))
    history = ReadMatrix.of([reads])
    assert [column.tolist() for column in history.reads()] == [[-2, 7, 7], [0, 0, 1], [5, 4, 9]]
    assert history.mean(np.eye(2, dtype=np.float32)).tolist() == [[1, 0], [0.5, 0.5]]


def test_the_paper_splits_the_largest_cluster_not_the_widest():
    rng = np.random.default_rng(0)
    points = np.r_[rng.normal(0, 0.1, 300), rng.normal(50, 2, 100)].astype(np.float32)[:, None]
    centres = fit_centres(points, TrainingConfig(segments=3, refine=False), rng)
    assert (centres.centres < 0).sum() == 2


def test_hot_themes_come_only_from_what_was_read():
    reads = reads_of(300, loyalty=1, shares=[0.5, 0.5, 0, 0])
    hot, general = (trained(reads, hot=hot, segments=2) for hot in (True, False))
    assert {ARTICLES.sections[index] for index in hot.indices} == {"Food", "Politics"}
    assert "Sport" in map(section_of, general.themes.top_words())


def test_a_sections_segments_know_only_its_articles_and_readers():
    result = trained(reads_of(400, loyalty=1), section="sport", segments=2)
    assert {ARTICLES.sections[index] for index in result.indices} == {"Sport"}
    assert 70 < sum(len(block.readers) for block in result.members) < 130


def test_readers_without_tastes_are_not_predicted_better():
    assert trained(reads_of(1_500, loyalty=0)).validation.verdict != "better"


def test_too_few_readers_or_words_are_explained():
    with pytest.raises(TooLittleData, match="at least 8 readers who read 5 or more"):
        trained(reads_of(5))
    with pytest.raises(TooLittleData, match="at least 20 articles"):
        text.prepare(["the and of"] * 50, "en")


def test_segments_are_matched_by_readers_or_by_words_and_others_get_new_numbers():
    moves = np.zeros((256, 256), int)
    moves[1, 5] = 100
    new = {1: {"oscar": 1.0}, 2: {"goal": 1.0, "cup": 0.5}, 3: {"recipe": 1.0}}
    old = {1: {"goal": 1.0}, 2: {"ballot": 1.0}, 5: {"emmy": 1.0}}
    assert match_segments(new, old, moves, retired={3: {}}) == {1: 5, 2: 1, 3: 4}
    assert match_segments({1: {}}, {}, 0 * moves, {n: {} for n in (9, *range(1, 256))}) == {1: 9}


@pytest.mark.parametrize("size", [0, 5_000])
def test_the_table_finds_every_reader_and_nobody_else(tmp_path, size):
    rng = np.random.default_rng(0)
    readers = np.r_[rng.integers(-(2**63), 2**63, size), [-(2**63), 2**63 - 1, 0, -1]][::-1][:size]
    members = Members(readers, rng.integers(1, 256, size).astype(np.uint8))
    write_table(tmp_path / "table", (shard for _, shard in ShardSorter(tmp_path, [members])))
    table = pickle.loads(pickle.dumps(SegmentTable(str(tmp_path / "table"))))
    assert [table.segment_of(r) for r in readers.tolist()] == members.segments.tolist()
    assert table.segment_of(12345) == SegmentTable(str(tmp_path / "gone")).segment_of(0) == 0


def test_rules_take_the_first_match_and_skip_unknown_readers():
    parsed = [
        attribute_rules.parse_rule(r) for r in ("Gender = Female AND age <= 28", "age > median")
    ]
    readers = [{"gender": "female", "age": 28.0}, {"age": 41.0}, {"age": "old"}, {}]
    assert [attribute_rules.first_match(parsed, r, {"age": 40}) for r in readers] == [1, 2, 0, 0]
    for bad in ("age", "age < young", "age <= 28 or age > 60", "age == 3"):
        with pytest.raises(ValueError, match="age"):
            attribute_rules.parse_rule(bad)


def test_jaccard_distances_agree_with_scipy():
    clicks = np.random.default_rng(0).random((600, 40)) < 0.3
    found = click_clusters.jaccard_distances(sparse.csr_array(clicks))
    np.testing.assert_allclose(found, pdist(clicks, "jaccard"))


def test_click_clusters_agree_with_the_split_that_drives_them():
    rng = np.random.default_rng(0)
    young = np.arange(120) < 50
    clicks = rng.random((120, 40)) < np.where(young[:, None] == (np.arange(40) < 20), 0.6, 0.01)
    people = [{"age": 20.0 if y else 50.0, "gender": "female" if y else "male"} for y in young]
    splits = {"Random": np.arange(120) % 2 + 1, **click_clusters.attribute_splits(people)}
    result = click_clusters.cluster_clicks(sparse.csr_array(clicks), splits, people, [0.9])
    assert list(result) == ["single", "complete", "average", "weighted"]
    assert sum(result["single"]["dendrogram"]["sizes"]) == 120
    [cut] = result["average"]["cuts"]
    agreement = {row["split"]: row["all"] for row in cut["agreement"]}
    assert agreement["Women up to 28"] == {"rand": 1, "adjusted": 1}
    assert abs(agreement["Random"]["adjusted"]) < 0.05
    assert [(c["readers"], c["mean_age"]) for c in cut["biggest"]] == [(70, 50), (50, 20)]
