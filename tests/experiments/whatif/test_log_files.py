import random
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from django.core.management import CommandError

from tests.harness.logged_traffic import command
from tests.harness.server import SHARED

pytestmark = pytest.mark.once
DATA = SHARED / "data"
RATES = {"a": 0.02, "b": 0.2, "c": 0.05}


def views(count=900, chances=(1 / 3,) * 3, **columns):
    rng, start = np.random.default_rng(0), datetime(2025, 3, 1, tzinfo=UTC)
    return [
        {
            "time": (start + timedelta(seconds=10 * number)).isoformat(),
            "article": "abc"[story],
            "click": int(rng.random() < RATES["abc"[story]]),
            "propensity": chances[story],
            **columns,
        }
        for number, story in enumerate(rng.choice(3, count, p=chances))
    ]


@pytest.fixture
def saved(tmp_path):
    def save(rows, separator=","):
        lines = [separator.join(map(str, row)) for row in (rows[0], *(r.values() for r in rows))]
        (tmp_path / "log.csv").write_text("\n".join(lines))
        return tmp_path / "log.csv"

    return save


def test_the_editors_order_comes_from_the_candidates(saved):
    rows = views(candidates="b|a|c")
    result = command("replay", saved(rows), "--policy", "editorial", "--json")
    clicks = [row["click"] for row in rows if row["article"] == "b"]
    assert result["ctr"] == pytest.approx(np.mean(clicks))
    assert result["matched"] == len(clicks)


@pytest.mark.slow
def test_order_separator_and_spelling_do_not_matter(saved):
    rows = views()
    plain = command("replay", saved(rows), "--policy", "ucb", "--json")
    respelled = [
        {
            "Timestamp": row["time"],
            "Item ID": row["article"],
            "Clicked": "TRUE" if row["click"] else "FALSE",
            "pscore": str(row["propensity"]).replace(".", ","),
        }
        for row in reversed(rows)
    ]
    assert command("replay", saved(respelled, ";"), "--policy", "ucb", "--json") == plain


def test_the_text_report_names_each_estimator(saved):
    text = command("replay", saved(views()), "--policy", "ucb", "--alpha", "0.2")
    for words in ("alpha 0.2", "Self-normalised", "Doubly robust", "Effective sample size"):
        assert words in text


def test_the_bucket_that_explores_is_chosen(saved):
    path = saved(views(3000, (0, 0, 1), bucket="control") + views(bucket="trial"))
    result = command("replay", path, "--policy", "random", "--json")
    assert (result["bucket"], result["rows"]) == ("trial", 900)
    with pytest.raises(CommandError, match="Bucket control"):
        command("replay", path, "--policy", "random", "--bucket", "control")


def test_slots_are_never_mixed(saved):
    path = saved(views(slot="top") + views(300, slot="side"))
    with pytest.raises(CommandError, match="--slot: top, side"):
        command("replay", path, "--policy", "random")
    assert command("replay", path, "--policy", "random", "--slot", "side", "--json")["rows"] == 300


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("click", 2),
        ("click", ""),
        ("propensity", 0),
        ("propensity", 1.5),
        ("propensity", ""),
        ("propensity", "high"),
        ("position", 1.5),
        ("time", "soon"),
        ("candidates", "x|y"),
        ("candidates", ""),
        ("candidates", "[1"),
    ],
)
def test_a_bad_cell_is_named_with_its_line(saved, column, value):
    rows = views(position=1, candidates="a|b|c")
    rows[40][column] = value
    with pytest.raises(CommandError, match=f"line 42: .*{column}"):
        command("replay", saved(rows), "--policy", "ucb")


def test_bad_options_are_named(saved):
    with pytest.raises(CommandError, match="no setting 'alpha'"):
        command("replay", saved(views()), "--policy", "greedy", "--alpha", "1")
    with pytest.raises(CommandError, match=r"missing\.csv"):
        command("replay", "missing.csv", "--policy", "greedy")
    with pytest.raises(CommandError, match="Cannot write"):
        command("tune", saved(views()), "--charts", "no/such/folder.html")


@pytest.mark.slow
def test_tune_on_a_file_plots_its_sweep(saved, tmp_path, short_worlds):
    page = tmp_path / "sweep.html"
    result = command(
        "tune", saved(views()), "--charts", page, "--workers", 2, "--seeds", 1, "--json"
    )
    assert result["world"]["pool"] == 3
    assert result["world"]["views_per_day"] == pytest.approx(8640, rel=0.01)
    assert result["random_ctr"] < result["recommended"]["ctr"] <= result["oracle_ctr"]
    assert "Plotly.newPlot" in page.read_text("utf-8")


@pytest.mark.skipif(not DATA.exists(), reason="needs the Open Bandit Dataset's sample")
@pytest.mark.slow
def test_open_bandit_thompson_log_recovers_the_random_policy():
    truth, estimated = (
        command("replay", DATA / f"open-bandit-{name}.csv", "--policy", "random", "--json")
        for name in ("random", "bts")
    )
    assert truth["ctr"] == pytest.approx(truth["logged"]["value"])
    assert estimated["mean_weight"] == pytest.approx(1, abs=0.05)
    for estimate in estimated["estimates"].values():
        assert estimate["low"] < truth["ctr"] < estimate["high"]
    assert "too few to rank policies" in estimated["notes"][0]


@pytest.mark.parametrize("strays", [[8], [1999], [700, 703, 709, 716, 720]])
@pytest.mark.parametrize("columns", [3, 4], ids=["without propensities", "with"])
def test_a_briefly_shown_story_leaves_a_random_log_usable(tmp_path, strays, columns):
    draw, rates = random.Random(1), {"a": 0.1, "b": 0.1, "c": 0.5, "d": 0.2, "stray": 0}
    rows = [("time", "story", "click", "propensity")]
    for n in range(2000):
        story = "stray" if n in strays else draw.choice("abcd")
        rows.append((1.7e9 + 10 * n, story, int(draw.random() < rates[story]), 0.25))
    (path := tmp_path / "log.csv").write_text(
        "\n".join(",".join(map(str, r[:columns])) for r in rows)
    )
    assert command("replay", path, "--policy", "ucb", "--json")["ctr"] == pytest.approx(
        0.47, abs=0.06
    )
