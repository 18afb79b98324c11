"""Adding, changing and removing feeds."""

from collections.abc import Iterable
from datetime import datetime

from django.core.exceptions import ValidationError
from django.utils import timezone

from newsroom.actions.base import Actor, changing, record
from newsroom.actions.consequences import consequence
from newsroom.intake.fetch import FetchError, check_url
from newsroom.models import Feed, FeedEntry, Role, Site
from newsroom.models.feeds import IdSource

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


def save_feed(actor: Actor, feed: Feed, change_ids: bool = False) -> Feed:
    """Add or change a feed. It is read afresh at the next poll, which falls due at once.

    With a new address or id rule, or `change_ids`, its stored articles take the rule's ids.
    """
    with changing(actor, feed.site, Role.ADMIN):
        feed.full_clean()
        check_feed(feed)
        old = Feed.objects.filter(pk=feed.pk).first()
        if old and old.source != feed.source:
            _move_entries(old, feed)
        if not old or change_ids or (old.id_from, old.source) != (feed.id_from, feed.source):
            feed.claims_ids = True
            _change_ids(feed, old)
        if old:
            feed.retry_at = old.retry_at if old.url == feed.url else None
            feed.claims_ids |= old.claims_ids
        feed.gone = feed.gone and not feed.active
        feed.etag = feed.last_modified = feed.digest = ""
        feed.next_poll_at = _soonest(feed)
        state = [
            "etag",
            "last_modified",
            "digest",
            "next_poll_at",
            "retry_at",
            "claims_ids",
            "gone",
        ]
        feed.save(update_fields=[*SETTINGS, *state] if old else None)
        verb = "Changed" if old else "Added"
        if old and old.active != feed.active:
            verb = "Resumed" if feed.active else "Paused"
        record(actor, feed.site, "save_feed", f"{verb} the feed {feed}")
        return feed


def _move_entries(old: Feed, feed: Feed) -> None:
    if not any(other.source == old.source for other in feed.site.feeds.exclude(pk=feed.pk)):
        there = FeedEntry.objects.filter(source=feed.source).values("article")
        entries = FeedEntry.objects.filter(source=old.source).exclude(article__in=there)
        entries.update(source=feed.source)


def _change_ids(feed: Feed, old: Feed | None) -> None:
    from newsroom.intake.rekeying import ids_under_rule, rekey

    keeps = "their pins, rules, withdrawals, tests, counts and what has been learned about them"
    if changed := rekey(feed.site, ids_under_rule(feed), feed.id_from):
        (was, becomes), count = next(iter(changed.items())), len(changed)
        stories = "1 story gets a new id" if count == 1 else f"{count:,} stories get new ids"
        consequence(
            f"{stories}: “{was}” becomes “{becomes}”. They keep {keeps}. "
            "Pages and programs that use the old ids will no longer find them."
        )
    elif _may_claim(feed, old):
        consequence(
            "Stories in this feed that are already stored under another kind of feed id get its "
            f"ids at its next poll. They keep {keeps}."
        )


def _may_claim(feed: Feed, old: Feed | None) -> bool:
    """Whether a file, a removed feed or an earlier version has left ids of another kind."""
    sources = [other.source for other in feed.site.feeds.all()]
    left = FeedEntry.objects.filter(article__site=feed.site).exclude(source__in=sources)
    if left.exclude(id_from__in=("", feed.id_from)).exists():
        return True
    unlisted = feed.site.articles.filter(entries=None, placeholder=False)
    if old and old.id_from != feed.id_from:
        return unlisted.exists()
    return feed.id_from != IdSource.GUID and unlisted.filter(cms_id__contains=":").exists()


def use_id_rule(actor: Actor, site: Site, feeds: Iterable[Feed], rule: str) -> None:
    """For several feeds as one change."""
    with changing(actor, site, Role.ADMIN):
        for feed in feeds:
            feed.id_from = rule
            save_feed(actor, feed, change_ids=True)


def remove_feed(actor: Actor, feed: Feed) -> None:
    """Its articles stay."""
    with changing(actor, feed.site, Role.ADMIN):
        record(actor, feed.site, "remove_feed", f"Removed the feed {feed}")
        feed.delete()


def _soonest(feed: Feed) -> datetime:
    return max(filter(None, (timezone.now(), feed.retry_at)))


def request_poll(actor: Actor, feed: Feed) -> None:
    """At once, unless its server has asked for a pause."""
    with changing(actor, feed.site):
        feed.next_poll_at = _soonest(feed)
        feed.save(update_fields=["next_poll_at"])
