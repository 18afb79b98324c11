"""A slot's filters, checked against what the site's articles have."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.core.exceptions import ValidationError

from newsroom import limits
from newsroom.actions.article_checks import check_fields, check_labels
from newsroom.folding import caseless, distinct
from newsroom.forms import LinesField
from newsroom.models import Site, Slot
from newsroom.search import recent_labels
from newsroom.slot_filters import LISTS, field_text

NAME_LISTS = [*LISTS, *(f"exclude_{kind}" for kind in LISTS)]
FIELD_MAPS = ["fields", "exclude_fields"]


def known_names(site: Site, setting: str = "sections") -> set[str]:
    """Caseless, as pools compare them."""
    return set(map(caseless, recent_labels(site, setting.removeprefix("exclude_"))))


def split_names(slot: Slot, setting: str, names: Iterable[str], typed: bool = False) -> list[str]:
    """Read "Sport, Local" as two, unless the slot or its site's articles have that name.

    A name from a JSON list is split only if articles have one of its parts.
    """
    names = distinct(names)
    if not any("," in name or ";" in name for name in names):
        return names
    known = known_names(slot.site, setting) | set(map(caseless, getattr(slot, setting)))
    found = []
    for name in names:
        parts = [part.strip() for part in name.replace(";", ",").split(",")]
        listed = caseless(name) not in known and (typed or known & set(map(caseless, parts)))
        found += parts if listed else [name]
    return distinct(found)


def field_values(given: object) -> dict[str, list[Any]]:
    """Each field's list of values. One value may come without a list."""
    if not isinstance(given, dict):
        raise ValidationError('Send an object, such as {"region": ["north", "east"]}.')
    if len(given) > limits.FILTER_FIELDS:
        raise ValidationError(f"More than {limits.FILTER_FIELDS} fields.")
    lists = {name: v if isinstance(v, list) else [v] for name, v in given.items() if v is not None}
    for name, values in lists.items():
        if len(values) > limits.FILTER_NAMES:
            raise ValidationError(f"More than {limits.FILTER_NAMES} values for one field.")
        for value in values:
            check_fields({name: [] if value is None else value})
    return {name: values for name, values in lists.items() if values}


def check_filters(slot: Slot) -> None:
    """Also puts the fields' values in lists."""
    for setting in (*NAME_LISTS, *FIELD_MAPS):
        try:
            if setting in FIELD_MAPS:
                setattr(slot, setting, field_values(getattr(slot, setting)))
            else:
                check_labels(getattr(slot, setting), limits.FILTER_NAMES)
        except ValidationError as error:
            raise ValidationError({setting: error.messages}) from None
    for kind in LISTS:
        wanted = set(map(caseless, getattr(slot, kind)))
        if both := [name for name in getattr(slot, f"exclude_{kind}") if caseless(name) in wanted]:
            message = f"The slot cannot both ask for “{both[0]}” and leave it out."
            raise ValidationError({f"exclude_{kind}": message})


def field_lines(fields: dict[str, list[Any]]) -> list[str]:
    return [f"{name} = {field_text(value)}" for name, values in fields.items() for value in values]


class FieldValuesField(LinesField):
    """Lines of `name = value`, for a filter on the site's own fields."""

    def prepare_value(self, value: Any) -> Any:
        return super().prepare_value(field_lines(value) if isinstance(value, dict) else value)

    def clean(self, value: Any) -> dict[str, list[str]]:
        fields: dict[str, list[str]] = {}
        for line in super().clean(value):
            name, equals, text = map(str.strip, line.partition("="))
            if not (name and equals):
                raise ValidationError(f"Write “{line[:100]}” as name = value: region = north.")
            fields.setdefault(name, []).append(text)
        return fields


def filter_fields() -> dict[str, forms.Field]:
    """For the dashboard's form and the admin's."""
    fields: dict[str, forms.Field] = {}
    for name in NAME_LISTS:
        empty = "none" if name.startswith("exclude_") else "all"
        help_text = f"One a line, or with commas. Empty: {empty}."
        fields[name] = LinesField(required=False, help_text=help_text)
    for name in FIELD_MAPS:
        help_text = "One a line, such as region = north."
        fields[name] = FieldValuesField(required=False, help_text=help_text)
    for name, help_text in (("paywalled", ""), ("sponsored", "A pin can always place one.")):
        fields[name] = forms.ChoiceField(choices=Slot.Takes, required=False, help_text=help_text)
    return fields
