import csv
import random

import pytest
from django.core.management import CommandError
from pyarrow import parquet

from tests.harness.logged_traffic import command, read_pages


@pytest.fixture
def shuffled(node):
    """Four stories in a random slot."""
    random.seed(1)
    node.put_articles(4, section="=news")
    node.put_slot(policy="random", holdout=0.1)
    return node


def replay(*arguments):
    return command("replay", *arguments, "--json")


@pytest.mark.slow
def test_the_site_and_both_exports_give_one_answer(shuffled, tmp_path, monkeypatch):
    monkeypatch.setattr("experiments.whatif.slot_log.BATCH", 70)
    shuffled.put_slot(size=2)
    read_pages(shuffled, 500)
    own = replay("--policy", "ucb")
    assert (own["bucket"], own["uniform"]) == ("random", True)
    assert own["ctr"] > 1.2 * own["logged"]["value"]
    for name in ("log.csv", "log.parquet"):
        assert command("export_log", tmp_path / name, "--json")["rows"] == 1000
        assert replay(tmp_path / name, "--policy", "ucb")["ctr"] == pytest.approx(own["ctr"])
    table = parquet.read_table(tmp_path / "log.parquet")
    assert sum(table["click"].to_pylist()) == shuffled.stats()["clicks"]
    assert "reader" not in table.column_names
    with (tmp_path / "log.csv").open(encoding="utf-8-sig") as file:
        assert next(csv.DictReader(file))["section"] == "'=news"


def test_a_pinned_story_is_neither_scored_nor_a_candidate(shuffled):
    shuffled.put_slot(size=2, holdout=0)
    assert shuffled.cms("POST", "slots/top/pins", {"article": "a0"}).status == 201
    shuffled.put_article("a1", topic="storm")
    shuffled.cms("DELETE", "articles/a3")
    shuffled.put_article("a2", published_at="2020-01-01T00:00:00Z")
    read_pages(shuffled, 400)
    result = replay("--policy", "latest")
    assert result["rows"] == 400
    assert result["ctr"] < 0.2  # a1, the newest that is free


def test_a_second_slot_is_replayed_on_what_the_first_left_it(shuffled):
    shuffled.put_slot(policy="latest", size=2, holdout=0)
    shuffled.put_slot("side", policy="random", holdout=0)
    read_pages(shuffled, 300, "top", "side")
    assert replay("--slot", "side", "--policy", "random")["mean_weight"] == pytest.approx(1)
    assert replay("--slot", "side", "--policy", "latest")["ctr"] == pytest.approx(0.6, abs=0.12)


def test_the_goal_is_estimated_beside_clicks(shuffled):
    shuffled.put_slot(goal="weighted")
    read_pages(shuffled, 200, seconds=60)
    result = replay("--policy", "random")
    assert result["reward_estimates"]["ips"]["value"] == pytest.approx(2 * result["ctr"])


def test_a_log_without_exploration_answers_only_for_its_own_policy(shuffled):
    shuffled.put_slot(policy="editorial", holdout=0)
    read_pages(shuffled, 200)
    with pytest.raises(CommandError, match=r"About 75% .* the random policy"):
        replay("--policy", "random")
    assert replay("--policy", "editorial")["ctr"] == shuffled.stats()["clicks"] / 200


def test_another_site_has_none_of_the_log(shuffled, tmp_path):
    read_pages(shuffled, 20)
    shuffled.another_site()
    assert command("export_log", tmp_path / "x.csv", "--site", "The Rival", "--json")["rows"] == 0
    for name, extra in (("replay", ["--policy", "ucb"]), ("tune", [])):
        with pytest.raises(CommandError, match="no views"):
            command(name, "--site", "The Rival", *extra)


def test_the_slot_and_the_format_must_be_clear(shuffled, tmp_path):
    shuffled.put_slot("side")
    with pytest.raises(CommandError, match="--slot: top, side"):
        replay("--policy", "ucb")
    with pytest.raises(CommandError, match="no slot 'low'"):
        command("tune", "--slot", "low")
    with pytest.raises(CommandError, match="--format"):
        command("export_log", tmp_path / "log.txt")
    with pytest.raises(CommandError, match="Cannot write"):
        command("export_log", tmp_path / "no" / "log.parquet")


@pytest.mark.slow
def test_tune_reads_the_rollups(shuffled, short_worlds):
    read_pages(shuffled, 400)
    result = command("tune", "--workers", 1, "--seeds", 1, "--json")
    assert result["world"]["pool"] == 4
    assert 0.1 < result["world"]["ctr"] < 0.4
    assert result["current"]["policy"] == "random"
    assert result["recommended"]["ctr"] > result["current"]["ctr"]
