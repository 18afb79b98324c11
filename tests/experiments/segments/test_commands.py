import time
from datetime import UTC, datetime, timedelta

import pytest
from django.core.management import CommandError
from sklearn.metrics import adjusted_rand_score

from experiments.models import Reading, Segmentation
from tests.harness.segments_world import as_parquet, run, segments_of

HEADER = ["reader", "article", "time"]


def test_import_stores_hashes_keeps_the_latest_time_and_can_be_repeated(world):
    rows = [
        ("ann", "sport-1", 1_700_000_500),
        ("ann", "sport-1", 1_700_000_000),
        ("bo", "x", 1_700_000_000),
    ]
    counts = run("import_history", world.file("a.csv", HEADER, rows))
    assert (counts.pop("skipped"), counts.pop("skipped_readers")) == (0, {})
    assert counts == {"rows": 3, "imported": 2, "readers": 2, "unknown_articles": 1, "expiring": 2}
    run("import_history", world.file("b.csv", HEADER, rows[1:]))
    assert Reading.objects.count() == 2
    assert Reading.objects.get(reader=world.site.reader_hash("ann")).time == 1_700_000_500


def test_parquet_imports_the_same_rows_as_csv(world):
    assert run("import_history", as_parquet(world)) == run("import_history", world.history)
    assert Reading.objects.count() == len({row[:2] for row in world.rows})


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (("b", "x", "soon"), "line 3: time"),
        (("b", "x", "2099-01-01"), "line 3: time is in the future"),
        (("", "x", "2024-01-01"), "line 3: reader is empty"),
        (("b", "x" * 501, "2024-01-01"), "line 3: article is longer"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_imported(world, row, message):
    with pytest.raises(CommandError, match=message):
        run("import_history", world.file("a.csv", HEADER, [("a", "x", "2024-01-01"), row]))
    assert not Reading.objects.exists()


def test_segment_recovers_the_groups_and_leaves_the_rest_in_segment_0(imported):
    now, old = int(time.time()), int(time.time()) - 15 * 86_400
    rows = [("once", "sport-1", now), ("twice", "sport-1", now), ("twice", "sport-2", now)]
    rows += [("lapsed", f"sport-{n}", old) for n in range(9)]
    run("import_history", imported.file("more.csv", HEADER, rows))
    readers = ["once", "lapsed", "=unknown", "twice", *(f"r{n}" for n in range(400))]
    result, found = segments_of(imported, readers)
    assert found[:3] == [0, 0, 0]
    assert found[3] == found[4 + imported.groups.tolist().index(3)]
    assert adjusted_rand_score(imported.groups, found[4:]) > 0.9
    assert [s["number"] for s in result["segments"]] == [1, 2, 3, 4]
    assert result["readers"] == sum(s["readers"] for s in result["segments"]) == 401
    assert result["worth"]["verdict"] == "better"
    for segment in result["segments"]:
        assert len({story["id"].split("-")[0] for story in segment["favourites"]}) == 1


def test_a_file_trains_without_being_imported_or_replaced_at_night(world):
    _, found = segments_of(world, [f"r{n}" for n in range(400)], "--history", as_parquet(world))
    assert adjusted_rand_score(world.groups, found) > 0.9
    assert not Reading.objects.exists()
    assert not Segmentation.objects.get().daily


def test_an_old_history_is_explained_and_can_be_trained_on(world):
    back = timedelta(days=40)
    rows = [(r, a, (datetime.fromisoformat(t) - back).isoformat()) for r, a, t in world.rows]
    run("import_history", world.file("old.csv", HEADER, rows))
    with pytest.raises(CommandError, match=r"There are 0, .* segment --until 20"):
        world.segment()
    assert world.segment("--until", (datetime.now(UTC) - back).date())["readers"] == 400


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--segments", "1"], "segments: Choose a number from 2"),
        (["--themes", "9999"], "themes: Choose"),
        (["--variant", "warm"], "general, hot"),
        (["--variant", "rules:age"], "There is no rules:age"),
        (["--variant", "section:Opera"], "no articles in the section “Opera”"),
        (["--readers", "a.csv"], "go together"),
        (["--readers", "missing.csv", "--output", "out.csv"], "missing.csv"),
        (["--master", "local"], "need --engine spark"),
        ([], "at least 20 readers"),
    ],
)
def test_bad_options_are_explained(world, options, message):
    with pytest.raises(CommandError, match=message):
        run("segment", *options)


@pytest.mark.slow
def test_the_perplexity_curve_is_stored_and_publishes_nothing(world):
    curve = run("segment", "--perplexity")
    assert [point["themes"] for point in curve] == [5, 10, 20, 30, 40, 50, 60]
    assert len(Segmentation.objects.get().perplexity) == 7
    assert Segmentation.objects.get().published() is None


def test_click_clusters_are_compared_with_imported_attributes(imported):
    people = [
        (f"r{n}", *((20, "Female") if g < 2 else (50, "male")))
        for n, g in enumerate(imported.groups)
    ]
    assert (
        run("import_attributes", imported.file("p.csv", ["reader", "Age", "gender"], people))[
            "imported"
        ]
        == 400
    )
    result = run("cluster_clicks", "--sample", 200, "--cutoffs", 0.95)
    assert result["readers"] == 200
    [cut] = result["linkages"]["average"]["cuts"]
    scores = {row["split"]: row["top"]["adjusted"] for row in cut["agreement"]}
    assert scores["Women up to 28"] > 0.3 > 0.05 > abs(scores["Random"])
    with pytest.raises(CommandError, match="at least 10 readers who clicked 500"):
        run("cluster_clicks", "--reader-clicks", 500)
