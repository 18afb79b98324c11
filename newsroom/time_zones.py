"""The machine's time zone, and naming the newsroom's on forms."""

import os
import warnings
from contextlib import suppress
from zoneinfo import ZoneInfo

import tzlocal
from django.utils import timezone
from django.utils.functional import lazy

_TZ = os.environ.get("TZ", "")  # read before Django's settings load and overwrite it


def _with_zone(help_text: str = "") -> str:
    return f"{timezone.get_current_timezone_name()} time. {help_text}".strip()


with_zone = lazy(_with_zone, str)  # a time field's help, once the request's zone is known


def machine_zone() -> str:
    """Its IANA name, or UTC if it has none."""
    djangos = os.environ.get("TZ", "UTC")
    os.environ["TZ"] = _TZ
    try:
        with suppress(KeyError, ValueError, OSError), warnings.catch_warnings(action="ignore"):
            return ZoneInfo(tzlocal.get_localzone_name() or "UTC").key.replace("Etc/UTC", "UTC")
        return "UTC"
    finally:
        os.environ["TZ"] = djangos
