"""Readers' optional attributes, and the segments that rules make of them."""

import math
import time
from array import array
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache

import numpy as np
from django.core.exceptions import ValidationError

from experiments.engine.segmentation import attribute_rules
from experiments.engine.segmentation.attribute_rules import Attributes
from experiments.engine.segmentation.segment_table import Members
from experiments.engine.segmentation.stored_types import SegmentFields
from experiments.models import ReaderAttributes, Segmentation
from experiments.segments.publishing import draft_version, publish
from experiments.segments.reader_retention import reader_ranges
from newsroom.folding import caseless
from newsroom.models import Site
from newsroom.tables.numbers import parse_number

MAX_ATTRIBUTES, MAX_VALUE_LENGTH = 30, 100


@lru_cache(4096)
def as_number(text: str) -> str | float:
    """The number that a text spells, or else the text. In doubt, 1,234 is above a thousand."""
    if len(text) > MAX_VALUE_LENGTH:
        return text
    for decimal in ".,":
        with suppress(ValueError):
            if abs(number := parse_number(text, decimal)) < 1e15:  # longer ones are ids
                return number
    return text


def _stored(value: str | float) -> str | float:
    value = as_number(value) if isinstance(value, str) else value
    return value if isinstance(value, float) else attribute_rules.plain(value)


@lru_cache(4096)
def _comparable(value: str | float) -> str | float:
    """Earlier versions stored formatted numbers as text."""
    value = as_number(value) if isinstance(value, str) else value
    return caseless(value.strip()) if isinstance(value, str) else value


def comparable(stored: Attributes) -> Attributes:
    return {name: _comparable(value) for name, value in stored.items()}


def parse_rule(text: str) -> attribute_rules.Rule:
    return attribute_rules.parse_rule(text, _comparable)


def clean_attributes(given: object) -> dict[str, str | float]:
    """Names and values in one spelling. An empty value is no attribute."""
    if not isinstance(given, dict) or len(given) > MAX_ATTRIBUTES:
        message = f'Send an object of at most {MAX_ATTRIBUTES} values: {{"age": 28}}.'
        raise ValidationError({"attributes": message})
    values = {}
    for name, value in given.items():
        if not attribute_rules.NAME.fullmatch(name.lower()):
            raise ValidationError(
                {name[:50]: "A name has up to 40 letters, digits and underscores."}
            )
        if value is None or value == "":
            continue
        text = isinstance(value, str) and len(value) <= MAX_VALUE_LENGTH and "\0" not in value
        if not (text or (isinstance(value, int | float) and math.isfinite(value))):
            raise ValidationError(
                {name: f"Send a number, or a text of up to {MAX_VALUE_LENGTH} characters."}
            )
        values[name.lower()] = _stored(value)
    return values


def store_attributes(site: Site, by_reader: Mapping[int, Attributes]) -> None:
    """Replace these readers' attributes."""
    now = time.time()
    ReaderAttributes.objects.bulk_create(
        [
            ReaderAttributes(site_id=site.pk, reader=r, values=v, time=now)
            for r, v in by_reader.items()
        ],
        update_conflicts=True,
        unique_fields=["site_id", "reader"],
        update_fields=["values", "time"],
    )


def _all_attributes(site: Site) -> Iterator[list[tuple[int, Attributes]]]:
    rows = ReaderAttributes.objects.filter(site_id=site.pk).values_list("reader", "values")
    for span in reader_ranges(64):
        yield [(reader, comparable(values)) for reader, values in rows.filter(reader__range=span)]


def _medians(site: Site, names: set[str]) -> dict[str, float]:
    numbers = {name: array("d") for name in names}
    for block in _all_attributes(site) if names else ():
        for name, found in numbers.items():
            found.extend(v for _, a in block if isinstance(v := a.get(name), float | int))
    return {name: float(np.median(found)) for name, found in numbers.items() if found}


def apply_rules(segmentation: Segmentation) -> None:
    parsed = [parse_rule(rule["when"]) for rule in segmentation.rules]

    def members(block: list[tuple[int, Attributes]]) -> Members:
        found = [attribute_rules.first_match(parsed, values, medians) for _, values in block]
        everyone = Members(np.array([r for r, _ in block], np.int64), np.array(found, np.uint8))
        return everyone.take(everyone.segments > 0)

    with draft_version(segmentation) as draft:
        medians = _medians(segmentation.site, attribute_rules.median_attributes(parsed))
        clusters: dict[int, SegmentFields] = {
            number: {
                "name": rule["name"],
                "description": rule["when"] or "everybody else with attributes",
                "signature": {repr(parsed[number - 1]): 1.0},
            }
            for number, rule in enumerate(segmentation.rules, 1)
        }
        publish(
            draft, map(members, _all_attributes(segmentation.site)), clusters, {"medians": medians}
        )
