from datetime import timedelta
from urllib.parse import urlsplit

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone

from newsroom import limits
from newsroom.models.sites import Site
from newsroom.validators import validate_http_url

FAILING_AFTER = 3  # polls in a row


class IdSource(models.TextChoices):
    GUID = "guid", "The entry's own id (guid), else its link"
    URL = "url", "The link"
    NUMBER = "number", "The article number in the guid or link: 4711 in /?p=4711"
    SLUG = "slug", "The end of the link: new-bridge in /local/new-bridge.html"


class FeedQuerySet(models.QuerySet["Feed"]):
    def failing(self) -> "FeedQuerySet":
        return self.filter(active=True, failures__gte=FAILING_AFTER)

    def due(self) -> "FeedQuerySet":
        now = timezone.now()
        # A poll in the future was made under a wrong clock, and so was the plan for the next.
        clock_corrected = models.Q(last_polled_at__gt=now + timedelta(minutes=5))
        return self.filter(models.Q(next_poll_at__lte=now) | clock_corrected, active=True)


class Feed(models.Model):
    site = models.ForeignKey(Site, models.CASCADE, related_name="feeds")
    url = models.CharField(
        "address",
        max_length=limits.URL_LENGTH,
        validators=[validate_http_url],
        help_text="An RSS, Atom or JSON feed.",
    )
    id_from = models.CharField(
        "article ids from",
        max_length=8,
        choices=IdSource.choices,
        default=IdSource.GUID,
        help_text="They must equal data-abovefold-article on your pages.",
    )
    section = models.CharField(
        max_length=limits.LABEL_LENGTH,
        blank=True,
        help_text="For all its articles. Empty: each entry's first category.",
    )
    interval_minutes = models.PositiveSmallIntegerField(
        "minutes between polls",
        default=2,
        validators=[MinValueValidator(1), MaxValueValidator(1440)],
    )
    active = models.BooleanField(default=True)

    next_poll_at = models.DateTimeField(default=timezone.now, editable=False)
    last_polled_at = models.DateTimeField("last polled", null=True, editable=False)
    last_success_at = models.DateTimeField("last read", null=True, editable=False)
    failures = models.PositiveIntegerField("failures in a row", default=0, editable=False)
    last_error = models.TextField(blank=True, editable=False)
    entries = models.PositiveIntegerField(default=0, editable=False)
    warnings = models.TextField(blank=True, editable=False)  # about the last document read
    etag = models.TextField(blank=True, editable=False)
    last_modified = models.TextField(blank=True, editable=False)
    digest = models.CharField(max_length=64, blank=True, editable=False)

    objects = FeedQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.label

    @property
    def label(self) -> str:
        """The address without a login or query, which may be secrets."""
        parts = urlsplit(self.url)
        return parts.netloc.rpartition("@")[2] + parts.path

    @property
    def status(self) -> str:
        if not self.active:
            return "paused"
        if self.failures:
            return "failing"
        return "working" if self.last_success_at else "waiting"
