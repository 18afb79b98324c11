"""RSS, Atom and JSON Feed, as plain entries."""

import io
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import Any
from urllib.parse import urljoin

import feedparser
import orjson
from ftfy import fix_encoding

from newsroom.intake.markup import html_to_text
from newsroom.tables.dates import parse_time
from newsroom.tables.errors import Ambiguous

ACCEPT = "application/rss+xml, application/atom+xml, application/feed+json, */*;q=0.5"
_LARGE_ENTITY = re.compile(rb"<!ENTITY[^>]{200}")
_JSON_FEED = re.compile(rb'"version"\s*:\s*"https?:\\?/\\?/jsonfeed\.org|"items"\s*:\s*\[')


class FeedError(Exception):
    """The document is no feed. The message names the cause."""


@dataclass(frozen=True, slots=True)
class Entry:
    guid: str
    url: str
    title: str
    published_at: datetime | None
    updated_at: datetime | None
    section: str
    text: str
    image_url: str


@dataclass(frozen=True)
class ParsedFeed:
    entries: list[Entry]
    warning: str = ""


def _trimmed(body: bytes) -> bytes:
    return body.removeprefix(b"\xef\xbb\xbf").lstrip()


def looks_like_feed(start: bytes) -> bool:
    """Whether a file that starts like this is a feed and not a table."""
    start = _trimmed(start)
    if start.startswith(b"{"):
        first, _, rest = start.partition(b"\n")
        json_lines = first.rstrip().endswith(b"}") and rest.lstrip().startswith(b"{")
        return not json_lines and bool(_JSON_FEED.search(start))
    return start.startswith((b"<", b"\xff\xfe<\0", b"\xfe\xff\0<"))


def parse_feed(
    body: bytes, *, url: str = "", content_type: str = "", zone: tzinfo = UTC
) -> ParsedFeed:
    """Relative links are resolved against `url`; a time without an offset is in `zone`."""
    body = _trimmed(body)
    if not body:
        raise FeedError("The feed is empty.")
    if body.startswith(b"{"):
        return _parse_json(body, url, zone)
    return _parse_xml(body, url, content_type, zone)


def _parse_xml(body: bytes, url: str, content_type: str, zone: tzinfo) -> ParsedFeed:
    if _LARGE_ENTITY.search(body.replace(b"\0", b"")):
        raise FeedError("The feed declares large XML entities, which are not read.")
    try:
        # A stream, because feedparser would take bytes for a file name. Nothing is kept as HTML.
        feed = feedparser.parse(
            io.BytesIO(body),
            response_headers={"content-type": content_type},
            sanitize_html=False,
            resolve_relative_uris=False,
        )
    except Exception as error:  # its lenient parser fails in many ways on broken input
        raise FeedError(f"The feed is not readable XML: {error}.") from error
    if not feed.get("version") and not feed.entries:
        if re.search(rb"<html|<!doctype html", body[:2000], re.IGNORECASE):
            raise FeedError("This is a web page, not a feed. Use the address of its RSS feed.")
        raise FeedError("This is not an RSS, Atom or JSON feed.")
    warning = ""
    if hasattr(problem := feed.get("bozo_exception"), "getLineNumber"):
        warning = f"The XML is broken at line {problem.getLineNumber()}: {problem.getMessage()}."
        if not feed.entries:
            raise FeedError(warning)
    base = url or feed.feed.get("link", "")
    return ParsedFeed([_xml_entry(item, base, zone) for item in feed.entries], warning)


def _xml_entry(item: Any, base: str, zone: tzinfo) -> Entry:
    texts = [_xml_text(part) for part in (*item.get("content", ()), item.get("summary_detail"))]
    guid, link = item.get("id", ""), item.get("feedburner_origlink") or item.get("link", "")
    if link == guid and not link.startswith(("http", "/")):
        link = ""  # feedparser takes any guid for a link
    return Entry(
        guid=guid.strip(),
        url=_absolute(base, link),
        title=" ".join(_xml_text(item.get("title_detail")).split()),
        published_at=_xml_time(item, "published", zone),
        updated_at=_xml_time(item, "updated", zone),
        section=next(filter(None, map(_xml_tag, item.get("tags", ()))), ""),
        text=max(texts, key=len),
        image_url=_absolute(base, _xml_image(item)),
    )


def _xml_text(detail: Mapping[str, str] | None) -> str:
    if not detail:
        return ""
    text = fix_encoding(detail["value"])  # publishers' systems often send "FrÃ¼her" for "Früher"
    return html_to_text(text) if "html" in detail["type"] else text.strip()


def _xml_tag(tag: Mapping[str, str]) -> str:
    return html_to_text(fix_encoding(tag.get("label") or tag.get("term") or ""))


def _xml_image(item: Any) -> str:
    media = [*item.get("media_content", ()), *item.get("enclosures", ())]
    images = [
        medium
        for medium in media
        if (medium.get("medium") or medium.get("type") or "image").startswith("image")
    ]
    images.sort(key=lambda image: -int(w) if (w := image.get("width", "")[:6]).isdecimal() else 0)
    for image in (*images, *item.get("media_thumbnail", ())):
        if address := image.get("url") or image.get("href"):
            return str(address)
    return ""


def _xml_time(item: Any, key: str, zone: tzinfo) -> datetime | None:
    if key not in item.keys():  # noqa: SIM118 (plain `in` lets "published" stand for "updated")
        return None
    if moment := _time(item[key], zone):
        return moment
    with suppress(TypeError, ValueError):  # feedparser knows a few more languages
        return datetime(*item[f"{key}_parsed"][:6], tzinfo=UTC)  # type: ignore[misc]
    return None


def _time(text: str, zone: tzinfo) -> datetime | None:
    try:
        return parse_time(text, zone)
    except (ValueError, Ambiguous):
        return None


def _absolute(base: str, link: str) -> str:
    try:
        return urljoin(base, link.strip()) if link else ""
    except ValueError:
        return link


def _parse_json(body: bytes, url: str, zone: tzinfo) -> ParsedFeed:
    try:
        feed = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise FeedError(f"The feed is not valid JSON: {error}.") from None
    if not isinstance(items := feed.get("items"), list):
        raise FeedError("This is JSON, but not a JSON Feed: it has no list of items.")
    base = url or _json_text(feed, "feed_url", "home_page_url")
    return ParsedFeed(
        [_json_entry(item if isinstance(item, dict) else {}, base, zone) for item in items]
    )


def _json_text(item: Mapping[str, object], *keys: str) -> str:
    for key in keys:
        value = item.get(key)
        if isinstance(value, list) and value:
            value = value[0]
        if isinstance(value, str | int | float) and (text := str(value).strip()):
            return fix_encoding(text)
    return ""


def _json_entry(item: Mapping[str, object], base: str, zone: tzinfo) -> Entry:
    guid = _json_text(item, "id")
    link = _json_text(item, "url", "external_url") or (guid if guid.startswith("http") else "")
    return Entry(
        guid=guid,
        url=_absolute(base, link),
        title=" ".join(_json_text(item, "title").split()),
        published_at=_time(_json_text(item, "date_published"), zone),
        updated_at=_time(_json_text(item, "date_modified"), zone),
        section=_json_text(item, "tags"),
        text=_json_text(item, "content_text")
        or html_to_text(_json_text(item, "content_html"))
        or _json_text(item, "summary"),
        image_url=_absolute(base, _json_text(item, "image", "banner_image")),
    )
