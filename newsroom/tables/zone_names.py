"""What a name such as IST or NZDT stands for."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from email.utils import parsedate_tz
from functools import cache, lru_cache
from zoneinfo import ZoneInfo, available_timezones


def _in_use(zone: tzinfo) -> dict[str, timedelta]:
    year = datetime.now(UTC).year
    seasons = (datetime(year, month, 15, tzinfo=zone) for month in (1, 7))
    return {str(day.tzname()).upper(): day.utcoffset() or timedelta() for day in seasons}


@cache
def _meanings() -> dict[str, set[timedelta]]:
    """The time zone database has every meaning of its names, and dateparser has more names."""
    from dateparser.timezones import timezone_info_list

    meanings = defaultdict(set)
    for key in available_timezones():
        for name, offset in _in_use(ZoneInfo(key)).items():
            meanings[name].add(offset)
    for group in timezone_info_list:
        for name, seconds in group["timezones"]:
            meanings.setdefault(name.upper(), {timedelta(seconds=seconds)})
    return dict(meanings)


@lru_cache(256)
def named_zone(name: str, home: tzinfo) -> tzinfo | None:
    """Its meaning at `home`, else in mail and RSS, else the one that is least like an embargo."""
    if "/" in name:
        return ZoneInfo(name) if name in available_timezones() else None
    local = _in_use(home)
    if name in local:
        return timezone(local[name])
    # The database only numbers many zones, whose own names are taken: BST in Dhaka, AST in Riyadh.
    if (name, *local) in (("BST", "+06"), ("AST", "+03")):
        return home
    if name in ("ET", "CT", "MT", "PT"):  # these follow summer time
        cities = {"E": "New_York", "C": "Chicago", "M": "Denver", "P": "Los_Angeles"}
        return ZoneInfo(f"America/{cities[name[0]]}")
    mail = parsedate_tz(f"1 Jan 2000 00:00 {name}")
    if mail and mail[9]:
        return timezone(timedelta(seconds=mail[9]))
    if not (meanings := _meanings().get(name)):
        return None
    return timezone(max(meanings & {*local.values()} or meanings))
