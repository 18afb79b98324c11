"""Dates and times as people, spreadsheets and databases spell them."""

import re
import unicodedata
import warnings
from datetime import UTC, datetime, timedelta, tzinfo
from email.utils import parsedate_to_datetime

from dateutil import parser

from newsroom.tables.errors import Ambiguous

DATE_ORDERS = ("dmy", "mdy")
# Seconds since 1970 from 1973 to 2286; milli-, micro- and nanoseconds cannot be mistaken for them.
EPOCH_RANGE = (1e8, 1e10)
_SPREADSHEET_DAYS = (20_000, 80_000)
_SPREADSHEET_ZERO = datetime.fromisoformat("1899-12-30")
_NUMBER = re.compile(r"\d+([.,]\d+)?")
_YEAR_LAST = re.compile(r"(\d{1,2})([-/.]) ?(\d{1,2})\2 ?(\d{4}|\d{2})(?!\d)[,T]?(.*)", re.DOTALL)
_YEAR_FIRST = re.compile(r"(\d{4})([-/.]) ?(\d{1,2})\2 ?(\d{1,2})(?!\d)[,T]?(.*)", re.DOTALL)
_MAIL_DATE = re.compile(r"\w{3}, \d\d? \w{3} \d{4} \d\d:\d\d:\d\d (GMT|[-+]\d{4})")
# dateutil reads GMT+2 the POSIX way, as two hours behind; people mean ahead.
_NAMED_OFFSET = re.compile(r"(?:GMT|UTC) ?(?=[-+]\d)")
_ZONE_HOURS = {
    **{"UT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "MEZ": 1, "MESZ": 2},
    **{"EET": 2, "EEST": 3, "MSK": 3, "JST": 9, "AEST": 10, "AEDT": 11, "EST": -5, "EDT": -4},
    **{"CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
}
_ZONES = {name: hours * 3600 for name, hours in _ZONE_HOURS.items()}
_DEFAULTS = datetime.fromisoformat("2000-01-01"), datetime.fromisoformat("2004-03-03")


def date_order(text: str) -> str | None:
    """The order of day and month that this value proves its column to use, if it proves one."""
    match = _YEAR_LAST.match(text)
    if not match:
        return None
    first, second = int(match[1]), int(match[3])
    if second <= 12 < first <= 31:
        return "dmy"
    return "mdy" if first <= 12 < second <= 31 else None


def parse_time(text: str, zone: tzinfo = UTC, order: str | None = None) -> datetime:
    """The moment in UTC; a time without an offset is in `zone`.

    Raises ValueError for what is no date, and Ambiguous for 01/02/2024 without an `order`.
    """
    try:
        moment = parse_local(text, order)
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
    except OverflowError:
        raise ValueError(text) from None


def parse_local(text: str, order: str | None = None) -> datetime:
    """The moment as it is written: naive unless it names an offset."""
    if len(text) > 80:
        raise ValueError(text)
    text = unicodedata.normalize("NFKC", text).strip()
    if _NUMBER.fullmatch(text):
        return _from_number(text)
    if match := _YEAR_LAST.match(text):
        first, mark, second, year, clock = match.groups()
        # Nobody writes the month first between dots.
        order = order or date_order(text) or ("dmy" if mark == "." else None)
        if order is None and int(first) != int(second) and int(first) <= 12:
            raise Ambiguous
        month, day = (first, second) if order == "mdy" else (second, first)
        if len(year) == 2:
            year = ("20" if year < "70" else "19") + year
        text = f"{year}-{month:0>2}-{day:0>2}{clock}"
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        pass
    if match := _YEAR_FIRST.match(text):
        year, _, month, day, clock = match.groups()
        # Checked here because dateutil would quietly swap an impossible month with the day.
        text = f"{datetime.fromisoformat(f'{year}-{month:0>2}-{day:0>2}').date()} {clock}"
    return _from_words(text)


def _from_number(text: str) -> datetime:
    if text.isdigit() and len(text) in (8, 14) and text.startswith(("19", "20")):
        return datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}")
    value = float(text.replace(",", "."))
    if _SPREADSHEET_DAYS[0] <= value < _SPREADSHEET_DAYS[1]:
        return _SPREADSHEET_ZERO + timedelta(seconds=round(value * 86_400))
    for unit in (1, 1e3, 1e6, 1e9):
        if EPOCH_RANGE[0] <= value / unit < EPOCH_RANGE[1]:
            return datetime.fromtimestamp(value / unit, UTC)
    raise ValueError(text)


def _from_words(text: str) -> datetime:
    if _MAIL_DATE.fullmatch(text):  # as in feeds; far quicker than dateutil
        return parsedate_to_datetime(text.replace("-0000", "+0000"))
    text = _NAMED_OFFSET.sub("", re.sub(r" \([^)]*\)$", "", text))
    with warnings.catch_warnings():
        warnings.simplefilter("error", parser.UnknownTimezoneWarning)
        try:
            one, other = (parser.parse(text, default=day, tzinfos=_ZONES) for day in _DEFAULTS)
        except parser.UnknownTimezoneWarning:
            raise ValueError(text) from None
    if one != other:  # dateutil filled in a missing year, month or day
        raise ValueError(text)
    return one
