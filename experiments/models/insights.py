from django.db import models

from newsroom import limits
from newsroom.models import Site


class SegmentDay(models.Model):
    """Sums over a general segment's readers of each one's reward on a day of the newsroom."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="+")
    day = models.DateField()
    segment = models.SmallIntegerField()
    readers = models.BigIntegerField()
    reward = models.FloatField()
    squares = models.FloatField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["site", "day", "segment"], name="one_segment_day")
        ]

    def __str__(self) -> str:
        return f"Segment {self.segment} on {self.day}"


class Insight(models.Model):
    """A card about an under-served segment. It is renewed each day for as long as that holds."""

    class Status(models.TextChoices):
        OPEN = "open"
        DONE = "done"
        DISMISSED = "dismissed"
        LAPSED = "lapsed"  # the gap closed, or the segment is gone

    site = models.ForeignKey(Site, models.CASCADE, related_name="insights")
    segment = models.SmallIntegerField()
    first_day = models.DateField()
    day = models.DateField()
    description = models.TextField()
    readers = models.BigIntegerField()  # all of the segment, not only that day's visitors
    performance = models.FloatField()
    average = models.FloatField()
    articles = models.JSONField(default=list)  # ArticleLifts
    status = models.CharField(max_length=9, choices=Status.choices, default=Status.OPEN)
    decided_by = models.CharField(max_length=limits.LABEL_LENGTH, blank=True)
    decided_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["-day", "-pk"]

    def __str__(self) -> str:
        return f"Segment {self.segment} was under-served on {self.day}"

    @property
    def shortfall(self) -> float | None:
        return (self.average - self.performance) / abs(self.average) if self.average else None

    @property
    def interests(self) -> list[str]:
        return self.description.split(" | ")

    @property
    def text(self) -> str:
        return (
            f"Readers most interested in {self.description} are less active than others. "
            f"Consider writing more on these subjects. Readers affected: about {self.readers:,}."
        )
