from datetime import timedelta

from django.db import models
from django.utils import timezone

from newsroom import limits
from newsroom.models import Slot

PATIENCE = timedelta(hours=1)  # without progress for so long, its worker is gone


class Study(models.Model):
    """A "what if" question about a slot, answered in the background. It changes nothing live."""

    class Kind(models.TextChoices):
        SIMULATE = "simulate", "Compare policies"
        TUNE = "tune", "Find the best settings"
        REPLAY = "replay", "Replay real traffic"

    class Status(models.TextChoices):
        WAITING = "waiting"
        RUNNING = "running"
        DONE = "done"
        REFUSED = "refused", "No answer"
        FAILED = "failed"
        CANCELLED = "cancelled"

    OPEN = (Status.WAITING, Status.RUNNING)

    slot = models.ForeignKey(Slot, models.CASCADE, related_name="studies")
    kind = models.CharField(max_length=8, choices=Kind.choices)
    options = models.JSONField(default=dict)
    status = models.CharField(max_length=9, choices=Status.choices, default=Status.WAITING)
    progress = models.FloatField(default=0)
    result = models.JSONField(default=dict)
    message = models.TextField(blank=True)  # why there is no result
    asked_by = models.CharField(max_length=limits.LABEL_LENGTH)
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-pk"]
        verbose_name_plural = "studies"

    def __str__(self) -> str:
        return f"{self.get_kind_display()} for {self.slot}"

    @property
    def is_open(self) -> bool:
        return self.status in self.OPEN
