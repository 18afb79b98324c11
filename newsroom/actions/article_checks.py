"""What an article's fields may hold, whether they come from the API, a feed or a file."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from django.core.exceptions import ValidationError

from newsroom import limits
from newsroom.models import Article
from newsroom.validators import validate_http_url, validate_id, validate_moment, validate_srcset

LENGTHS = {
    "id": limits.ID_LENGTH,
    "title": limits.TITLE_LENGTH,
    "url": limits.URL_LENGTH,
    "section": limits.LABEL_LENGTH,
    "topic": limits.LABEL_LENGTH,
    "text": limits.TEXT_LENGTH,
    "image_url": limits.URL_LENGTH,
    "teaser": limits.TEASER_LENGTH,
    "kicker": limits.TITLE_LENGTH,
    "image_srcset": limits.SRCSET_LENGTH,
}
LISTS = {"sections": limits.SECTIONS, "tags": limits.TAGS, "authors": limits.AUTHORS}
_SURROGATE = re.compile("[\ud800-\udfff]")


def _check_text(value: object, most: int) -> None:
    if not isinstance(value, str):
        raise ValidationError("Not a text.")
    if len(value) > most:
        raise ValidationError(f"Longer than {most:,} characters.")
    if "\0" in value:
        raise ValidationError("Null characters are not allowed.")


def _check_label(value: Any, most: int = limits.LABEL_LENGTH) -> None:
    _check_text(value, most)
    if _SURROGATE.search(value):
        raise ValidationError("Surrogate characters are not allowed.")


def check_labels(labels: object, most: int) -> None:
    if not isinstance(labels, list | tuple) or not all(isinstance(each, str) for each in labels):
        raise ValidationError('Send a list of texts, such as ["sport", "culture"].')
    if len(labels) > most:
        raise ValidationError(f"More than {most} entries.")
    for label in labels:
        _check_label(label)


def check_fields(fields: object) -> None:
    if not isinstance(fields, dict):
        raise ValidationError('Send an object, such as {"region": "north"}.')
    if len(fields) > limits.FIELDS:
        raise ValidationError(f"More than {limits.FIELDS} fields.")
    for name, value in fields.items():
        _check_label(name)
        if not name.strip():
            raise ValidationError("A field needs a name.")
        if isinstance(value, str):
            try:
                _check_label(value, limits.FIELD_LENGTH)
            except ValidationError as error:
                raise ValidationError(f"{name}: {error.messages[0]}") from None
        elif not isinstance(value, int | float | None):
            raise ValidationError(f"{name}: Send a text, a number, true or false.")
        elif isinstance(value, int | float) and not abs(value) < 2**63:
            raise ValidationError(f"{name}: Send a number this large as a text.")


def _check_status(status: object) -> None:
    if status not in Article.Status.values:
        raise ValidationError("Either published or unpublished.")


def _check_flag(flag: object) -> None:
    if not isinstance(flag, bool):
        raise ValidationError("Either true or false.")


CHECKS: dict[str, Callable[[Any], None]] = {
    "id": validate_id,
    "url": validate_http_url,
    "image_url": validate_http_url,
    "image_srcset": validate_srcset,
    "published_at": validate_moment,
    "status": _check_status,
    "paywalled": _check_flag,
    "sponsored": _check_flag,
    "fields": check_fields,
    **{name: partial(check_labels, most=most) for name, most in LISTS.items()},
}


def faults_in(row: Mapping[str, Any]) -> dict[str, str]:
    faults = {}
    for name, value in row.items():
        try:
            if name in LENGTHS:
                _check_text(value, LENGTHS[name])
            if name in CHECKS and (value or name not in LENGTHS):
                CHECKS[name](value)
        except ValidationError as error:
            faults[name] = error.messages[0]
    return faults
