"""The times during which pins and rules hold, and what happens where two of them overlap.

The newer one wins for as long as it holds. It ends the older one only if that has no time left
beyond it; otherwise the older one stands, and resumes by itself.
"""

from collections.abc import Sequence
from operator import attrgetter
from typing import TypeVar

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils import timezone

from newsroom.actions.consequences import consequence
from newsroom.actions.wording import describe_control
from newsroom.folding import caseless
from newsroom.models import Pin, Rule
from newsroom.models.controls import Control

C = TypeVar("C", bound=Control)
Displaced = tuple[int, str | None]  # an id, and the end that it had


def check_period(control: Control) -> None:
    control.clean_fields(
        exclude=[f.name for f in control._meta.fields if f.name not in ("starts_at", "until")]
    )
    if control.until and control.until <= max(control.starts_at, timezone.now()):
        raise ValidationError({"until": "The end must be in the future, and after the start."})


def overlapping(others: QuerySet[C], control: Control) -> QuerySet[C]:
    others = others.exclude(until__lte=control.starts_at)
    return others.filter(starts_at__lt=control.until) if control.until else others


def rivals(control: Pin | Rule) -> list[Pin | Rule]:
    """The standing pins or rules that cannot hold together with this one."""
    if isinstance(control, Pin):
        alike: list[Pin | Rule] = [*Pin.standing().filter(control.same_place())]
    else:  # SQLite ignores case only in ASCII
        rules = Rule.standing().filter(control.same_subject())
        alike = [rule for rule in rules if caseless(rule.section) == caseless(control.section)]
    now = timezone.now()
    return [
        other
        for other in sorted(alike, key=lambda other: other.pk)
        if other.pk != control.pk
        and all(
            one.until is None or one.until > max(control.begins, other.begins, now)
            for one in (control, other)
        )
    ]


def replaces(new: Control, old: Control) -> bool:
    """One that is still to begin is kept where possible: the new one may be lifted before then."""
    if new.until is None:
        return True
    now = timezone.now()
    begun = old.begins <= max(new.begins, now)
    if isinstance(new, Pin) and isinstance(old, Pin) and begun and new.starts_at <= now:
        again = attrgetter("created_by", "article_id", "position")
        if again(new) == again(old):  # its author gives it another end
            return True
    return begun and old.until is not None and old.until <= new.until


def give_way(
    others: Sequence[Pin | Rule], new: Pin | Rule, spared: Sequence[Pin | Rule] = ()
) -> list[Displaced]:
    """End or interrupt `others`. Returns the ids and former ends of those ended, for an undo."""
    now = timezone.now()
    displaced = []
    for other in others:
        name = describe_control(other)
        if other in spared or not replaces(new, other):
            resumes = new.until and (other.until is None or other.until > new.until)
            consequence(
                f"This interrupts {name}, which resumes afterwards."
                if resumes
                else f"This overrides {name}, for all of that time."
            )
            continue
        displaced.append((other.pk, other.until.isoformat() if other.until else None))
        if new.begins > max(now, other.starts_at):
            other.until = new.begins
            consequence(f"When it starts, this ends {name}.")
        else:
            other.ended_at = now
            consequence(f"This {'cancels' if other.starts_at > now else 'ends'} {name}.")
        other.save()
    return displaced
