"""What the dashboard's and the admin's forms share."""

import json
from contextlib import suppress
from copy import copy
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.utils.functional import cached_property
from django.utils.text import Truncator

from newsroom.actions.sites import LABELS
from newsroom.actions.wording import describe_value
from newsroom.validators import validate_words


class LinesField(forms.CharField):
    """A list of texts, one a line. A JSON list is understood too."""

    widget = forms.Textarea({"rows": 3})

    def __init__(self, *, words: bool = False, most: int = 200, **options: Any) -> None:
        """With `words`, commas and spaces also separate them."""
        super().__init__(max_length=most, **options)
        self.words = words
        self.widget.attrs["maxlength"] = 20_000
        self.error_messages["max_length"] = f"Give at most {most}."

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> Any:
        text = self.prepare_value(value) or ""
        with suppress(ValueError, ValidationError, RecursionError):
            validate_words(listed := json.loads(text))
            text = "\n".join(listed)
        if "\0" in text:
            raise ValidationError("Null characters are not allowed.")
        lines = text.replace(",", " ").split() if self.words else text.splitlines()
        return [line.strip() for line in lines if line.strip()]

    def has_changed(self, initial: Any, data: Any) -> bool:
        with suppress(ValidationError):
            return bool(self.to_python(initial) != self.to_python(data))
        return True


def origins_field() -> LinesField:
    return LinesField(
        words=True,
        label=LABELS["origins"],
        required=False,
        help_text="One a line, such as https://www.example.com, or https://*.example.com for all "
        "subdomains. Only pages there get picks.",
    )


def _stored(bound: forms.BoundField) -> Any:
    """What the field would show if the form were opened now."""
    value = bound.field.prepare_value(bound.initial)
    widget = bound.field.widget
    return widget.decompress(value) if isinstance(widget, forms.MultiWidget) else value


def _differ(field: forms.Field, *values: Any) -> bool:
    first, second = (v.replace("\r\n", "\n") if isinstance(v, str) else v for v in values)
    with suppress(ValidationError):
        return field.has_changed(field.to_python(first), second)
    return True


class ChangesOnly(forms.BaseForm):
    """A form that writes only what its user changed, however long it has been open.

    Each field posts back what it showed. One left alone takes what is stored now, which is the
    form's `initial`. One that a colleague has changed as well is refused once, to say so.
    """

    def _shown_names(self, name: str) -> list[str]:
        suffixes = getattr(self.fields[name].widget, "widgets_names", [""])
        return [self.add_initial_prefix(name) + suffix for suffix in suffixes]

    def __getitem__(self, name: str) -> forms.BoundField:
        bound = super().__getitem__(name)  # here, since a form may add fields after __init__
        posted = not self.is_bound or self._shown_names(name)[0] in self.data
        bound.field.show_hidden_initial = posted and not bound.field.disabled
        return bound

    def _shown(self, bound: forms.BoundField) -> Any:
        if not bound.field.show_hidden_initial:  # posted by a script
            return _stored(bound)
        widget = bound.field.hidden_widget()
        return widget.value_from_datadict(self.data, self.files, bound.html_initial_name)

    @cached_property
    def changed_data(self) -> list[str]:
        editable = [bound for bound in self if self.is_bound and not bound.field.disabled]
        return [b.name for b in editable if _differ(b.field, self._shown(b), b.data)]

    def full_clean(self) -> None:
        changed = self.changed_data
        shown = [bound for bound in self if bound.field.show_hidden_initial]
        left_alone = [bound.field for bound in shown if bound.name not in changed]
        for field in left_alone:
            field.disabled = True  # Django then cleans the initial value
        super().full_clean()
        for field in left_alone:
            field.disabled = False
        for bound in (bound for bound in shown if bound.name in changed):
            stored = _stored(bound)
            if all(_differ(bound.field, stored, v) for v in (self._shown(bound), bound.data)):
                self._refuse_once(bound.name, stored)

    def _refuse_once(self, name: str, stored: Any) -> None:
        values = stored if isinstance(stored, list) else [stored]
        self.data = data = copy(self.data)
        for key, value in zip(self._shown_names(name), values, strict=True):
            data[key] = "" if value is None else str(value)  # type: ignore[index]
        labels = dict(getattr(self.fields[name], "choices", ()))
        now = Truncator(describe_value(labels.get(stored) if labels else self[name].initial))
        self.add_error(
            name,
            f"Someone changed this to “{now.chars(300)}” while you had the form open. "
            "Save again to replace that.",
        )

    def changes(self) -> dict[str, Any]:
        """Of a valid form: the fields that its user changed."""
        return {name: self.cleaned_data[name] for name in self.changed_data}
