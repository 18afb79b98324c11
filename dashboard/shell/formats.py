"""Figures and times as editors read them. Times follow the active time zone."""

import math
from datetime import UTC, datetime
from typing import Any

from django.utils import timezone

from newsroom.actions.wording import describe_person

NOTHING = "–"
Time = datetime | float
_AGE_UNITS = ((48 * 3600, 86400), (3600, 3600), (60, 60))  # from which age, in whole what


def missing(value: Any) -> bool:
    return value is None or value == "" or (isinstance(value, float) and not math.isfinite(value))


def local(value: Time) -> datetime:
    moment = value if isinstance(value, datetime) else datetime.fromtimestamp(value, UTC)
    return timezone.localtime(moment)


def number(value: Any, digits: int = 0) -> str:
    return NOTHING if missing(value) else f"{value:z,.{digits}f}".replace("-", "−")


def signed(value: Any) -> str:
    return ("+" if not missing(value) and round(value) > 0 else "") + number(value)


def compact(value: Any) -> str:
    """12,345 stays; 1,234,567 becomes 1.23M."""
    if missing(value) or abs(value) < 99_999.5:
        return number(value)
    if abs(value) < 999_500:
        return number(value / 1e3) + "k"
    return number(value / 1e6, 2 if abs(value) < 1e7 else 1) + "M"


def percent(value: Any, digits: int = 1) -> str:
    return NOTHING if missing(value) else number(100 * value, digits) + "%"


def change(value: Any, digits: int = 1) -> str:
    rise = not missing(value) and round(100 * value, digits) > 0
    return "+" * rise + percent(value, digits)


def duration(seconds: Any) -> str:
    if missing(seconds):
        return NOTHING
    whole = round(seconds)
    if whole < 60:
        return f"{whole} s"
    if whole < 600 and whole % 60:
        return f"{whole // 60} min {whole % 60} s"
    if whole < 3600:
        return f"{whole // 60} min"
    hours, minutes = divmod(whole // 60, 60)
    if hours < 48:
        return f"{hours} h" + (f" {minutes} min" if minutes else "")
    return f"{hours // 24:,} days" + (f" {hours % 24} h" if hours % 24 else "")


def clock(value: Time) -> str:
    """09:12; in the hour that occurs twice, with the zone's name."""
    moment = local(value)
    twice = moment.utcoffset() != moment.replace(fold=1 - moment.fold).utcoffset()
    return f"{moment:%H:%M %Z}" if twice else f"{moment:%H:%M}"


def day(value: Time) -> str:
    moment = local(value)
    year = "" if abs(moment - timezone.now()).days < 180 else f" {moment.year}"
    return f"{moment.day} {moment:%b}{year}"


def when(value: Any) -> str:
    """09:12 today, else 3 Mar 09:12."""
    if missing(value):
        return NOTHING
    today = local(value).date() == timezone.localdate()
    return clock(value) if today else f"{day(value)} {clock(value)}"


def age(value: Any) -> str:
    if missing(value):
        return NOTHING
    seconds = max(0.0, timezone.now().timestamp() - local(value).timestamp())
    unit = next((unit for least, unit in _AGE_UNITS if seconds >= least), 1)
    return duration(seconds // unit * unit)


def ago(value: Any) -> str:
    return "never" if missing(value) else f"{age(value)} ago"


person = describe_person
