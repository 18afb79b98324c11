"""Pins and rules in words, and as the rows of a list."""

from typing import NamedTuple

from django.db.models import Q
from django.utils import timezone

from dashboard.shell.formats import when
from newsroom.actions.effects import Status, statuses
from newsroom.models import Pin, Rule, Site


def control_words(control: Pin | Rule) -> str:
    """What it does, leaving out the article."""
    if isinstance(control, Pin):
        return f"Pinned at position {control.position} of {control.slot}"
    return control.definition.describe(control.value or 0, control.section, str(control.slot or ""))


class ControlRow(NamedTuple):
    control: Pin | Rule
    status: Status | None = None

    @property
    def words(self) -> str:
        return control_words(self.control)

    @property
    def period(self) -> str:
        starts_at, until = self.control.starts_at, self.control.until
        start = f"from {when(starts_at)} " if starts_at > timezone.now() else ""
        return start + (f"until {when(until)}" if until else "until lifted")

    @property
    def end_view(self) -> str:
        return "unpin" if isinstance(self.control, Pin) else "lift_rule"


def standing_controls(site: Site, *only: Q) -> list[ControlRow]:
    """Those that have not ended: pins, then rules, each newest first."""
    controls: list[Pin | Rule] = []
    for found in (Pin.standing().filter(slot__site=site), Rule.standing().filter(site=site)):
        wanted = found.filter(*only).select_related("slot", "article__topic")
        controls += wanted.defer("article__text").order_by("-pk")
    return list(map(ControlRow, controls, statuses(site, controls)))
