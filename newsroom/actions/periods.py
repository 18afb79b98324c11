"""The times during which pins and rules hold."""

from typing import TypeVar

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils import timezone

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


def give_way(others: QuerySet[C], new: Control) -> list[Displaced]:
    """End `others` when `new` starts. Returns their ids and former ends, for an undo."""
    now = timezone.now()
    displaced = []
    for other in others:
        displaced.append((other.pk, other.until.isoformat() if other.until else None))
        if new.starts_at > max(now, other.starts_at):
            other.until = new.starts_at
        else:
            other.ended_at = now
        other.save()
    return displaced
