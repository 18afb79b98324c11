"""One poll of one feed."""

import hashlib
import logging
from datetime import datetime, timedelta
from typing import TypedDict

from django.db.models import QuerySet
from django.utils import timezone

from newsroom.actions.base import SYSTEM, record
from newsroom.intake import fetch, wordpress
from newsroom.intake.document import FeedError
from newsroom.intake.entries import FeedImporter
from newsroom.intake.importing import Importer
from newsroom.intake.parsing import ACCEPT, parse_feed
from newsroom.models import Feed, FeedEntry

LONGEST_BACKOFF = 30  # minutes
log = logging.getLogger(__name__)


class PollResult(TypedDict, total=False):
    """The fields of a feed that one poll changes."""

    failures: int
    last_error: str
    last_success_at: datetime
    etag: str
    last_modified: str
    digest: str
    warnings: str
    entries: int
    claims_ids: bool
    active: bool
    gone: bool
    retry_at: datetime
    next_poll_at: datetime


def poll(feed_id: int) -> None:
    """Read the feed if it is due. Of any number of simultaneous calls, one does the work."""
    due = Feed.objects.due().filter(pk=feed_id)
    if not (feed := due.select_related("site").first()):
        return
    now = timezone.now()
    claim = now + timedelta(minutes=feed.interval_minutes)
    if not due.update(next_poll_at=claim):
        return
    try:
        result = _read(feed) | {"failures": 0, "last_error": "", "last_success_at": now}
    except Exception as error:
        message = str(error)
        if not isinstance(error, fetch.FetchError | FeedError):
            log.exception("Polling the feed %s failed", feed)
            message = "The feed could not be stored. The server's log has the cause."
        backoff = min(2 ** min(feed.failures, 10), LONGEST_BACKOFF)
        retry = max(claim, now + timedelta(minutes=backoff))
        Feed.objects.filter(pk=feed_id, next_poll_at=claim).update(next_poll_at=retry)
        result = {"failures": feed.failures + 1, "last_error": _storable(message)}
        if isinstance(error, fetch.FetchError):
            result |= _obey(feed, error, retry)
    _unchanged(feed).update(last_polled_at=now, **result)


def _unchanged(feed: Feed) -> QuerySet[Feed]:
    """If someone has changed the feed meanwhile, a poll's result is about something else."""
    return Feed.objects.filter(pk=feed.pk, url=feed.url, id_from=feed.id_from, section=feed.section)


def _obey(feed: Feed, error: fetch.FetchError, retry: datetime) -> PollResult:
    if error.status == 410:
        record(SYSTEM, feed.site, "save_feed", f"Paused the feed {feed}: it is gone for good (410)")
        message = f"{error} That means gone for good, so it is no longer polled."
        return {"active": False, "gone": True, "last_error": message}
    if not error.wait:
        return {}
    asked = timezone.now() + error.wait
    return {"retry_at": asked, "next_poll_at": max(asked, retry)}


def _read(feed: Feed) -> PollResult:
    headers = {
        "Accept": ACCEPT,
        "If-None-Match": feed.etag,
        "If-Modified-Since": feed.last_modified,
    }
    headers = {name: value for name, value in headers.items() if value}
    reply = fetch.get(wordpress.embedding(feed.url), headers=headers)
    if reply.status == 304:
        return {}
    result: PollResult = {
        "etag": _storable(reply.headers.get("etag", "")),
        "last_modified": _storable(reply.headers.get("last-modified", "")),
        "digest": hashlib.sha256(reply.body).hexdigest(),
    }
    if wordpress.hides_removals(reply):
        result |= {"etag": "", "last_modified": ""}
    if result["digest"] == feed.digest:
        return result
    site, content_type = feed.site, reply.headers.get("content-type", "")
    parsed = parse_feed(
        reply.body, url=reply.url, content_type=content_type, zone=site.zone, language=site.language
    )
    if not wordpress.complete(parsed, reply, feed.url):
        result = {"etag": "", "last_modified": "", "digest": ""}
    if not _unchanged(feed).exists():
        return {}
    importer = Importer(SYSTEM, site)
    listings = FeedEntry.objects.filter(source=feed.source, state=FeedEntry.State.LISTED)
    before = set(listings.values_list("article__cms_id", flat=True))
    ids = FeedImporter(importer, feed.source, feed.id_from, feed.section, feed.claims_ids).store(
        parsed
    )
    if importer.skipped == len(parsed.entries) > 0 and not any(e.status for e in parsed.entries):
        raise FeedError(f"No entry could be used. The first: {importer.skips[0]}")
    _mark_departures(feed, set(ids), arrivals=bool(set(ids) - before))
    warnings = [*parsed.warnings, *(f"Skipped {skip}" for skip in importer.skips[:20])]
    result["warnings"] = "\n".join(map(_storable, warnings))
    return result | {"entries": len(parsed.entries), "claims_ids": False}


def _mark_departures(feed: Feed, ids: set[str], arrivals: bool) -> None:
    """A story has only fallen off the end if it is the oldest, and others have arrived."""
    listings = FeedEntry.objects.filter(source=feed.source, state=FeedEntry.State.LISTED)
    rows = list(listings.values_list("article_id", "article__cms_id", "article__published_at"))
    oldest = min((at for _, cms_id, at in rows if cms_id in ids and at), default=None)
    for pk, cms_id, at in rows:
        if cms_id not in ids:
            early = not arrivals or not at or not oldest or at >= oldest
            state = FeedEntry.State.MISSING if early else FeedEntry.State.LEFT
            listings.filter(article=pk).update(state=state)
            if early:
                feed.site.articles.filter(pk=pk, suspended_at=None).update(checked_at=None)


def _storable(text: str) -> str:
    return "".join(filter(str.isprintable, text[:1000]))
