from datetime import timedelta
from hashlib import blake2b
from urllib.parse import urlsplit

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone

from newsroom import limits
from newsroom.addresses import address_key
from newsroom.models.articles import Article
from newsroom.models.sites import Site
from newsroom.validators import validate_http_url

FAILING_AFTER = 3  # polls in a row


def source_of(site_id: int, url: str) -> str:
    """Names a feed by its address, which outlasts its removal. Empty for a file."""
    key = f"{site_id} {address_key(url).removeprefix('www.')}"
    return blake2b(key.encode(errors="replace"), digest_size=12).hexdigest() if url else ""


class IdSource(models.TextChoices):
    GUID = "guid", "The entry's own id (guid), else its link"
    URL = "url", "The link"
    NUMBER = "number", "The article number in the guid or link: 4711 in /?p=4711"
    SLUG = "slug", "The end of the link: new-bridge in /local/new-bridge.html"


RULE_NAMES = {
    "guid": "the entry’s own id",
    "url": "the link",
    "number": "the article number",
    "slug": "the end of the link",
}


class FeedQuerySet(models.QuerySet["Feed"]):
    def failing(self) -> "FeedQuerySet":
        return self.filter(models.Q(active=True, failures__gte=FAILING_AFTER) | models.Q(gone=True))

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
        help_text="RSS, Atom, JSON Feed, a Google News sitemap or WordPress’s posts API.",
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
        help_text="For all its articles. Empty: each entry’s own categories.",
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

    gone = models.BooleanField(default=False, db_default=False, editable=False)  # paused by a 410
    retry_at = models.DateTimeField(null=True, editable=False)  # as its server asked
    # Its next reading gives its own kind of id to the stories that no other feed has.
    claims_ids = models.BooleanField(default=False, db_default=False, editable=False)
    cms_status_at = models.DateTimeField(null=True, editable=False)  # the CMS last sent a status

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
    def source(self) -> str:
        return source_of(self.site_id, self.url)

    @property
    def status(self) -> str:
        if not self.active:
            return "paused"
        if self.failures:
            return "failing"
        return "working" if self.last_success_at else "waiting"

    @property
    def report(self) -> str:
        """Its status in a sentence."""
        times = "once" if self.failures == 1 else f"{self.failures} times in a row"
        return {
            "paused": self.last_error if self.gone else "Paused",
            "waiting": "Waiting for its first poll",
            "working": "Working, with warnings" if self.warnings else "Working",
            "failing": f"Failed {times}. {self.last_error}",
        }[self.status]


class FeedEntry(models.Model):
    """How one feed knows one article. It outlives the feed, which may be added again."""

    class State(models.TextChoices):
        LISTED = "listed"
        MISSING = "missing"  # gone before its time, and not yet looked for
        LEFT = "left"
        UNPUBLISHED = "unpublished"  # by a tombstone, or by its status in an export

    article = models.ForeignKey(Article, models.CASCADE, related_name="entries", db_index=False)
    source = models.CharField(max_length=24, blank=True)
    guid = models.TextField(blank=True)
    number = models.TextField(blank=True)
    guid_digest = models.BigIntegerField(db_index=True)
    # The rule that made the article's id. Empty where the CMS or a table chose it.
    id_from = models.CharField(max_length=8, blank=True)
    state = models.CharField(max_length=12, choices=State)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["article", "source"], name="one_entry")]
        indexes = [models.Index(fields=["source", "state"], name="entries_of_a_feed")]

    def __str__(self) -> str:
        return self.guid


class IdChange(models.Model):
    """An article's id has changed. Counts and policies follow it, also with late events."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="id_changes")
    old = models.CharField(max_length=limits.ID_LENGTH, db_index=True)
    new = models.CharField(max_length=limits.ID_LENGTH, db_index=True)
    time = models.BigIntegerField()  # in seconds, as in the rollups
    due = models.BigIntegerField(db_index=True)  # when its counts are next moved

    def __str__(self) -> str:
        return f"{self.old} to {self.new}"


class CheckedHost(models.Model):
    """When the addresses of stories on a host may next be checked."""

    site = models.ForeignKey(Site, models.CASCADE, related_name="+", db_index=False)
    host = models.CharField(max_length=300)
    next_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["site", "host"], name="one_checked_host")]

    def __str__(self) -> str:
        return self.host
