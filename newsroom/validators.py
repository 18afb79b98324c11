"""Checks shared by models, serializers and imports."""

import re
from datetime import datetime
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator

_CONTROL = re.compile(r"[\x00-\x1f\x7f]")

validate_slot_name = RegexValidator(
    r"\A[A-Za-z0-9][A-Za-z0-9_.-]*\Z", "Use letters, digits, dots, hyphens and underscores."
)


def validate_id(value: str) -> None:
    if _CONTROL.search(value):
        raise ValidationError("Control characters are not allowed.")


def validate_http_url(value: str) -> None:
    try:
        parts = urlsplit(value)
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.hostname or _CONTROL.search(value):
        raise ValidationError("Enter a full address that starts with http:// or https://.")


def validate_moment(value: datetime) -> None:
    if not 1000 <= value.year <= 3000:
        raise ValidationError("The year must be between 1000 and 3000.")


def validate_time_zone(value: str) -> None:
    try:
        ZoneInfo(value)
    except (KeyError, ValueError, OSError):
        raise ValidationError(f"{value!r} is not a time zone such as Europe/Amsterdam.") from None


def validate_words(value: object) -> None:
    if not isinstance(value, list) or not all(isinstance(word, str) for word in value):
        raise ValidationError('Enter a list of texts, such as ["sport", "culture"].')


def origin_of(url: str) -> str:
    """The Origin header that a browser sends from a page at `url`."""
    validate_http_url(url)
    parts = urlsplit(url)
    try:
        host, port = str(parts.hostname).encode("idna").decode(), parts.port
    except ValueError:
        raise ValidationError(f"{url!r} has an invalid host or port.") from None
    host = f"[{host}]" if ":" in host else host
    usual = port in (None, {"http": 80, "https": 443}[parts.scheme])
    return f"{parts.scheme}://{host}" if usual else f"{parts.scheme}://{host}:{port}"
