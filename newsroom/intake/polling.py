"""One poll of one feed."""

import hashlib
import logging
from datetime import datetime, timedelta
from typing import TypedDict

from django.utils import timezone

from newsroom.actions.base import SYSTEM
from newsroom.intake import entries, fetch
from newsroom.intake.importing import Importer
from newsroom.intake.parsing import ACCEPT, FeedError, parse_feed
from newsroom.models import Feed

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
    # If someone changed the feed meanwhile, this result is about something else.
    same = Feed.objects.filter(pk=feed_id, url=feed.url, id_from=feed.id_from, section=feed.section)
    same.update(last_polled_at=now, **result)


def _read(feed: Feed) -> PollResult:
    headers = {
        "Accept": ACCEPT,
        "If-None-Match": feed.etag,
        "If-Modified-Since": feed.last_modified,
    }
    reply = fetch.get(feed.url, headers={name: value for name, value in headers.items() if value})
    if reply.status == 304:
        return {}
    result: PollResult = {
        "etag": _storable(reply.headers.get("etag", "")),
        "last_modified": _storable(reply.headers.get("last-modified", "")),
        "digest": hashlib.sha256(reply.body).hexdigest(),
    }
    if result["digest"] == feed.digest:
        return result
    parsed = parse_feed(
        reply.body,
        url=reply.url,
        content_type=reply.headers.get("content-type", ""),
        zone=feed.site.zone,
    )
    importer = Importer(SYSTEM, feed.site)
    rows = entries.rows_of(parsed.entries, importer, feed.id_from, feed.section)
    importer.store(rows, undated_is_new=True)
    if importer.skipped == len(parsed.entries) > 0:
        raise FeedError(f"No entry could be used. The first: {importer.skips[0]}")
    warnings = [parsed.warning, *(f"Skipped {skip}" for skip in importer.skips[:20])]
    result["warnings"] = "\n".join(map(_storable, filter(None, warnings)))
    return result | {"entries": len(parsed.entries)}


def _storable(text: str) -> str:
    return "".join(filter(str.isprintable, text[:1000]))
