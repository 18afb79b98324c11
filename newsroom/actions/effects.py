"""Whether pins and rules have an effect, and stating where a change alters that.

Only the code that serves pages can tell, and it lives in `experiments`, which registers it here.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q
from django.utils import timezone
from django.utils.module_loading import import_string

from newsroom.actions.consequences import consequence
from newsroom.actions.periods import overlapping
from newsroom.actions.wording import describe_control
from newsroom.models import Pin, Rule, Site
from newsroom.rule_kinds import GUARANTEE


class Effect(NamedTuple):
    obstacle: str = ""  # a sentence on what keeps it from readers, if anything does
    unfit: bool = False  # the obstacle is that its story cannot stand there at all
    views: int | None = None  # that a guarantee's story has had


# Judges each control at the given time, or at its own start if that is later.
Judge = Callable[[Site, Sequence[Pin | Rule], datetime], list[Effect]]
_judge_path = ""


def register(judge_path: str) -> None:
    """By its dotted name, so that a command need not load the serving code to start."""
    global _judge_path
    _judge_path = judge_path


def effects(site: Site, controls: Sequence[Pin | Rule], at: datetime | None = None) -> list[Effect]:
    judge: Judge = import_string(_judge_path)
    now = timezone.now()
    return judge(site, controls, max(at or now, now)) if controls else []


class Status(NamedTuple):
    in_force: bool
    label: str
    why_not: str
    progress: str
    views: int | None


def statuses(site: Site, controls: Sequence[Pin | Rule]) -> list[Status]:
    """For every list of standing pins and rules."""
    found, now = [], timezone.now()
    for control, (obstacle, _, views) in zip(controls, effects(site, controls), strict=True):
        progress = ""
        if isinstance(control, Rule) and views is not None:
            progress = f"{views:,} of {control.value:,.0f} views so far"
        if control.starts_at > now:
            label, why_not = "Scheduled", f"It has not started yet. {obstacle}".strip()
        else:
            label, why_not = "Not in force" if obstacle else "In force", obstacle
        found.append(Status(not why_not, label, why_not, progress, views))
    return found


@contextmanager
def stating_effects(
    site: Site, controls: Sequence[Pin | Rule], at: datetime | None = None
) -> Iterator[None]:
    """Around a change: states which of `controls` it stops, and which pins it brings back."""
    before = effects(site, controls, at)
    yield
    for control, old, new in zip(controls, before, effects(site, controls, at), strict=True):
        if new.obstacle and not old.obstacle:
            consequence(f"This suspends {describe_control(control)}. {new.obstacle}")
        elif old.obstacle and not new.obstacle and isinstance(control, Pin):
            consequence(f"This brings back {describe_control(control)}.")


def neighbours(control: Pin | Rule) -> list[Pin | Rule]:
    """The others whose effect may depend on this one."""
    if not control.article:
        return []
    pins = rules = control.article.same_story()
    if isinstance(control, Pin):
        pins, rules = pins | Q(slot=control.slot), rules | Q(kind=GUARANTEE.name)
    found: list[Pin | Rule] = [
        *overlapping(Pin.standing().filter(pins), control).order_by("pk"),
        *overlapping(Rule.standing().filter(rules, site=control.site), control).order_by("pk"),
    ]
    return [other for other in found if other != control]


def bring_in(control: Pin | Rule, stated: Sequence[Pin | Rule] = ()) -> None:
    """Save a control, stating what keeps it from readers and what it does to the others."""
    others = [other for other in neighbours(control) if other not in stated]
    with stating_effects(control.site, others, control.starts_at):
        control.save()
    if obstacle := effects(control.site, [control])[0].obstacle:
        when = "when it starts" if control.starts_at > timezone.now() else "for now"
        consequence(f"This has no effect {when}. {obstacle}")
