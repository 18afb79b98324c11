"""The forms of the pin and rule dialogs."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from django import forms
from django.utils import timezone

from dashboard.shell.forms import MomentField
from dashboard.shell.pages import Request
from newsroom import limits
from newsroom.models import Slot
from newsroom.rule_kinds import RuleKind, RuleValue

LENGTHS = {1: "1 hour", 3: "3 hours", 6: "6 hours", 12: "12 hours", 24: "1 day", 168: "1 week"}


class TimedForm(forms.Form):
    starts_at = MomentField(label="From", required=False, help_text="Empty: now.")
    until = MomentField(label="Until", required=False, help_text="In place of the length above.")

    def __init__(self, request: Request, hours: int, endless: bool, label: str = "For") -> None:
        super().__init__(request.POST if request.method == "POST" else None)
        choices = [*LENGTHS.items(), *([(0, "Until someone lifts it")] if endless else [])]
        self.fields["lasts"] = forms.TypedChoiceField(
            label=label, coerce=int, choices=choices, initial=hours
        )

    def period(self) -> tuple[datetime, datetime | None]:
        data = self.cleaned_data
        start = max(data["starts_at"] or timezone.now(), timezone.now())
        end = start + timedelta(hours=data["lasts"]) if data["lasts"] else None
        return start, data["until"] or end


class PinDialogForm(TimedForm):
    def __init__(self, request: Request) -> None:
        super().__init__(request, 3, endless=True)
        self._places = {
            f"{slot.pk}:{n}": (slot, n)
            for slot in request.site.slots.all()
            for n in range(1, slot.size + 1)
        }
        self.fields["position"] = forms.ChoiceField(
            label="Place",
            initial=f"{request.GET.get('slot')}:{request.GET.get('position', 1)}",
            choices=[
                (key, f"{slot}, position {n}" if slot.size > 1 else slot.name)
                for key, (slot, n) in self._places.items()
            ],
        )
        self.order_fields(["position"])

    def place(self) -> tuple[Slot, int]:
        return self._places[self.cleaned_data["position"]]


def _value_field(value: RuleValue) -> forms.Field:
    if value.choices:
        return forms.TypedChoiceField(
            label=value.label, choices=value.choices, coerce=float, initial=value.usual
        )
    return forms.IntegerField(
        label=value.label, min_value=int(value.low), max_value=int(value.high), initial=value.usual
    )


class RuleDialogForm(TimedForm):
    def __init__(self, request: Request, kind: RuleKind) -> None:
        super().__init__(request, kind.hours, not kind.hours, kind.hours_label)
        self._own: dict[str, forms.Field] = {}
        if kind.for_section:
            self._own["section"] = forms.CharField(
                max_length=limits.LABEL_LENGTH,
                required=False,
                help_text="Empty: each section.",
                widget=forms.TextInput({"list": "sections"}),
            )
        if kind.value:
            self._own["value"] = _value_field(kind.value)
        self._own["slot"] = forms.ModelChoiceField(
            Slot.objects.filter(site=request.site),
            label="Where",
            required=False,
            empty_label="Every slot",
            initial=None if kind.usually_everywhere else request.GET.get("slot"),
        )
        self.fields.update(self._own)
        self.order_fields(list(self._own))

    def rule(self) -> Mapping[str, Any]:
        """Keywords for `add_rule`."""
        starts_at, until = self.period()
        own = {name: self.cleaned_data[name] for name in self._own}
        return {**own, "starts_at": starts_at, "until": until}
