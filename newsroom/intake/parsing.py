"""A feed in any format, as plain entries."""

import re
from contextlib import suppress
from datetime import UTC, datetime, tzinfo

from newsroom.intake.decoding import decode, trimmed
from newsroom.intake.document import FeedError, ParsedFeed
from newsroom.intake.json_feeds import parse_json
from newsroom.intake.xml_feeds import parse_xml
from newsroom.tables.dates import date_order, parse_time
from newsroom.tables.errors import Ambiguous, quoted

ACCEPT = "application/rss+xml, application/atom+xml, application/feed+json, */*;q=0.5"
_JSON_FEED = re.compile(rb'"version"\s*:\s*"https?:\\?/\\?/jsonfeed\.org|"items"\s*:\s*\[')
_WORDPRESS = re.compile(rb'"(title|guid)"\s*:\s*\{\s*"(rendered|raw)"')
_UNKNOWN_ZONE = re.compile(r"(?<=\d) [A-Z]{2,6}$")


def looks_like_feed(start: bytes) -> bool:
    """Whether a file that starts like this is a feed and not a table."""
    start = trimmed(start)
    if start.startswith((b"{", b"[")):
        first, _, rest = start.partition(b"\n")
        json_lines = first.rstrip().endswith(b"}") and rest.lstrip().startswith(b"{")
        json_feed = start.startswith(b"{") and _JSON_FEED.search(start)
        return not json_lines and bool(json_feed or _WORDPRESS.search(start))
    return start.startswith((b"<", b"\xff\xfe<\0", b"\xfe\xff\0<"))


def parse_feed(
    body: bytes,
    *,
    url: str = "",
    content_type: str = "",
    zone: tzinfo = UTC,
    language: str = "",
    attachments: dict[str, str] | None = None,
) -> ParsedFeed:
    """Relative links are resolved against `url`; a time without an offset is in `zone`.

    `attachments` gathers an export's pictures by id, for its other parts.
    """
    if not (text := decode(body, content_type)):
        raise FeedError("The feed is empty.")
    if text.startswith(("{", "[")):
        feed = parse_json(text, url)
    else:
        feed = parse_xml(text, url, {} if attachments is None else attachments)
    _read_dates(feed, zone, language)
    return feed


def _read_dates(feed: ParsedFeed, zone: tzinfo, language: str) -> None:
    orders = {date_order(entry.published or entry.updated) for entry in feed.entries} - {None}
    # A feed cannot be asked, as the user of a command can, so the site's custom decides.
    customary = "dmy"
    if language[:2] in ("", "en"):
        customary = {"America": "mdy", "US": "mdy", "UTC": ""}.get(str(zone).split("/")[0], "dmy")
    order = orders.pop() if len(orders) == 1 else customary or None

    def read(text: str) -> datetime | None:
        with suppress(ValueError, Ambiguous):
            return parse_time(text, zone, order, language) if text else None
        return None

    for entry in feed.entries:
        entry.published_at, entry.updated_at = read(entry.published), read(entry.updated)
        written = entry.published or entry.updated
        if entry.undatable and (local := read(_UNKNOWN_ZONE.sub("", written))):
            entry.updated_at = min(local, datetime.now(UTC))  # a guess makes no embargo
    stories = (e for e in feed.entries if e.undatable and not e.status and not e.not_a_story)
    if unread := [entry.published or entry.updated for entry in stories]:
        feed.warnings.append(
            f"The date {quoted(unread[0])}"
            + (f" and {len(unread) - 1:,} more" if unread[1:] else "")
            + " could not be read. New stories without a date stay out of automatic pools."
        )
