"""The slots and their settings."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path

from dashboard.shell.pages import Request, attempt, go, page, url
from dashboard.shell.tables import Cell, PageColumn, PageTable
from experiments.engine.goals import Goal
from experiments.engine.policies import POLICY_LABELS
from experiments.segments.naming import choices
from experiments.slots.actions import put_slot
from newsroom import limits
from newsroom.models import Role, Site, Slot
from newsroom.validators import validate_slot_name

GOALS = {
    "clicks": "Clicks",
    "engaged": "Clicks followed by reading",
    "weighted": "Clicks and reading time together",
}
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
    goal = forms.ChoiceField(label="What counts as success", choices=list(GOALS.items()))
    engaged_seconds = forms.FloatField(
        label="Seconds that count as reading", min_value=0, max_value=limits.READ_SECONDS
    )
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

    def __init__(self, data: Any, site: Site, slot: Slot) -> None:
        initial = {name: getattr(slot, name) for name in ("name", *PLAIN, *SWITCHES)}
        initial["sections"] = "\n".join(slot.sections)
        initial["holdout"] = f"{slot.holdout * 100:g}"
        initial["engaged_seconds"] = f"{Goal(**slot.goal_settings).engaged_seconds:g}"
        super().__init__(data, initial=initial)
        self.slot = slot
        self.fields["name"].disabled = slot.pk is not None
        known = {slot.segmentation: slot.segmentation} | dict(choices(site))
        self.fields["segmentation"].choices = list(known.items())  # type: ignore[attr-defined]

    def changes(self) -> dict[str, Any]:
        data = self.cleaned_data
        changes = {name: data[name] for name in (*PLAIN, *SWITCHES)}
        changes["sections"] = [
            line.strip() for line in data["sections"].splitlines() if line.strip()
        ]
        # Only a real change, because either one opens a new phase of the running experiment.
        if data["holdout"] != float(self.initial["holdout"]):
            changes["holdout"] = data["holdout"] / 100
        if data["engaged_seconds"] != float(self.initial["engaged_seconds"]):
            seconds = {"engaged_seconds": data["engaged_seconds"]}
            changes["goal_settings"] = self.slot.goal_settings | seconds
        return changes


@page("slots")
def slots(request: Request) -> HttpResponse:
    rows = [
        [
            Cell(slot.name, url(request.site, "slot", slot.pk)),
            slot.size,
            slot.pool_size,
            ", ".join(slot.sections) or "All",
            POLICY_LABELS.get(slot.policy, slot.policy),
            GOALS.get(slot.goal, slot.goal),
            slot.holdout,
        ]
        for slot in request.site.slots.all()
    ]
    columns = [
        PageColumn("Slot"),
        PageColumn("Positions", "number"),
        PageColumn("Candidates", "number", wide_only=True),
        PageColumn("Sections", wide_only=True),
        PageColumn("Chosen by"),
        PageColumn("Success", wide_only=True),
        PageColumn("Holdout", "percent"),
    ]
    empty = "No slots yet. Add one for each place on a page that Abovefold should fill."
    table = PageTable("slots", columns, rows, "All slots", empty=empty, limit=limits.SLOTS_PER_SITE)
    return render(request, "dashboard/slots/list.html", {"table": table})


@page("slots", post=Role.ADMIN)
def slot(request: Request, pk: int | None = None) -> HttpResponse:
    site = request.site
    found = Slot(site=site) if pk is None else get_object_or_404(site.slots, pk=pk)
    form = SlotForm(request.POST if request.method == "POST" else None, site, found)
    if form.is_valid():
        name = form.cleaned_data["name"]
        with attempt(form):
            if pk is None and site.slots.filter(name=name).exists():
                raise forms.ValidationError({"name": "A slot of this name exists already."})
            put_slot(request.actor, site, name, **form.changes())
            messages.success(request, f"Saved {name}. Readers get it within two seconds.")
            return go(request, "slots")
    return render(request, "dashboard/slots/slot.html", {"slot": found, "form": form})


urlpatterns = [
    path("slots/", slots, name="slots"),
    path("slots/new/", slot, name="slot_new"),
    path("slots/<int:pk>/", slot, name="slot"),
]
