"""Groups of readers, and what was found out about them."""

from datetime import timedelta

from django.db import models
from django.utils import timezone

from newsroom import limits
from newsroom.models import Site


class Segmentation(models.Model):
    """One way to divide a site's readers: general, hot, section:NAME or rules:NAME."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="segmentations")
    key = models.CharField(max_length=limits.LABEL_LENGTH)
    segments = models.PositiveSmallIntegerField(default=10)
    themes = models.PositiveSmallIntegerField(null=True, blank=True)
    days = models.PositiveSmallIntegerField(default=14)
    rules = models.JSONField(default=list, blank=True)  # {"name", "when"}; the first match counts
    spark = models.JSONField(null=True, blank=True)  # {"master", "folder"}; null: the local engine
    daily = models.BooleanField(default=True)
    tried_at = models.DateTimeField(null=True, blank=True)
    problem = models.TextField(blank=True)  # why the last run published nothing
    perplexity = models.JSONField(default=list, blank=True)  # [number of themes, perplexity]

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["site", "key"], name="one_segmentation")]

    def __str__(self) -> str:
        labels = {
            "general": "General interests",
            "hot": "Hot topics",
            "section": f"Within {self.name}",
        }
        return labels.get(self.kind, self.name)

    @property
    def kind(self) -> str:
        return self.key.partition(":")[0]

    @property
    def name(self) -> str:
        return self.key.partition(":")[2]

    def published(self) -> "SegmentVersion | None":
        return self.versions.exclude(published_at=None).first()

    def is_running(self) -> bool:
        """A draft that is hours old, or older than what serves, was left by a killed run."""
        latest = self.versions.order_by("-started_at").values("started_at", "published_at").first()
        if not latest or latest["published_at"]:
            return False
        return latest["started_at"] > timezone.now() - timedelta(hours=3)


class SegmentVersion(models.Model):
    """A draft while its run horizon. Publishing it deletes the version before."""

    segmentation = models.ForeignKey(Segmentation, models.CASCADE, related_name="versions")
    started_at = models.DateTimeField(default=timezone.now)
    published_at = models.DateTimeField(null=True, blank=True)
    stamp = models.CharField(max_length=32)  # random; changes with the table's content
    readers = models.BigIntegerField(default=0)
    erased = models.JSONField(default=list)  # readers whom a running draft must leave out
    report = models.JSONField(default=dict)  # a VersionReport

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["segmentation"],
                condition=models.Q(published_at__isnull=False),
                name="one_published_version",
            )
        ]

    def __str__(self) -> str:
        return f"Version {self.pk} of {self.segmentation}"


class SegmentShard(models.Model):
    """A part of a version's reader-to-segment table. It is here because nodes share no disk."""

    version = models.ForeignKey(SegmentVersion, models.CASCADE, related_name="shards")
    number = models.SmallIntegerField()
    members = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["version", "number"], name="one_shard")]

    def __str__(self) -> str:
        return f"Shard {self.number} of {self.version}"


class Segment(models.Model):
    """Outlives versions: its number and name pass to the cluster that continues it."""

    segmentation = models.ForeignKey(Segmentation, models.CASCADE, related_name="groups")
    number = models.PositiveSmallIntegerField()
    name = models.CharField(max_length=limits.LABEL_LENGTH, blank=True)  # the editors'
    description = models.TextField(blank=True)
    readers = models.BigIntegerField(default=0)
    themes = models.JSONField(default=list)  # above average: ThemeLifts
    favourites = models.JSONField(default=list)  # read unusually often: ArticleLifts
    signature = models.JSONField(default=dict)
    retired_at = models.DateTimeField(null=True, blank=True)

    class Meta:
        ordering = ["number"]
        constraints = [
            models.UniqueConstraint(fields=["segmentation", "number"], name="one_segment")
        ]

    def __str__(self) -> str:
        words = self.themes[0]["words"][:3] if self.themes else []
        return self.name or ", ".join(words) or f"Segment {self.number}"


class ReaderAttributes(models.Model):
    """What a site chose to tell about a consenting reader."""

    pk = models.CompositePrimaryKey("site_id", "reader")
    site_id = models.IntegerField()
    reader = models.BigIntegerField()
    values = models.JSONField(db_column="attributes")
    time = models.FloatField()  # of the last change, in Unix seconds

    class Meta:
        indexes = [models.Index(fields=["site_id", "time"])]

    def __str__(self) -> str:
        return f"Attributes of reader {self.reader}"


class ClickClustering(models.Model):
    """The latest click-history clusters. The result holds no single reader."""

    site = models.OneToOneField(Site, models.CASCADE, primary_key=True, related_name="+")
    computed_at = models.DateTimeField(default=timezone.now)
    result = models.JSONField(default=dict)
    problem = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"Click clusters of {self.site}"
