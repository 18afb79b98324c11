import csv
import io
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from newsroom.tables import Column, RowError, Table, TableError, csv_lines

pytestmark = pytest.mark.once

COLUMNS = ["name", Column("views", aliases=("impressions",)), Column("time", required=False)]
MOMENT = datetime(2024, 3, 13, 14, 30, tzinfo=UTC)


@pytest.fixture
def table(tmp_path):
    def make(content, columns=COLUMNS, **options):
        path = tmp_path / "t.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return Table(path, columns, **options)

    return make


def by_rows(table):
    return [(row["name"], row.number("views"), row.time("time")) for row in table.rows()]


def by_batches(table):
    batches = table.batches(times=["time"], numbers=["views"])
    return [tuple(row.values()) for batch in batches for row in batch.to_pylist()]


both_ways = pytest.mark.parametrize("read", [by_rows, by_batches])


@both_ways
@pytest.mark.parametrize(
    "content",
    [
        "name,views,time\nZoë,12,2024-03-13T14:30:00Z",
        "\ufeffName ; VIEWS;Time\r\n\r\nZoë ;12,0;13.03.2024 14:30\r\n;;\r\n",
        "sep=|\nname|Impressions|time\nZoë|12|1710340200\n",
        'Report for "March\n\nMade by,the desk\n\ntime\tname\tviews\n3/13/24 2:30 PM\tZoë\t12\n',
        'name, views, time\n   \n "Zoë", "12", "13 March 2024, 15:30 +01:00"  \n',
        "name,views,time,\rZoë,12,1710340200000,\r",
        "name,views,time,note\nZoë,12,45364.604166667\n",
        '{"Name": "Zoë", "views": 12, "time": "Wed, 13 Mar 2024 09:30:00 EST"}\n\n',
        '[\n{"name": "Zoë", "views": 12.0, "time": "2024/3/13 16:30 GMT+2"}]',
    ],
)
def test_ways_of_saving_give_one_result(table, read, content):
    assert read(table(content)) == [("Zoë", 12, MOMENT)]


@both_ways
@pytest.mark.parametrize(
    "time", [MOMENT, MOMENT.replace(tzinfo=None), 1710340200, "2024-03-13 14:30"]
)
def test_parquet(tmp_path, read, time):
    pq.write_table(pa.table({"Time": [time], "views": [12], "name": [7]}), tmp_path / "t")
    assert read(Table(tmp_path / "t", COLUMNS)) == [("7", 12, MOMENT)]


@both_ways
@pytest.mark.parametrize("time", ["2024-03-13 15:30", "13/03/2024 15:30:00", "20240313153000"])
def test_a_time_without_an_offset_is_in_the_given_zone(table, read, time):
    rows = read(table(f"name,views,time\na,1,{time}", zone=ZoneInfo("Europe/Oslo")))
    assert rows[0][2] == MOMENT


@both_ways
def test_ambiguous_dates_are_settled_by_the_column_or_an_option(table, read):
    start = "name,views,time\na,1,01/02/2024 10:00\n"
    assert read(table(start + "b,1,13/02/2024 10:00"))[0][2].month == 2
    assert read(table(start + "b,1,02/13/2024 10:00"))[0][2].month == 1
    assert read(table(start, date_order="mdy"))[0][2].month == 1
    for undecided in (start, start + "b,1,13/02/2024\nc,1,02/13/2024"):
        with pytest.raises(TableError, match=r"line 2: time '01/02/2024 10:00'.*--date-order"):
            read(table(undecided))


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["1.234", "0,5"], 1234),
        (["1.234", "0.5"], 1.234),
        (["1,234", "1,234,567"], 1234),
        (["1 234,5"], 1234.5),
        (["(12)"], -12),
        (["−3,5 %"], -0.035),
        (["1e-3"], 0.001),
    ],
)
def test_numbers(table, cells, first):
    read = table("n;x\n" + "\n".join(f"{cell};" for cell in cells), ["n"])
    assert next(read.rows()).number("n") == first
    assert next(read.batches(numbers=["n"]))["n"][0].as_py() == first


def test_a_count_has_no_decimals_but_another_number_may(table):
    row = next(table("n;x\n1.234;", ["n"]).rows())
    assert row.integer("n") == 1234
    with pytest.raises(TableError, match="--decimal"):
        row.number("n")


@both_ways
@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("b,many,2024-03-13", "views 'many' is not a number"),
        ("b,nan,2024-03-13", "views 'nan' is not a number"),
        ("b,,2024-03-13", "views is empty"),
        ("b,1,March", "time 'March' is not a date"),
        ("b,1,2024-13-03", "time '2024-13-03' is not a date"),
        ("b,c,1,2024-03-13", "4 cells, but the header has 3"),
        ('b,1,"2024-03-13\nc,1,2024-03-13', "a quoted cell, which runs on to line 6"),
    ],
)
def test_a_bad_row_is_named_by_its_line(table, read, line, reason):
    with pytest.raises(RowError, match=f"t.csv, line 5: {reason}"):
        read(table(f"Title\nname,views,time\na,1,2024-03-13\n\n{line}\n"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("name,clicks\na,1", "no column named 'views'. Its columns: 'name', 'clicks'"),
        ("name,views,Views\n", "two columns named 'views'"),
        ("name,views\nZoë,1".encode("latin-1"), "not UTF-8"),
        ("name,views\n".encode("utf-16"), "not UTF-8"),
        (b"PK\x03\x04", "workbook"),
        (b"PAR1 cut short", "not a readable Parquet"),
    ],
)
def test_an_unreadable_file_names_the_cause(table, content, message):
    with pytest.raises(TableError, match=message):
        list(table(content).rows())


def test_the_fast_path_hands_over_to_the_row_reader_without_losing_a_row(table):
    lines = [f"{'r' * 200}{number},1,x" for number in range(30_000)]
    lines[25_000] = "short,1"
    names = [
        name
        for batch in table("name,views,note\n" + "\n".join(lines)).batches()
        for name in batch["name"].to_pylist()
    ]
    assert names == [line.partition(",")[0] for line in lines]


def test_written_text_cannot_run_as_a_formula():
    text = "".join(csv_lines(["title", "n"], [["=1+1", -2], [" @x", 0.5], ["a;=b", None]]))
    assert '"a;=b"' in text
    assert list(csv.reader(io.StringIO(text)))[1:] == [
        ["'=1+1", "-2"],
        ["' @x", "0.5"],
        ["a;=b", ""],
    ]
    assert list(csv_lines(["id"], [["-a"]], spreadsheet=False)) == ["id\n", "-a\n"]


def test_both_ways_agree_on_offsets_and_fractions(table):
    times = ["2024-03-13 14:30:00.25 UTC", "13 Mar 2024 3:30 pm +0100", "13/03/2024 09:30 EST"]
    times += ["2024-03-13T15:30:00.123456789", "2024-10-27 02:30"]
    content = "name,views,time\n" + "\n".join(f"a,1,{time}" for time in times)
    read = table(content, zone=ZoneInfo("Europe/Oslo"))
    assert by_batches(read) == by_rows(read)
    assert {time.replace(microsecond=0) for *_, time in by_rows(read)[:4]} == {MOMENT}
