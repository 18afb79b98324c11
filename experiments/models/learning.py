"""What policies learn from, and what they have learned."""

from django.db import models

from experiments.models.buckets import Bucket
from newsroom.models import Site, Slot


class CountBatch(models.Model):
    """What one drained batch added. Every node reads each once, in order of id."""

    time = models.BigIntegerField(db_index=True)
    body = models.TextField()

    class Meta:
        db_table = "experiments_lesson"  # backups name the table

    def __str__(self) -> str:
        return f"CountBatch {self.pk}"


class Checkpoint(models.Model):
    """A bucket's policy state, up to and including one count batch."""

    bucket = models.OneToOneField(Bucket, models.CASCADE, primary_key=True, related_name="+")
    batch = models.BigIntegerField(db_column="lesson")
    goal = models.JSONField()
    state = models.BinaryField()  # compressed JSON
    time = models.BigIntegerField()

    def __str__(self) -> str:
        return f"Checkpoint of bucket {self.pk}"


class SiteCheckpoint(models.Model):
    """What a site's visits have taught, up to and including one count batch."""

    site = models.OneToOneField(Site, models.CASCADE, primary_key=True, related_name="+")
    batch = models.BigIntegerField()
    state = models.BinaryField()  # compressed JSON

    def __str__(self) -> str:
        return f"Checkpoint of site {self.pk}"


class GreedyTopic(models.Model):
    """The thesis's ten-minute choice: the best click rate of the last 12 hours."""

    slot = models.ForeignKey(Slot, models.CASCADE, related_name="greedy_topics")
    bucket_id = models.IntegerField(default=0)  # 0: from all the slot's traffic
    computed_at = models.DateTimeField()
    ranking = models.JSONField()  # best first: {"story", "article", "title", "views", "clicks"}

    class Meta:
        constraints = [models.UniqueConstraint(fields=["slot", "bucket_id"], name="one_greedy")]

    def __str__(self) -> str:
        return self.ranking[0]["title"] if self.ranking else "No views yet"
