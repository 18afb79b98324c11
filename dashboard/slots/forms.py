from typing import Any, cast

from django import forms
from django.http import QueryDict

from experiments.engine.goals import GOAL_SETTINGS, Goal, goal_choices
from experiments.engine.policies import POLICY_LABELS
from experiments.segments.naming import choices
from newsroom import limits
from newsroom.models import Site, Slot
from newsroom.validators import validate_slot_name

PLAIN = ("size", "pool_size", "max_age_hours", "policy", "goal", "segmentation")
SWITCHES = ("allow_repeats", "remember_readers")


def _help(name: str) -> str:
    return str(Slot._meta.get_field(name).help_text)  # type: ignore[union-attr]


class SlotForm(forms.Form):
    name = forms.CharField(
        max_length=limits.SLOT_NAME_LENGTH,
        validators=[validate_slot_name],
        help_text="As in data-abovefold-slot on your page.",
    )
    size = forms.IntegerField(
        label="Positions", min_value=1, max_value=limits.POSITIONS, help_text=_help("size")
    )
    pool_size = forms.IntegerField(
        label="Stories that compete",
        min_value=1,
        help_text="The latest ones, unless the page names its own.",
    )
    sections = forms.CharField(
        required=False,
        max_length=10_000,
        widget=forms.Textarea({"rows": 2}),
        help_text="One a line. Empty: all sections.",
    )
    max_age_hours = forms.FloatField(
        label="Maximum age in hours", required=False, help_text="Empty: no limit."
    )
    policy = forms.ChoiceField(label="How stories are chosen", choices=list(POLICY_LABELS.items()))
    goal = forms.ChoiceField(label="What counts as success", choices=goal_choices)
    holdout = forms.FloatField(
        label="Holdout, in percent",
        min_value=0,
        max_value=100,
        help_text="These readers keep the editors’ order. Without them no lift can be measured.",
    )
    segmentation = forms.ChoiceField(label="Adapt to readers by", required=False)
    allow_repeats = forms.BooleanField(
        label="Allow repeats", required=False, help_text=_help("allow_repeats")
    )
    remember_readers = forms.BooleanField(
        label="Remember what readers have seen", required=False, help_text=_help("remember_readers")
    )

    def __init__(self, data: QueryDict | None, site: Site, slot: Slot) -> None:
        initial = {name: getattr(slot, name) for name in ("name", *PLAIN, *SWITCHES)}
        initial["sections"] = "\n".join(slot.sections)
        initial["holdout"] = f"{slot.holdout * 100:g}"
        initial |= {key: f"{value:g}" for key, value in Goal(**slot.goal_settings).settings.items()}
        super().__init__(data, initial=initial)
        for name, setting in GOAL_SETTINGS.items():
            self.fields[name] = forms.FloatField(
                label=setting.label,
                help_text=setting.help,
                min_value=setting.low,
                max_value=setting.high,
                required=False,
            )
        self.slot = slot
        self.fields["name"].disabled = slot.pk is not None
        known = {slot.segmentation: slot.segmentation} | dict(choices(site))
        cast(forms.ChoiceField, self.fields["segmentation"]).choices = known.items()

    def further_goal_settings(self) -> list[forms.BoundField]:
        return [self[name] for name in GOAL_SETTINGS if name != "engaged_seconds"]

    def changes(self) -> dict[str, Any]:
        data = self.cleaned_data
        changes = {name: data[name] for name in (*PLAIN, *SWITCHES)}
        changes["sections"] = [
            line.strip() for line in data["sections"].splitlines() if line.strip()
        ]
        # Only a real change, because either one opens a new phase of the running experiment.
        if data["holdout"] != float(self.initial["holdout"]):
            changes["holdout"] = data["holdout"] / 100
        if settings := {
            name: data[name]
            for name in GOAL_SETTINGS
            if data[name] not in (None, float(self.initial[name]))
        }:
            changes["goal_settings"] = self.slot.goal_settings | settings
        return changes
