"""How a slot's traffic is divided."""

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone

from experiments.engine.stats.verdict import MARGIN
from newsroom import limits
from newsroom.models import Slot
from newsroom.validators import validate_id


class Experiment(models.Model):
    class Status(models.TextChoices):
        DRAFT = "draft"
        RUNNING = "running"
        STOPPED = "stopped"
        DECIDED = "decided"

    slot = models.ForeignKey(Slot, models.CASCADE, related_name="experiments")
    name = models.CharField(max_length=limits.LABEL_LENGTH, validators=[validate_id])
    standing = models.BooleanField(default=False)  # the slot's policy against its holdout
    status = models.CharField(max_length=8, choices=Status.choices, default=Status.DRAFT)
    created_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True, blank=True)
    stopped_at = models.DateTimeField(null=True, blank=True)
    margin = models.FloatField(
        default=MARGIN,
        validators=[MinValueValidator(0.001), MaxValueValidator(0.5)],
        help_text="The smallest lift that matters: 0.05 is 5%.",
    )
    winner = models.ForeignKey("Bucket", models.SET_NULL, null=True, blank=True, related_name="+")
    announced = models.JSONField(default=list, blank=True)  # verdicts already in the audit log

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["slot", "standing"],
                condition=models.Q(status="running"),
                name="one_running_experiment",
            )
        ]

    def __str__(self) -> str:
        return self.name

    def split(self) -> dict["Bucket", float]:
        """Each bucket's share of the traffic outside the holdout."""
        buckets = list(self.buckets.all())
        total = sum(bucket.weight for bucket in buckets)
        return {bucket: bucket.weight / total for bucket in buckets}


class Bucket(models.Model):
    """Its policy never changes once it has served: a change makes a new bucket."""

    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="buckets")
    name = models.CharField(max_length=limits.SLOT_NAME_LENGTH)
    policy = models.CharField(max_length=32)
    settings = models.JSONField(default=dict, blank=True)
    segmentation = models.CharField(max_length=limits.LABEL_LENGTH, blank=True)
    personal = models.BooleanField(default=True, db_default=True)  # as a slot's
    weight = models.FloatField(default=1)
    control = models.BooleanField(default=False)
    # A deployment bucket serves this bucket's greedy topic.
    learns_from = models.ForeignKey("self", models.CASCADE, null=True, blank=True, related_name="+")

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name


class Phase(models.Model):
    """A time during which a slot's split and goal stood still. Only `ended_at` ever changes."""

    slot = models.ForeignKey(Slot, models.CASCADE, related_name="phases")
    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="phases")
    started_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True, blank=True)
    holdout = models.FloatField()
    holdout_bucket = models.ForeignKey(Bucket, models.CASCADE, related_name="+")
    # The rest of the traffic, as [bucket id, upper end] ranges over 0..1. A bucket may recur.
    ranges = models.JSONField()
    goal = models.JSONField()

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["slot"], condition=models.Q(ended_at=None), name="one_open_phase"
            )
        ]

    def __str__(self) -> str:
        return f"Phase {self.pk} of {self.slot}"

    def shares(self) -> dict[int, float]:
        """Each bucket's share of all the slot's traffic."""
        shares = {self.holdout_bucket_id: self.holdout}
        start = 0.0
        for bucket, end in self.ranges:
            shares[bucket] = shares.get(bucket, 0.0) + (end - start) * (1 - self.holdout)
            start = end
        return shares
