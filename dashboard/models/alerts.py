from django.db import models
from django.utils import timezone

from newsroom.models import Site


class Alert(models.Model):
    """One message for a site's webhook. Its kind and key make sure that it is raised once."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=16)
    key = models.CharField(max_length=64)
    message = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    attempts = models.PositiveSmallIntegerField(default=0)
    due_at = models.DateTimeField(default=timezone.now)
    sent_at = models.DateTimeField(null=True, blank=True)
    error = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["site", "kind", "key"], name="one_alert")]

    def __str__(self) -> str:
        return self.message
