from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from newsroom.intake.parsing import parse_feed
from newsroom.tables import Table
from newsroom.tables.dates import parse_time
from tests.harness.feeds import item, rss

pytestmark = pytest.mark.once


def in_feed(*dates, **options):
    items = (item("T", "/a", hours=None, more=f"<pubDate>{date}</pubDate>") for date in dates)
    return parse_feed(rss(*items), **options)


@pytest.mark.parametrize(
    ("name", "home", "utc"),
    [
        ("IST", "Asia/Kolkata", "09:00"),
        ("IST", "Asia/Jerusalem", "12:30"),
        ("IST", "Europe/Dublin", "13:30"),
        ("IST", "UTC", "09:00"),
        ("CST", "Asia/Shanghai", "06:30"),
        ("CST", "UTC", "20:30"),
        ("PST", "Asia/Manila", "06:30"),
        ("BST", "Asia/Dhaka", "08:30"),
        ("KST", "UTC", "05:30"),
        ("NZDT", "UTC", "01:30"),
        ("SGT", "UTC", "06:30"),
        ("MEZ", "UTC", "13:30"),
        ("ET", "UTC", "19:30"),
        ("Asia/Tokyo", "UTC", "05:30"),
    ],
)
def test_zone_names_in_feeds_rows_and_columns(tmp_path, name, home, utc):
    zone, moment = ZoneInfo(home), datetime.fromisoformat(f"2024-12-17 {utc}Z")
    assert in_feed(f"Tue, 17 Dec 2024 14:30:00 {name}", zone=zone).entries[0].published_at == moment
    assert parse_time(f"Tue Dec 17 14:30:00 {name} 2024", zone) == moment
    (tmp_path / "t").write_text(f"time\n2024-12-17 14:30 {name}")
    [batch] = Table(tmp_path / "t", ["time"], zone=zone).batches(times=["time"])
    assert batch["time"].to_pylist() == [moment]


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("mar., 16 jul. 2024 13:05:09 +0200", "2024-07-16 11:05:09"),
        ("Di, 05 Mär 2024 10:11:12 +0100", "2024-03-05 09:11:12"),
        ("Вт, 05 мар 2024 00:10:00 GMT", "2024-03-05 00:10"),
        ("5. März 2024", "2024-03-05"),
        ("05.03.2024 10:00 Uhr", "2024-03-05 10:00"),
        ("05.03.2024, 10.30 Uhr", "2024-03-05 10:30"),
        ("le 5 mars 2024 à 22h30", "2024-03-05 22:30"),
        ("5 de marzo de 2024 a las 10:15 p. m.", "2024-03-05 22:15"),
        ("2024年3月5日 下午3:20", "2024-03-05 15:20"),
        ("2024년 3월 5일 오전 12:20", "2024-03-05 00:20"),
        ("5 มี.ค. 2567", "2024-03-05"),
    ],
)
def test_dates_in_other_languages(text, moment):
    assert parse_time(text) == datetime.fromisoformat(moment).replace(tzinfo=UTC)


def test_the_sites_language_settles_a_month_that_two_languages_name():
    months = [parse_time("5. listopada 2024", language=code).month for code in ("pl", "hr-HR")]
    assert months == [11, 10]


@pytest.mark.slow
@pytest.mark.parametrize("text", ["März 2024", "gestern", "31 février 2024", "2024-03-05 9:00 XYZ"])
def test_what_is_no_whole_date_is_refused(text):
    with pytest.raises(ValueError):
        parse_time(text)


def test_a_zone_that_nobody_knows_makes_no_embargo():
    old, fresh = in_feed("5 Mar 2024 10:00 XYZT", "5 Mar 2999 10:00 XYZT").entries
    assert old.updated_at == datetime(2024, 3, 5, 10, tzinfo=UTC)
    assert fresh.updated_at <= datetime.now(UTC)


def test_a_feeds_other_dates_or_the_sites_custom_put_day_and_month_in_order():
    assert in_feed("01/02/2024", "01/13/2024", language="fr").entries[0].published_at.month == 1
    assert in_feed("01/02/2024", language="fr").entries[0].published_at.month == 2
    assert in_feed("01/02/2024", zone=ZoneInfo("America/Denver")).entries[0].published_at.month == 1
    assert "'01/02/2024' could not be read" in in_feed("01/02/2024").warnings[0]
