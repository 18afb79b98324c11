"""JSON Feed, and posts from WordPress's REST API."""

import html
from typing import Any

import orjson

from newsroom.intake import pictures
from newsroom.intake.document import Entry, FeedError, ParsedFeed, absolute
from newsroom.intake.markup import html_to_text, line_of, mended, teaser_of
from newsroom.intake.pictures import Picture, pixels
from newsroom.intake.statuses import other_kind


def parse_json(text: str, url: str) -> ParsedFeed:
    try:
        feed = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise FeedError(f"The feed is not valid JSON: {error}.") from None
    posts = feed if isinstance(feed, list) else [feed]
    if not posts or any(isinstance(_at(post, "title", "rendered"), str) for post in posts):
        return ParsedFeed([_post(post, url) for post in posts])
    if not isinstance(items := _at(feed, "items"), list):
        raise FeedError("This is JSON, but not a JSON Feed: it has no list of items.")
    base = url or _text(feed, "feed_url") or _text(feed, "home_page_url")
    return ParsedFeed([_item(item, base, _authors(feed)) for item in items])


def _at(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _list(value: Any, *path: str) -> list[Any]:
    found = _at(value, *path)
    return found if isinstance(found, list) else [found] if found else []


def _text(value: Any, *path: str) -> str:
    found = _at(value, *path)
    return mended(str(found)) if isinstance(found, str | int | float) else ""


def _authors(holder: Any) -> list[str]:
    authors = _list(holder, "authors") or _list(holder, "author")
    return list(filter(None, (_text(author, "name") or _text(author) for author in authors)))


def _item(item: Any, base: str, authors: list[str]) -> Entry:
    guid, body = _text(item, "id"), _text(item, "content_html")
    link = _text(item, "url") or _text(item, "external_url")
    url = absolute(base, link or (guid if guid.startswith("http") else ""))
    images = [Picture(absolute(base, _text(item, key))) for key in ("image", "banner_image")]
    image_url, image_srcset = pictures.choose(images, (), pictures.in_html(body, url or base))
    return Entry(
        guid=guid,
        url=url,
        title=" ".join(_text(item, "title").split()),
        published=_text(item, "date_published"),
        updated=_text(item, "date_modified"),
        sections=list(filter(None, map(_text, _list(item, "tags")))),
        authors=_authors(item) or authors,
        teaser=_text(item, "summary"),
        text=_text(item, "content_text") or html_to_text(body) or _text(item, "summary"),
        image_url=image_url,
        image_srcset=image_srcset,
    )


def _post(post: Any, base: str) -> Entry:
    """Names and the featured image are there only if the address asks for `_embed`."""
    body, url = _text(post, "content", "rendered"), absolute(base, _text(post, "link"))
    terms = [term for group in _list(post, "_embedded", "wp:term") for term in _list(group)]
    featured = next(iter(_list(post, "_embedded", "wp:featuredmedia")), None)
    sizes = _at(featured, "media_details", "sizes")
    images = [
        Picture(absolute(url, address), pixels(_at(size, "width")), pixels(_at(size, "height")))
        for size in (sizes.values() if isinstance(sizes, dict) else ())
        if (address := _text(size, "source_url"))
    ] or [Picture(_text(featured, "source_url") or _text(post, "jetpack_featured_media_url"))]
    image_url, image_srcset = pictures.choose(images, (), pictures.in_html(body, url))

    def names(taxonomy: str) -> list[str]:
        return [html.unescape(_text(t, "name")) for t in terms if _at(t, "taxonomy") == taxonomy]

    utc = _text(post, "date_gmt")
    return Entry(
        guid=_text(post, "id"),
        url=url,
        title=" ".join(html_to_text(_text(post, "title", "rendered")).split()),
        published=f"{utc.removesuffix('Z')}Z" if utc else _text(post, "date"),
        updated=_text(post, "modified"),
        sections=names("category"),
        tags=names("post_tag"),
        authors=list(map(line_of, _authors(_at(post, "_embedded")))),
        teaser=teaser_of(_text(post, "excerpt", "rendered")),
        text=html_to_text(body),
        image_url=image_url,
        image_srcset=image_srcset,
        status="protected" if _at(post, "content", "protected") else _text(post, "status"),
        not_a_story=other_kind(_text(post, "type"), chosen=True),
    )
