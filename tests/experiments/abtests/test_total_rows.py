"""Rows of totals in an export count nowhere."""

import pytest

from experiments.abtests.count_files import read_counts
from newsroom.tables import Table, TableError

pytestmark = pytest.mark.once
HEADER = "experiment,period,bucket,views,clicks\n"
ROWS = "e,1,control,100,5\ne,1,b,100,6\ne,2,control,300,9\ne,2,b,200,8\n"
COUNTS = {"1": {"control": (100, 5), "b": (100, 6)}, "2": {"control": (300, 9), "b": (200, 8)}}


@pytest.fixture
def read(tmp_path):
    def run(text):
        (path := tmp_path / "counts.csv").write_text(HEADER + text)
        return read_counts(path)

    return run


@pytest.mark.parametrize(
    "totals",
    [
        "e,Total,control,400,14\ne,Total,b,300,14\n",
        "e,GESAMT:,control,399,14\n",
        "e,Dec 2026 total,control,100,5\n",
        "e,Samtals,control,400,14\ne,Samtals,b,300,14\n",
        "e,,control,400,14\ne,,b,300,14\n",
        "e,1,All,200,11\ne,2,All,500,17\ne,Total,All,700,28\n",
        "e,1 Total,,200,11\ne Total,,,700,28\nGrand Total,,,700,28\n",
        "Total,1,control,100,5\nTotal,1,b,100,6\n",
        ",,,700,28\n",
        ",,,700,28,Heildartala\n",
    ],
)
def test_totals_are_left_out_wherever_they_stand(read, totals):
    assert read(ROWS + totals) == read(totals + ROWS) == {"e": COUNTS}


def test_what_only_looks_like_a_total_stays(read):
    assert read("e,Total,control,9,1\ne,Total,b,8,2\n")["e"]["Total"]["b"] == (8, 2)
    assert read(ROWS + "e,1,All,200,11\ne,2,All,50,1\n")["e"]["1"]["All"] == (200, 11)
    assert read(ROWS + ROWS.replace("e,", "Total redesign,"))["Total redesign"] == COUNTS
    with pytest.raises(TableError, match="line 6: period is empty"):
        read(ROWS + "e,,b,50,1\n")


@pytest.mark.parametrize("rows", ["a,1\nb,2\nTotal,3\n\n", ",3,Grand total\na,1\nb,2\n"])
def test_every_table_drops_its_total_row(tmp_path, rows):
    (path := tmp_path / "table.csv").write_text(f"name,count\ntotal,7\n{rows}")
    table, names = Table(path, ["name", "count"]), ["total", "a", "b"]
    assert [row["name"] for row in table.rows()] == names
    assert [name for batch in table.batches() for name in batch["name"].to_pylist()] == names
