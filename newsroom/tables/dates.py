"""Dates and times as people, spreadsheets and databases spell them."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import Any

from dateutil import parser

from newsroom.tables.errors import Ambiguous
from newsroom.tables.zone_names import named_zone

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
_ZONE_NAME = re.compile(r"(?<=[\d ])(?![AP]M\b)([A-Z]{2,5}|[A-Z]\w+/[\w/]+)(?=( \d{4})?$)")
_CLOCK = re.compile(r"(?<![\d:+-])(\d\d?):([0-5]\d)(?::([0-5]\d))?(?![\d:])")
# 10h30, 10.30 Uhr, kl. 10.30, 10時30分 and 10 Uhr
_OTHER_CLOCK = re.compile(
    r"(?<= )(\d\d?)(?:(?: ?h ?|\.|[時时点시] ?)(\d\d)[分분]?(?![\d.])|(?= Uhr))"
)
_WEEKDAY = re.compile(
    r"^[^\d\s,]+(?:,\s*|\s+)(?=\d\d?\.?(?: de)? [^\d\s,]+(?: de)?,? \d\d(\d\d)?\b(?!:))"
)
_THAI = re.compile("[ก-ฮ]")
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


def parse_time(
    text: str, zone: tzinfo = UTC, order: str | None = None, language: str = ""
) -> datetime:
    """The moment in UTC; a time without an offset is in `zone`. `language` is tried first.

    Raises ValueError for what is no date, and Ambiguous for 01/02/2024 without an `order`.
    """
    try:
        moment = parse_local(text, order, zone, language)
        return (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(UTC)
    except OverflowError:
        raise ValueError(text) from None


def parse_local(
    text: str, order: str | None = None, home: tzinfo = UTC, language: str = ""
) -> datetime:
    """The moment as it is written: naive unless it names a zone, as understood at `home`."""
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
    return _from_words(text, home, language)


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


def _from_words(text: str, home: tzinfo, language: str) -> datetime:
    if _MAIL_DATE.fullmatch(text):  # as in feeds; far quicker than dateutil
        with suppress(ValueError):
            return parsedate_to_datetime(text.replace("-0000", "+0000"))
    text = _NAMED_OFFSET.sub("", re.sub(r" \([^)]*\)$", "", text))
    text, zone = re.sub(r"\b([ap])\. m\.", r"\1m", text), None
    if ":" in text and (name := _ZONE_NAME.search(text, text.index(":"))):
        if not (zone := named_zone(name[0], home)):
            raise ValueError(text)
        text = text[: name.start()].strip() + text[name.end() :]
    # A weekday adds nothing, and Spanish "mar." is Tuesday as well as March.
    text = _OTHER_CLOCK.sub(lambda m: f"{m[1]}:{m[2] or '00'}", _WEEKDAY.sub("", text))
    try:
        one, other = (parser.parse(text, default=day, tzinfos=_offset) for day in _DEFAULTS)
    except ValueError:
        one = other = _from_any_language(text, language)
    if one != other:  # dateutil filled in a missing year, month or day
        raise ValueError(text)
    if one.year > 2400 and _THAI.search(text):  # Thailand counts from the Buddha
        one = one.replace(year=one.year - 543)
    return one.replace(tzinfo=zone) if zone and not one.tzinfo else one


def _offset(name: str | None, seconds: int | None) -> int | None:
    if name and seconds is None:
        raise ValueError(name)
    return seconds


def _from_any_language(text: str, language: str) -> datetime:
    """dateparser takes milliseconds, so it sees each day with a few stand-in times only."""
    if not re.search(r"\d{4}|\d \D+ \d\d \d", text) or not any(map(str.isalpha, text)):
        raise ValueError(text)
    later = timedelta()
    if clock := _CLOCK.search(text):
        hour, minutes, seconds = (int(part or 0) for part in clock.groups())
        stand_in = 1 if 0 < hour < 12 else 13 if 12 < hour < 24 else hour
        later = timedelta(hours=hour - stand_in, minutes=minutes, seconds=seconds)
        text = f"{text[: clock.start()]}{stand_in:02}:00{text[clock.end() :]}"
    language = re.split("[-_]", language)[0]
    # Failing takes longest, so words that make no date are tried once, with stand-in numbers.
    pattern = re.sub(r"(?<![\d:+])\d\d(?![\d:])", "11", re.sub(r"\b20\d\d\b", "2011", text))
    moment = _translated(pattern, language) and _translated(text, language)
    if not moment or moment.year < 1900:  # another calendar's
        raise ValueError(text)
    return moment + later


@lru_cache(2**14)
def _translated(text: str, language: str) -> datetime | None:
    """The site's language comes first: "listopad" is November in Polish and October in Croatian."""
    order = "YMD" if re.match(r"\d{4}", text) else "DMY"
    for first in dict.fromkeys((language, "")):
        with suppress(ValueError):  # it does not know the language
            if (
                moment := _translator(first, order, not _THAI.search(text))
                .get_date_data(text)
                .date_obj
            ):
                offset = moment.utcoffset()
                zone = None if offset is None else timezone(offset)
                return datetime.combine(moment.date(), moment.time(), zone)
    return None


@lru_cache(32)
def _translator(language: str, order: str, without_accents: bool) -> Any:
    """Without its vowel signs, March in Thai is January."""
    from dateparser.date import DateDataParser  # slow to load, and seldom needed

    settings = {"PARSERS": ["absolute-time"], "STRICT_PARSING": True, "DATE_ORDER": order}
    settings["NORMALIZE"] = without_accents
    return DateDataParser([language] if language else None, settings=settings)
