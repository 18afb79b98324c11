"""Figures and times as editors read them. Times follow the active time zone."""

import math
from datetime import UTC, datetime
from typing import Any

from django.utils import timezone

NOTHING = "–"
Time = datetime | float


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
    return f"{whole // 3600} h" if whole < 48 * 3600 else f"{whole // 86400:,} days"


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
    return duration(seconds if seconds < 60 else seconds // 60 * 60)


def ago(value: Any) -> str:
    return "never" if missing(value) else f"{age(value)} ago"


def person(name: str) -> str:
    """anna, for the account anna@the-example."""
    return name.rpartition("@")[0] or name
