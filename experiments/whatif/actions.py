from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone
from kombu.exceptions import OperationalError

from experiments.models.studies import PATIENCE, Study
from experiments.whatif.tasks import run_study
from newsroom.actions.base import Actor, changing, record
from newsroom.models import Site, Slot

MAX_OPEN = 3
KEPT = 50


def fail_stalled(site: Site) -> None:
    stalled = Study.objects.filter(
        slot__site=site, status__in=Study.OPEN, updated_at__lt=timezone.now() - PATIENCE
    )
    if stalled.exists():
        message = "It made no progress for an hour. Check that the background worker is running."
        stalled.update(status=Study.Status.FAILED, message=message)


def start_study(actor: Actor, slot: Slot, kind: str, **options: Any) -> Study:
    with changing(actor, slot.site):
        fail_stalled(slot.site)
        studies = Study.objects.filter(slot__site=slot.site)
        if studies.filter(status__in=Study.OPEN).count() >= MAX_OPEN:
            raise ValidationError(
                f"{MAX_OPEN} questions are already being worked on. Wait for one, or cancel it."
            )
        study = Study.objects.create(slot=slot, kind=kind, options=options, asked_by=actor.name)
        Study.objects.filter(pk__in=list(studies.values_list("pk", flat=True)[KEPT:])).delete()
        record(actor, slot.site, "start_study", f"Asked what if: {study}", study=study.pk)
        transaction.on_commit(lambda: _queue(study))
    return study


def cancel_study(actor: Actor, study: Study) -> None:
    with changing(actor, study.slot.site):
        still_open = Study.objects.filter(pk=study.pk, status__in=Study.OPEN)
        if still_open.update(status=Study.Status.CANCELLED):
            record(actor, study.slot.site, "cancel_study", f"Cancelled: {study}", study=study.pk)


def _queue(study: Study) -> None:
    try:
        run_study.apply_async((study.pk,), retry=False)
    except (OperationalError, OSError):
        message = "The background queue could not be reached. Try again in a moment."
        Study.objects.filter(pk=study.pk).update(status=Study.Status.FAILED, message=message)
