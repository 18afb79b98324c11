"""Adding, changing and removing feeds."""

from django.core.exceptions import ValidationError
from django.utils import timezone

from newsroom.actions.base import Actor, changing, record
from newsroom.intake.fetch import FetchError, check_url
from newsroom.models import Feed, Role

FEEDS_PER_SITE = 200
SETTINGS = ["url", "id_from", "section", "interval_minutes", "active"]


def check_feed(feed: Feed) -> None:
    others = Feed.objects.filter(site=feed.site).exclude(pk=feed.pk)
    if others.filter(url=feed.url).exists():
        raise ValidationError({"url": "This site already has this feed."})
    if others.count() >= FEEDS_PER_SITE:
        raise ValidationError({"url": f"A site has at most {FEEDS_PER_SITE} feeds."})
    try:
        if feed.active:
            check_url(feed.url)
    except FetchError as error:
        raise ValidationError({"url": str(error)}) from None


def save_feed(actor: Actor, feed: Feed) -> Feed:
    """Add or change a feed. It is read afresh at the next poll, which falls due at once."""
    with changing(actor, feed.site, Role.ADMIN):
        feed.full_clean()
        check_feed(feed)
        verb = "Changed" if feed.pk else "Added"
        feed.etag = feed.last_modified = feed.digest = ""
        feed.next_poll_at = timezone.now()
        changed = [*SETTINGS, "etag", "last_modified", "digest", "next_poll_at"]
        feed.save(update_fields=changed if feed.pk else None)
        record(actor, feed.site, "save_feed", f"{verb} the feed {feed}")
        return feed


def remove_feed(actor: Actor, feed: Feed) -> None:
    """Its articles stay."""
    with changing(actor, feed.site, Role.ADMIN):
        record(actor, feed.site, "remove_feed", f"Removed the feed {feed}")
        feed.delete()


def request_poll(actor: Actor, feed: Feed) -> None:
    with changing(actor, feed.site):
        Feed.objects.filter(pk=feed.pk).update(next_poll_at=timezone.now())
