import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

pytestmark = pytest.mark.once
HEADER = "experiment,period,bucket,views,clicks\n"


@pytest.fixture
def analyse(tmp_path):
    def run(text, *options):
        (path := tmp_path / "counts.csv").write_text(text)
        out, run.errors = StringIO(), StringIO()
        call_command("analyse", str(path), *options, stdout=out, stderr=run.errors)
        return json.loads(out.getvalue()) if "--json" in options else out.getvalue()

    return run


def rows(*periods):
    return "".join(f"e1,{p},control,20000,1000\ne1,{p},b,20000,1150\n" for p in periods)


def test_one_entry_for_each_other_bucket_and_period(analyse):
    early = "e2,1,Control,10,1\ne2,1,b,10,0\ne2,1,c,0,0\n"
    first, second, b, c = analyse(HEADER + rows(1, 2) + early, "--json")
    assert [first[key] for key in ("experiment", "bucket", "period")] == ["e1", "b", "1"]
    assert first["lift"] == second["lift"] == pytest.approx(0.15)
    assert first["low"] < second["low"] < 0.15 < second["high"] < first["high"]
    assert (b["low"], b["high"], c["lift"]) == (None, None, None)
    assert "e1, after period 2: b does 15% better than control" in analyse(HEADER + rows(1, 2))


@pytest.mark.parametrize(
    "periods",
    [
        ["2", "9", "10"],
        ["week 2", "week 9", "week 10"],
        ["2025-W52", "2026-W1", "2026-W02"],
        ["30/01/2025", "31/01/2025", "01/02/2025"],
    ],
)
def test_periods_are_put_in_order(analyse, periods):
    found = analyse(HEADER + rows(*reversed(periods)), "--json")
    assert [entry["period"] for entry in found] == periods


def test_other_labels_keep_the_files_order(analyse):
    found = analyse(HEADER + rows("Thu", "Fri", "Sat"), "--json")
    assert [entry["period"] for entry in found] == ["Thu", "Fri", "Sat"]


def test_a_spreadsheets_file_gives_the_same(analyse):
    saved = "Our test\n\n" + (HEADER.title() + rows(1, 2)).replace(",", ";")
    assert analyse(saved, "--json") == analyse(HEADER + rows(1, 2), "--json")


def test_a_period_without_the_control_adds_nothing_and_says_so(analyse):
    first, second = analyse(HEADER + rows(1) + "e1,2,b,5000,4000\n", "--json")
    assert first["low"] == second["low"]
    assert "period '2'" in analyse.errors.getvalue()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER, "no rows"),
        ("experiment,period,bucket,views\ne,1,b,1\n", "clicks"),
        (HEADER + "e,1,a,5,1\ne,1,b,5,1\n", "no bucket named 'control'"),
        (HEADER + "e,1,control,5,6\n", "line 2: clicks .* exceed views"),
        (HEADER + "e,1,control,-5,0\n", "negative"),
        (HEADER + "e,1,control,many,0\n", "not a number"),
        (HEADER + rows(1, 1), "line 4: a duplicate"),
        (HEADER + rows("01/02/2025", "02/02/2025"), "--date-order"),
    ],
)
def test_bad_files_name_the_cause(analyse, text, cause):
    with pytest.raises(CommandError, match=cause):
        analyse(text)
