from datetime import datetime

from django.db import models
from django.utils import timezone

from newsroom import limits
from newsroom.folding import FoldedField
from newsroom.models.derived import AddressDigestField, FoldedLabelsField
from newsroom.models.sites import Site
from newsroom.validators import validate_http_url, validate_id, validate_moment, validate_srcset


def story_key(cms_id: str, topic: str | None = None) -> str:
    """What policies learn about: the topic, or the article where it has none."""
    return f"t:{topic}" if topic else f"a:{cms_id}"


def absence_of(withdrawn_at: datetime | None, status: str, suspended_at: datetime | None) -> str:
    if withdrawn_at:
        return "withdrawn"
    return status if status == "unpublished" else "suspended" if suspended_at else ""


class Topic(models.Model):
    site = models.ForeignKey(Site, models.CASCADE, related_name="topics")
    name = models.CharField(max_length=limits.LABEL_LENGTH)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["site", "name"], name="one_topic_per_name")]

    def __str__(self) -> str:
        return self.name


OFFLINE = models.Q(status="unpublished") | models.Q(suspended_at__isnull=False)
# Neither taken down nor offline. An embargo depends on the clock, so it is checked apart.
SERVABLE = models.Q(withdrawn_at=None, status="published", suspended_at=None)


class Article(models.Model):
    class Status(models.TextChoices):
        PUBLISHED = "published"
        UNPUBLISHED = "unpublished"

    site = models.ForeignKey(Site, models.CASCADE, related_name="articles", db_index=False)
    cms_id = models.CharField("id", max_length=limits.ID_LENGTH, validators=[validate_id])
    title = models.CharField(max_length=limits.TITLE_LENGTH)
    url = models.CharField(max_length=limits.URL_LENGTH, blank=True, validators=[validate_http_url])
    published_at = models.DateTimeField(
        null=True,
        blank=True,
        validators=[validate_moment],
        help_text="A future time is an embargo. Without a time it stays out of automatic pools.",
    )
    section = models.CharField(max_length=limits.LABEL_LENGTH, blank=True)
    topic = models.ForeignKey(
        Topic, models.SET_NULL, null=True, blank=True, related_name="articles"
    )
    text = models.TextField(blank=True, max_length=limits.TEXT_LENGTH)
    image_url = models.CharField(
        max_length=limits.URL_LENGTH, blank=True, validators=[validate_http_url]
    )
    other_sections = models.JSONField(default=list, db_default=[], blank=True)
    tags = models.JSONField(default=list, db_default=[], blank=True)
    authors = models.JSONField(default=list, db_default=[], blank=True)
    teaser = models.TextField(
        max_length=limits.TEASER_LENGTH, blank=True, default="", db_default=""
    )
    kicker = models.CharField(max_length=limits.TITLE_LENGTH, blank=True, default="", db_default="")
    image_srcset = models.TextField(
        max_length=limits.SRCSET_LENGTH,
        blank=True,
        default="",
        db_default="",
        validators=[validate_srcset],
    )
    paywalled = models.BooleanField(default=False, db_default=False)
    sponsored = models.BooleanField(default=False, db_default=False)
    fields = models.JSONField(default=dict, db_default={}, blank=True)  # the site's own
    # The CMS owns the status, editors the withdrawal, and the check of its address the suspension.
    status = models.CharField(
        max_length=16, choices=Status, default="published", db_default="published"
    )
    suspended_at = models.DateTimeField(null=True, blank=True, editable=False)
    checked_at = models.DateTimeField(null=True, blank=True, editable=False)
    withdrawn_at = models.DateTimeField(null=True, blank=True, editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    # It only holds back an id that nobody has described: withdrawn, or unpublished.
    placeholder = models.BooleanField(default=False, db_default=False, editable=False)
    # The site's revision at its last change. Nodes copy only what is newer than what they have.
    revision = models.BigIntegerField(default=0, db_default=0, editable=False)
    # For search.
    folded_title = FoldedField("title", 2000, null=True, editable=False)
    folded_labels = FoldedLabelsField(null=True, editable=False)
    url_digest = AddressDigestField(null=True, editable=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["site", "cms_id"], name="one_article_per_id")
        ]
        indexes = [
            models.Index(fields=["site", "id"]),
            # Also for lists by date. Given a narrower one, SQLite would search with that.
            models.Index(
                fields=["site", "published_at", "id", "folded_title", "folded_labels"],
                name="article_search",
            ),
            models.Index(fields=["site", "revision"], name="changed_articles"),
            models.Index(
                fields=["site", "withdrawn_at"],
                condition=models.Q(withdrawn_at__isnull=False),
                name="withdrawn",
            ),
            models.Index(
                fields=["site", "id"], condition=models.Q(placeholder=True), name="placeholders"
            ),
            models.Index(fields=["site", "published_at"], condition=OFFLINE, name="offline"),
            models.Index(fields=["url_digest"], name="addresses"),
        ]

    def __str__(self) -> str:
        return self.title

    @property
    def sections(self) -> list[str]:
        """The main one first."""
        return [self.section, *self.other_sections] if self.section else []

    @property
    def unpublished(self) -> bool:
        return self.status == self.Status.UNPUBLISHED

    @property
    def absence(self) -> str:
        """In a word, why no reader gets it, whatever the time. Usually empty."""
        return absence_of(self.withdrawn_at, self.status, self.suspended_at)

    def same_story(self) -> models.Q:
        """Selects the pins or rules on this article's story."""
        return models.Q(article__topic=self.topic) if self.topic else models.Q(article=self)

    @property
    def story(self) -> str:
        return story_key(self.cms_id, self.topic.name if self.topic else None)


class SectionMove(models.Model):
    """When an article left a section, so that reports on earlier days stay as they were."""

    article = models.ForeignKey(Article, models.CASCADE, related_name="moves")
    time = models.BigIntegerField(db_index=True)  # in seconds, as in the rollups
    left = models.CharField(max_length=limits.LABEL_LENGTH)

    def __str__(self) -> str:
        return f"Out of {self.left}"
