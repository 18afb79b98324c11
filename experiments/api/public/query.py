"""Reading a query string. Django's QueryDict would lose which commas were encoded."""

import re
from urllib.parse import unquote_plus

from experiments.api.public.errors import malformed
from newsroom import limits


def pairs(query: str) -> list[tuple[str, str]]:
    """Names, with values that are still encoded."""
    return [(name, value) for name, _, value in (part.partition("=") for part in query.split("&"))]


def take(query: str, name: str) -> tuple[str, str]:
    """One parameter's encoded value, and the query without it."""
    head, _, tail = f"&{query}".partition(f"&{name}=")
    value, _, tail = tail.partition("&")
    return value, f"{head}&{tail}"


def decode(text: str, field: str) -> str:
    """A query value, which WSGI hands over as Latin-1."""
    try:
        if not text.isascii():
            text = text.encode("latin-1").decode()
        return unquote_plus(text, errors="strict") if "%" in text or "+" in text else text
    except UnicodeError:
        raise malformed(field, "This is not UTF-8.") from None


def check_id(value: str, field: str, longest: int = limits.ID_LENGTH) -> str:
    if len(value) > longest:
        raise malformed(field, f"An id has at most {longest} characters.")
    if not value.isprintable() and re.search(r"[\x00-\x1f\x7f]", value):
        raise malformed(field, "Control characters are not allowed.")
    return value


def check_label(value: str, field: str) -> str:
    if len(value := value.strip()) > limits.LABEL_LENGTH:
        raise malformed(field, f"A label has at most {limits.LABEL_LENGTH} characters.")
    return check_id(value, field)
