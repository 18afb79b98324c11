import csv
import json
import random
from datetime import UTC, datetime
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

pytestmark = pytest.mark.once
SUBJECTS = [
    ["goal", "striker", "league", "keeper", "derby", "coach"],
    ["budget", "minister", "vote", "senate", "tax", "party"],
    ["recipe", "soup", "oven", "pasta", "garlic", "bread"],
]
STORIES = 30


def at(seconds):
    return datetime.fromtimestamp(1.7e9 + seconds, UTC).isoformat()


def articles(seed=0, first=0, published=0):
    draw = random.Random(seed)
    return [
        {"id": f"a{n}", "title": " ".join(draw.sample(SUBJECTS[n % 3], 3)), "published_at": when}
        for n in range(first, first + STORIES)
        for when in [at(published) if published else ""]
    ]


def impressions(count, seed=0, first=0):
    """Reader r likes the stories whose number equals r, modulo 3."""
    draw = random.Random(seed)
    return [
        {"impression": f"i{n}", "time": at(20 * n), "reader": f"r{reader}", "article": f"a{story}"}
        | {"clicked": int(draw.random() < (0.5 if story % 3 == reader % 3 else 0.05))}
        for n in range(first, first + count)
        for reader in [draw.randrange(60)]
        for story in draw.sample(range(STORIES + 2 * first // 10), 6)
    ]


def history(seed=0, when=-100):
    draw = random.Random(seed)
    return [
        {"reader": f"r{reader}", "article": f"a{story}", "time": at(when)}
        for reader in range(60)
        for story in draw.sample(range(reader % 3, STORIES, 3), 3)
    ]


def visits(count, seed=0, first=0):
    """Story n mostly leads to story n + 1."""
    draw, rows = random.Random(seed), []
    for n in range(first, first + count):
        page = draw.randrange(STORIES + first // 10)
        story = (page + 1 if draw.random() < 0.7 else draw.randrange(STORIES)) % STORIES
        previous = f"a{page}" if n % 4 else ""
        labels = {"source": draw.choice(["search", "social"]), "reader": f"r{draw.randrange(900)}"}
        rows.append({"time": at(10 * n), "article": f"a{story}", "previous": previous, **labels})
    return rows


@pytest.fixture
def backtest(tmp_path):
    def run(*options, **tables):
        for name, rows in tables.items():
            with (tmp_path / f"{name}.csv").open("w", newline="") as file:
                if isinstance(rows, str):
                    file.write(rows)
                else:
                    csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
        files = [f"--{name}={tmp_path / name}.csv" for name in tables]
        out, output = StringIO(), tmp_path / "output.csv"
        call_command(
            "backtest", *files, f"--output={output}", *options, stdout=out, stderr=StringIO()
        )
        run.report = json.loads(out.getvalue()) if "--json" in options else out.getvalue()
        return list(csv.DictReader(output.read_text().splitlines()))

    return run


@pytest.mark.slow
def test_impressions_are_scored_by_taste_and_from_the_past_alone(backtest):
    log = impressions(200)
    rows = backtest("--json", articles=articles(), history=history(), impressions=log)
    assert [(r["impression"], r["article"]) for r in rows] == [
        (r["impression"], r["article"]) for r in log
    ]
    auc = backtest.report["auc"]
    assert auc["abovefold"]["low"] > 0.7 > auc["one_ranking"]["high"]
    assert "not lift" in backtest.report["note"]

    # Other clicks on the last impression that both share, then other readers, reads and articles.
    kept = 6 * 120
    last = [row | {"clicked": 1 - row["clicked"]} for row in log[kept - 6 : kept]]
    changed = backtest(
        articles=articles() + articles(1, STORIES) + articles(2, 100, published=20 * 120),
        history=history() + history(1, when=20 * 119),
        impressions=log[: kept - 6] + last + impressions(30, 1, 120),
    )
    assert changed[:kept] == rows[:kept]


@pytest.mark.slow
def test_a_box_offers_what_is_read_next_from_the_past_alone(backtest, tmp_path):
    log, charts = visits(600), tmp_path / "charts.html"
    rows = backtest("--size=2", "--json", f"--charts={charts}", visits=log, articles=articles())
    for visit, row in list(zip(log, rows, strict=True))[20:]:
        assert len(set(row["offered"].split()) - {visit["previous"]}) == 2
    assert backtest.report["hit_rate"]["over_most_read"]["low"] > 3
    assert "prediction, not lift" in charts.read_text()

    later = articles(1, STORIES) + articles(2, 100, published=10 * 400)
    other = [*log[:399], log[399] | {"article": "a31"}, *visits(50, 1, 400)]
    changed = backtest("--size=2", visits=other, articles=articles() + later)
    assert [row["offered"] for row in changed[:400]] == [row["offered"] for row in rows[:400]]
    assert "One ranking" in backtest.report and "prediction, not lift" in backtest.report


def test_rows_out_of_order_are_run_in_time_order_and_written_in_their_own(backtest):
    log = visits(40)
    rows = backtest("--json", visits=log)
    report = backtest.report
    assert backtest("--json", visits=log[::-1]) == rows[::-1]
    assert backtest.report == report


def test_a_log_too_short_to_measure_says_so(backtest):
    assert backtest(visits="time,article\n2025-01-01T10:00Z,a\n")[0]["offered"] == ""
    assert "too few for an interval" in backtest.report
    (row,) = backtest(articles=articles(), impressions=impressions(1)[:1])
    assert float(row["score"]) > 0
    assert "no impressions" in backtest.report


def test_a_word_for_nobody_is_no_reader(backtest):
    log = impressions(15)
    nameless = backtest(articles=articles(), impressions=[r | {"reader": ""} for r in log])
    assert nameless == backtest(
        articles=articles(), impressions=[r | {"reader": "null"} for r in log]
    )


SHOWN = "impression,time,reader,article,clicked\n1,2025-01-01T10:00Z,r,a0,1\n"
ONE = {"articles": "id,title\na0,Soup\n"}


@pytest.mark.parametrize(
    ("options", "tables", "message"),
    [
        ([], {}, "either --impressions or --visits"),
        ([], {"impressions": SHOWN}, "needs --articles"),
        (["--size=0"], {"visits": "time,article\n"}, "--size must be from 1 to 30"),
        ([], {"visits": "time,article\n"}, "has no rows"),
        ([], {"visits": "time,page\n1,2\n"}, "no column named 'article'"),
        ([], {"visits": "time,article\nsoon,a\n"}, "line 2: time 'soon'"),
        (["--visits=/nowhere/visits.csv"], {}, "visits.csv"),
        ([], {"impressions": SHOWN, "articles": "id,name\na0,x\n"}, "no column named 'title'"),
        ([], {"impressions": SHOWN + "1,2025-01-01T10:00Z,r,a1,maybe\n", **ONE}, "line 3: clicked"),
        ([], {"impressions": SHOWN + "1,2025-01-01T10:00Z,s,a1,0\n", **ONE}, "an id of its own"),
        (["--charts=/nowhere/a.html"], {"visits": "time,article\n"}, "a folder that exists"),
    ],
)
def test_bad_input_is_named(backtest, options, tables, message):
    with pytest.raises(CommandError, match=message):
        backtest(*options, **tables)


def test_it_never_writes_over_a_log(backtest, tmp_path):
    with pytest.raises(CommandError, match="would overwrite --visits"):
        backtest(f"--output={tmp_path}/visits.csv", visits=visits(3))


def test_the_text_model_setting_applies(backtest, settings, tmp_path):
    settings.TEXT_MODEL = str(tmp_path / "absent")
    with pytest.raises(CommandError, match="ABOVEFOLD_TEXT_MODEL"):
        backtest(impressions=SHOWN, **ONE)
