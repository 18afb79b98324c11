"""RSS, Atom, WordPress exports and Google News sitemaps.

Fields are read from an entry's own children, so a picture's caption is never its standfirst.
"""

import html
import re
from base64 import b64decode
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache

from lxml import etree

from newsroom.intake import pictures
from newsroom.intake.document import Entry, FeedError, ParsedFeed, absolute
from newsroom.intake.markup import html_to_text, line_of, mended, teaser_of
from newsroom.intake.pictures import Picture
from newsroom.intake.statuses import other_kind
from newsroom.intake.xml_tree import Element, read_tree

# By a part of each namespace's address, since publishers vary the rest.
_PREFIXES = {
    **dict.fromkeys(("w3.org/2005/atom", "purl.org/atom/ns"), "atom"),
    "atompub/tombstones": "at",
    "search.yahoo.com/mrss": "media",
    "rss/1.0/modules/content": "content",
    "purl.org/dc/": "dc",
    "/excerpt/": "excerpt",
    "wordpress.org/export": "wp",
    "com-wordpress:feed-additions": "wp",
    "sitemap-news": "news",
    "sitemap-image": "image",
    "feedburner": "feedburner",
    "itunes.com": "itunes",
}
_KEYWORDS = re.compile(r"keyword|(?<![a-z])tags?/?$", re.IGNORECASE)  # a category's scheme
_TEXTUAL = re.compile(r"^text/|xml$")
_MAILBOX = re.compile(r"[^\s@]++@\S++\s*+(?:\((.*)\))?")
_XML_BASE = "{http://www.w3.org/XML/1998/namespace}base"


@lru_cache(1024)
def _name(tag: str, prefix: str | None, own: str) -> str:
    """In lower case, under the usual prefix; without one in the entry's `own` namespace."""
    space, _, local = tag.lower().rpartition("}")
    if space != own.lower().rpartition("}")[0] and space:
        known = (usual for part, usual in _PREFIXES.items() if part in space)
        return f"{next(known, prefix or 'other')}:{local}"
    return local


class Node:
    """An element, with its children by name."""

    def __init__(self, element: Element, base: str, own: str = "") -> None:
        self.element, self.own = element, own or element.tag
        self.base = absolute(base, element.get(_XML_BASE, "")) or base
        self.children: dict[str, list[Element]] = defaultdict(list)
        for child in element.iterchildren(etree.Element):
            self.children[_name(child.tag, child.prefix, self.own)].append(child)

    def all(self, *names: str) -> Iterator["Node"]:
        for name in names:
            for child in self.children.get(name, ()):
                yield Node(child, self.base, self.own)

    def first(self, *names: str) -> str:
        return next(filter(None, (node.text for node in self.all(*names))), "")

    def get(self, attribute: str) -> str:
        found = (v for k, v in self.element.items() if re.split("[}:]", k)[-1].lower() == attribute)
        return str(next(found, "")).strip()

    @cached_property
    def text(self) -> str:
        text, kind = "".join(self.element.itertext()), self.element.get("type", "text")
        # Atom wraps other media in Base64, and its first version says so.
        binary = "atom" in self.element.tag.lower() and "/" in kind and not _TEXTUAL.search(kind)
        if binary or self.element.get("mode") == "base64":
            with suppress(ValueError):
                text = b64decode(text).decode()
        return mended(text)

    @property
    def html(self) -> str:
        """Escaped or inline. Atom says where it is plain text instead."""
        if self.children:
            inner = (etree.tostring(child, encoding="unicode") for child in self.element)
            return mended((self.element.text or "") + re.sub(r"(</?)\w+:", r"\1", "".join(inner)))
        return html.escape(self.text).replace("\n", "<br>") if self.plain else self.text

    @property
    def plain(self) -> bool:
        return "atom" in self.element.tag.lower() and "html" not in self.get("type")

    def picture(self) -> Picture:
        url = absolute(self.base, self.get("url") or self.get("href") or self.text)
        return Picture(url, pictures.pixels(self.get("width")), pictures.pixels(self.get("height")))


def parse_xml(text: str, url: str, attachments: dict[str, str]) -> ParsedFeed:
    root, warning = read_tree(text)
    kind = "" if root is None else re.split("[}:]", root.tag)[-1].lower()
    if kind == "sitemapindex":
        raise FeedError("This is a list of sitemaps. Use the address of the news sitemap in it.")
    if kind == "urlset":
        entries = [_sitemap_entry(node) for node in Node(root, url).all("url")]
        if entries and not any(entry.title for entry in entries):
            raise FeedError("This sitemap has no headlines. Use the Google News sitemap or a feed.")
        return ParsedFeed(entries, [warning] if warning else [])
    items = list(_items(root, url)) if kind and kind != "html" else []
    if not items and kind not in ("rss", "feed", "rdf"):
        if re.search(r"<html|<!doctype html", text[:2000], re.IGNORECASE):
            raise FeedError("This is a web page, not a feed. Use the address of its RSS feed.")
        raise FeedError("This is not an RSS, Atom or JSON feed, nor a news sitemap.")
    if warning and not items:
        raise FeedError(warning)
    for item in items:
        if address := item.first("wp:attachment_url"):
            attachments[item.first("wp:post_id")] = address
    top = Node(root, url)
    names = {
        author.first("wp:author_login"): author.first("wp:author_display_name")
        for channel in top.all("channel")
        for author in channel.all("wp:author")
    }
    entries = [_entry(item, attachments) for item in items]
    everyones = _authors(top) if kind == "feed" else []
    for entry in entries:
        entry.authors = [line_of(names.get(name) or name) for name in entry.authors or everyones]
    tombstones = {
        gone.get("ref"): gone.get("when")
        for parent in (top, *top.all("channel"))
        for gone in parent.all("at:deleted-entry")
    }
    return ParsedFeed(entries, [warning] if warning else [], tombstones)


def _items(element: Element, base: str) -> Iterator[Node]:
    if re.split("[}:]", element.tag)[-1].lower() in ("item", "entry"):
        yield Node(element, base)
        return
    node = Node(element, base)
    base = node.base if node.base.startswith("http") else absolute(_link(node), node.base or ".")
    for child in element.iterchildren(etree.Element):
        yield from _items(child, base if base.startswith("http") else node.base)


def _link(item: Node) -> str:
    """The entry's own page: `<link>`, else the first alternate that is not another edition."""
    for link in item.all("feedburner:origlink", "link"):
        if link.text and link.get("rel") in ("", "alternate"):
            return absolute(link.base, link.text.replace("&amp;", "&"))
    pages = [
        link
        for link in item.all("link", "atom:link")
        if link.get("href") and link.get("rel") in ("", "alternate")
    ]
    pages.sort(key=lambda link: ("html" not in (link.get("type") or "html"), link.get("media")))
    return absolute(pages[0].base, pages[0].get("href")) if pages else ""


def _entry(item: Node, attachments: dict[str, str]) -> Entry:
    entry = Entry(
        guid=item.first("guid", "id", "atom:id") or item.get("about"),
        number=item.first("wp:post_id", "wp:post-id"),
        url=_link(item),
        published=item.first("pubdate", "published", "issued", "atom:published", "dc:issued"),
        updated=item.first("updated", "modified", "atom:updated", "dc:date", "dc:modified"),
        authors=_authors(item),
    )
    permalink = all(guid.get("ispermalink") != "false" for guid in item.all("guid"))
    if not entry.url and permalink and entry.guid.startswith(("http", "/")):
        entry.url = absolute(item.base, entry.guid)
    for title in item.all("title", "dc:title", "atom:title", "media:title"):
        read = html_to_text if title.children or "html" in title.get("type") else line_of
        entry.title = entry.title or " ".join(
            (title.text if title.plain else read(title.html)).split()
        )
    summaries = list(item.all("excerpt:encoded", "description", "summary", "atom:summary"))
    bodies = [
        (node.html, node.base)
        for node in (
            *summaries,
            *item.all("content:encoded", "content", "dc:description", "itunes:summary"),
        )
    ]
    entry.teaser = next(filter(None, (teaser_of(node.html) for node in summaries)), "")
    entry.text = max((html_to_text(body) for body, _ in bodies), key=len, default="")
    _add_categories(entry, item)
    attached, thumbnails = _media(item)
    entry.text = entry.text or next(_descriptions_of_video(item), "")
    if kind := item.first("wp:post_type"):
        attached += _add_export_fields(entry, item, kind, attachments)
    inline = (p for body, base in bodies for p in pictures.in_html(body, base or entry.url))
    entry.image_url, entry.image_srcset = pictures.choose(attached, thumbnails, inline)
    return entry


def _descriptions_of_video(item: Node) -> Iterator[str]:
    """A channel of videos has no other text."""
    return (group.first("media:description") for group in item.all("media:group"))


def _authors(item: Node) -> list[str]:
    names = []
    for author in list(item.all("dc:creator")) or item.all("author", "atom:author"):
        name = author.first("name", "atom:name") if author.children else author.text
        if mailbox := _MAILBOX.fullmatch(name):  # RSS: "ann@example.com (Ann Lee)"
            name = mailbox[1] or ""
        names.append(name)
    return list(filter(None, names))


def _add_categories(entry: Entry, item: Node) -> None:
    for category in item.all("category", "atom:category", "dc:subject"):
        scheme = category.get("domain") or category.get("scheme")
        name = line_of(mended(category.get("label")) or category.text or category.get("term"))
        if name and scheme not in ("post_format", "author") and not scheme.endswith("#kind"):
            (entry.tags if _KEYWORDS.search(scheme) else entry.sections).append(name)
    for keywords in item.all("media:keywords", "itunes:keywords", "keywords", "news:keywords"):
        entry.tags += filter(None, map(line_of, keywords.text.split(",")))


def _media(item: Node) -> tuple[list[Picture], list[Picture]]:
    holders = [item, *item.all("media:group")]
    contents = [content for holder in holders for content in holder.all("media:content")]
    links = (link for link in item.all("link", "atom:link") if link.get("rel") == "enclosure")
    attached = [
        node.picture()
        for node in (*contents, *item.all("enclosure"), *links)
        if pictures.is_image(node.picture().url, node.get("medium") or node.get("type"))
        and node.first("media:category") != "author"
    ]
    small = [node for holder in (*holders, *contents) for node in holder.all("media:thumbnail")]
    plain = (
        Picture(absolute(n.base, n.first("url"))) if n.children else n.picture()
        for n in item.all("image", "itunes:image")
    )
    return attached, [*(node.picture() for node in small), *plain]


def _add_export_fields(
    entry: Entry, item: Node, kind: str, attachments: dict[str, str]
) -> list[Picture]:
    """Returns the featured image, which is another entry of a WordPress export."""
    filed = any(category.get("domain") == "category" for category in item.all("category"))
    entry.not_a_story = other_kind(kind, filed)
    entry.status = "protected" if item.first("wp:post_password") else item.first("wp:status")
    if (utc := item.first("wp:post_date_gmt")) and not utc.startswith("0000"):
        entry.published = f"{utc}Z"
    entry.published = entry.published or item.first("wp:post_date")
    return [
        Picture(attachments.get(meta.first("wp:meta_value"), ""))
        for meta in item.all("wp:postmeta")
        if meta.first("wp:meta_key") == "_thumbnail_id"
    ]


def _sitemap_entry(item: Node) -> Entry:
    entry = Entry(url=absolute(item.base, item.first("loc")), updated=item.first("lastmod"))
    for news in item.all("news:news"):
        entry.title = line_of(news.first("news:title"))
        entry.published = news.first("news:publication_date")
        entry.paywalled = news.first("news:access").lower() == "subscription" or None
        _add_categories(entry, news)
    images = [Picture(image.first("image:loc")) for image in item.all("image:image")]
    entry.image_url, _ = pictures.choose(images, (), ())
    return entry
