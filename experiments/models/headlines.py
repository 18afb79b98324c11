"""Headline and image tests."""

from datetime import timedelta

from django.db import models
from django.db.models import Exists, F, OuterRef, Q
from django.utils import timezone

from newsroom import limits
from newsroom.models import Article
from newsroom.validators import validate_http_url, validate_id

KEEP_WINNER = timedelta(days=30)
UNTESTED = -1  # the round of views that a test does not learn from: repeats, and those after it


class HeadlineTest(models.Model):
    class Status(models.TextChoices):
        RUNNING = "running"
        WINNER = "winner"
        LIKELY = "likely", "Likely best"
        NO_DIFFERENCE = "no_difference", "No difference shown"
        STOPPED = "stopped"
        RETIRED = "retired"

    article = models.ForeignKey(Article, models.CASCADE, related_name="headline_tests")
    # The article's own when the test began. Once it is corrected, no variant is served.
    title = models.CharField(max_length=limits.TITLE_LENGTH)
    image_url = models.CharField(max_length=limits.URL_LENGTH, blank=True)
    has_images = models.BooleanField(default=False)  # else a new image is no correction
    status = models.CharField(max_length=16, choices=Status.choices, default=Status.RUNNING)
    created_by = models.CharField(max_length=limits.LABEL_LENGTH)
    started_at = models.DateTimeField(default=timezone.now)
    deadline = models.DateTimeField()
    ended_at = models.DateTimeField(null=True, blank=True)
    serving = models.BooleanField(default=True)  # its variants, or the one that it kept
    kept = models.ForeignKey("Variant", models.SET_NULL, null=True, blank=True, related_name="+")
    overruled = models.TextField(blank=True, default="")  # its result, if an editor chose otherwise
    rounds = models.JSONField(default=list)  # the Unix second at which each set of shares began
    views_learned = models.BigIntegerField(default=0)  # those behind the present shares
    # What earlier tests say of its variants: null until that is worked out, empty if nothing.
    head_start = models.JSONField(null=True, blank=True)

    # Holds for tests whose article still reads as it did.
    UNCORRECTED = Q(title=F("article__title")) & (
        Q(has_images=False) | Q(image_url=F("article__image_url"))
    )

    class Meta:
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["article"], condition=Q(serving=True), name="one_serving_test"
            )
        ]

    def __str__(self) -> str:
        return self.title

    @classmethod
    def of_site(cls, site: int) -> "models.QuerySet[HeadlineTest]":
        """Given a join, SQLite would walk all the site's articles."""
        return cls.objects.filter(Exists(Article.objects.filter(pk=OuterRef("article"), site=site)))

    @property
    def corrected(self) -> bool:
        new_image = self.has_images and self.image_url != self.article.image_url
        return new_image or self.title != self.article.title


class Variant(models.Model):
    """Number 0 is the original. An empty title or image is the article's own."""

    test = models.ForeignKey(HeadlineTest, models.CASCADE, related_name="variants")
    number = models.PositiveSmallIntegerField()
    title = models.CharField(max_length=limits.TITLE_LENGTH, blank=True, validators=[validate_id])
    image_url = models.CharField(
        max_length=limits.URL_LENGTH, blank=True, validators=[validate_http_url]
    )
    removed = models.BooleanField(default=False)
    # Set on the variant that readers got when the test began: its lift in the test before.
    earlier_lift = models.FloatField(null=True, blank=True)
    share = models.FloatField(default=0)
    chance_best = models.FloatField(null=True, blank=True)
    lift = models.FloatField(null=True, blank=True)  # over the original
    low = models.FloatField(null=True, blank=True)
    high = models.FloatField(null=True, blank=True)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["test", "number"], name="one_variant")]

    def __str__(self) -> str:
        return f"Variant {self.number}" if self.number else "The original"


class VariantRound(models.Model):
    pk = models.CompositePrimaryKey("variant_id", "round")
    variant = models.ForeignKey(Variant, models.CASCADE, related_name="counts", db_index=False)
    round = models.IntegerField()
    views = models.BigIntegerField()
    clicks = models.BigIntegerField()
    reward = models.FloatField()
    squares = models.FloatField()  # of each view's reward

    def __str__(self) -> str:
        return f"Round {self.round} of variant {self.variant_id}"


class FirstExposure(models.Model):
    """The one pick of a known reader that a running test counts."""

    pk = models.CompositePrimaryKey("reader", "test_id")
    reader = models.BigIntegerField()
    test = models.ForeignKey(HeadlineTest, models.CASCADE, related_name="+")
    page = models.BigIntegerField()
    slot_id = models.IntegerField()

    class Meta:
        db_table = "experiments_firstsight"  # backups name the table

    def __str__(self) -> str:
        return f"A reader's first exposure to test {self.test_id}"
