from typing import Any

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from newsroom import limits
from newsroom.models.sites import Site
from newsroom.validators import validate_slot_name, validate_words


def _names() -> Any:
    return models.JSONField(default=list, blank=True, validators=[validate_words])


class Slot(models.Model):
    class Takes(models.TextChoices):
        INCLUDE = "include", "Take them too"
        EXCLUDE = "exclude", "Leave them out"
        ONLY = "only", "Only these"

    site = models.ForeignKey(Site, models.CASCADE, related_name="slots")
    name = models.CharField(max_length=limits.SLOT_NAME_LENGTH, validators=[validate_slot_name])
    size = models.PositiveSmallIntegerField(
        default=1,
        validators=[MinValueValidator(1), MaxValueValidator(limits.POSITIONS)],
        help_text="How many stories it shows.",
    )
    pool_size = models.PositiveSmallIntegerField(
        default=10,
        validators=[MinValueValidator(1), MaxValueValidator(limits.POOL_SIZE)],
        help_text="How many of the latest stories compete, unless the page names its own.",
    )
    sections = models.JSONField(
        default=list,
        blank=True,
        validators=[validate_words],
        help_text='Only these sections enter the pool: ["sport"]. Empty means all.',
    )
    tags = _names()
    authors = _names()
    fields = models.JSONField(default=dict, blank=True)  # each name's list of values
    exclude_sections = _names()
    exclude_tags = _names()
    exclude_authors = _names()
    exclude_fields = models.JSONField(default=dict, blank=True)
    paywalled = models.CharField(max_length=8, choices=Takes, default="include")
    sponsored = models.CharField(max_length=8, choices=Takes, default="exclude")
    max_age_hours = models.FloatField(
        null=True,
        blank=True,
        validators=[MinValueValidator(0.01), MaxValueValidator(100_000)],
        help_text="Older stories leave the pool.",
    )
    policy = models.CharField(max_length=32, default="auto")
    policy_settings = models.JSONField(default=dict, blank=True)
    holdout = models.FloatField(
        default=0.1,
        validators=[MinValueValidator(0), MaxValueValidator(1)],
        help_text="The share of traffic that keeps the editors' order, for comparison.",
    )
    segmentation = models.CharField(max_length=limits.LABEL_LENGTH, default="general", blank=True)
    goal = models.CharField(max_length=16, default="clicks")
    goal_settings = models.JSONField(default=dict, blank=True)
    allow_repeats = models.BooleanField(
        default=False, help_text="May show a story that another slot on the page shows."
    )
    remember_readers = models.BooleanField(
        default=False,
        help_text="For readers who consent: keep the order during a visit, and move down what "
        "they have read or passed over three times.",
    )
    personal = models.BooleanField(
        default=True,
        db_default=True,
        help_text="Takes account of how a reader arrived, their region and device, and, if they "
        "consent, what they have read.",
    )
    same_first = models.PositiveSmallIntegerField(
        default=0,
        db_default=0,
        validators=[MaxValueValidator(limits.POSITIONS)],
        help_text="So many positions at the top are filled without regard to who the reader is.",
    )

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["site", "name"], name="one_slot_per_name")]

    def __str__(self) -> str:
        return self.name
