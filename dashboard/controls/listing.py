"""Pins and rules in words, and as the rows of a list."""

from typing import NamedTuple

from django.db.models import Q
from django.utils import timezone

from dashboard.shell.formats import when
from newsroom.models import Pin, Rule, Site


def control_words(control: Pin | Rule) -> str:
    """What it does, leaving out the article."""
    if isinstance(control, Pin):
        return f"Pinned at position {control.position} of {control.slot}"
    return control.definition.describe(control.value or 0, control.section, str(control.slot or ""))


class ControlRow(NamedTuple):
    control: Pin | Rule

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
    """Those in force or still to start: pins, then rules, each newest first."""
    rows: list[ControlRow] = []
    for found in (Pin.standing().filter(slot__site=site), Rule.standing().filter(site=site)):
        wanted = found.filter(*only).select_related("slot", "article").defer("article__text")
        rows += map(ControlRow, wanted.order_by("-pk"))
    return rows
