"""Checks shared by models, serializers and imports."""

import re
from collections.abc import Collection
from datetime import datetime
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from ada_url import URL
from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator

_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_HOST = re.compile(r"[a-z0-9_-]+(?:\.[a-z0-9_-]+)*\.?")
_ORIGIN = re.compile(r"(https?://)((?:[a-z0-9_-]{1,63}\.){1,20}[a-z0-9_-]{1,63}(?::[0-9]{1,5})?)")
# Endings under which anyone can register (com, co.uk), and the end of an IP address.
_NO_OWNER = re.compile(
    r"(?!localhost$)[^.]+\.?|(ac|co|com|edu|go|gov|ne|net|or|org)\.[a-z]{2}\.?|[0-9.]+"
)
_SRCSET = re.compile(r"([^\s,]\S*+)(?:(?<=,)|([^,]*))", re.ASCII)
_SIZE = re.compile(r"\d+w(\s+\d+h)?|(\d+|\d*\.\d+)x", re.ASCII)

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


def validate_srcset(value: str) -> None:
    """As in HTML, an address may hold commas but does not end in one."""
    for url, size in _SRCSET.findall(value):
        validate_http_url(url.rstrip(","))
        if size.strip() and not _SIZE.fullmatch(size.strip()):
            raise ValidationError("After each address, give its width or density: 800w or 2x.")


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
    try:
        return URL(url).origin
    except ValueError:
        raise ValidationError(f"{url!r} has an invalid host or port.") from None


def allowed_origin(text: str) -> str:
    """An entry of a site's origins, normalised: an origin, or `https://*.example.com`."""
    if text.strip() == "*":
        raise ValidationError("“*” would let any site in. Name yours: https://*.example.com.")
    origin = origin_of(text.strip())
    host = str(urlsplit(origin).hostname)
    domain = host.removeprefix("*.")
    if "*" in domain:
        raise ValidationError(f"{text}: a * can only come first, as in https://*.example.com.")
    if ":" not in domain and not _HOST.fullmatch(domain):
        raise ValidationError(f"{text} has an invalid host.")
    if domain != host and _NO_OWNER.fullmatch(domain):
        raise ValidationError(f"{text} needs your own domain after the *: https://*.example.com.")
    return origin


def origin_allowed(origin: str, allowed: Collection[str]) -> bool:
    """A wildcard stands for subdomains at any depth, with its own scheme and port."""
    if origin in allowed:
        return "*" not in origin
    if not (match := _ORIGIN.fullmatch(origin)):
        return False
    scheme, rest = match.groups()
    while rest := rest.partition(".")[2]:
        if f"{scheme}*.{rest}" in allowed:
            return True
    return False
