from django.db import models
from django.utils import timezone

from newsroom import limits
from newsroom.models.sites import Site


class AuditEntry(models.Model):
    site = models.ForeignKey(Site, models.CASCADE, related_name="audit")
    time = models.DateTimeField(default=timezone.now)
    actor = models.CharField(max_length=limits.LABEL_LENGTH)
    verb = models.CharField(max_length=32)
    summary = models.TextField()
    detail = models.JSONField(default=dict)  # what an undo needs
    undone_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-time", "-pk"]
        verbose_name_plural = "audit entries"
        indexes = [models.Index(fields=["site", "time"])]

    def __str__(self) -> str:
        return self.summary
