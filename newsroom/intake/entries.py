"""Articles from the entries of a feed."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from urllib.parse import unquote

from django.core.exceptions import ValidationError

from newsroom import limits
from newsroom.intake.importing import BATCH_ROWS, Importer, ImportRow
from newsroom.intake.parsing import Entry
from newsroom.models import Article
from newsroom.models.feeds import IdSource
from newsroom.validators import validate_http_url

_HOST = re.compile(r"^\w+://[^/?]*")


def rows_of(
    entries: Sequence[Entry],
    importer: Importer,
    id_from: str = IdSource.GUID,
    section: str = "",
    offset: int | None = None,
) -> Iterator[ImportRow]:
    """`offset` is given for one part of a large feed, and counts the entries of earlier parts."""
    articles = Article.objects.filter(site=importer.site, placeholder=False)
    listed = {entry.url for entry in entries} if offset is None else None
    for start in range(0, len(entries), BATCH_ROWS):
        batch = entries[start : start + BATCH_ROWS]
        ids = [_id(entry, id_from) for entry in batch]
        stored = articles.filter(cms_id__in=[one for one in ids if "\0" not in one])
        known = set(stored.values_list("cms_id", flat=True))
        for number, (entry, cms_id) in enumerate(zip(batch, ids, strict=True), start + 1):
            if cms_id not in known and (cms_id == entry.url or id_from == IdSource.SLUG):
                # An id made from the address changes with it; the story's history must not.
                earlier = importer.ids_by_url.get(entry.url) or _id_before_move(
                    entry, importer, listed
                )
                if earlier:
                    cms_id = earlier
                    known.add(earlier)
            fields = {
                "id": cms_id,
                "url": entry.url,
                "title": entry.title,
                # A correction must not make an old story the newest.
                "published_at": entry.published_at or (cms_id not in known and entry.updated_at),
                "section": section or entry.section[: limits.LABEL_LENGTH],
                "text": entry.text[: limits.TEXT_LENGTH],
                "image_url": _valid_image_url(entry.image_url),
            }
            name = entry.title[:60] or entry.url[:100] or "empty"
            place = f"entry {number + (offset or 0)} ({name})"
            yield ImportRow(place, {name: value for name, value in fields.items() if value})


def _id(entry: Entry, id_from: str) -> str:
    if id_from == IdSource.URL:
        return entry.url
    found = ""
    if id_from == IdSource.NUMBER:
        found = entry.guid if entry.guid.isdecimal() else _number(entry.guid) or _number(entry.url)
    elif id_from == IdSource.SLUG:
        path = re.split(r"[?#]", _HOST.sub("", entry.url))[0].rstrip("/")
        found = unquote(re.sub(r"\.(s?html?|php|aspx?)$", "", path.rpartition("/")[2]))
    return found or entry.guid or entry.url


def _number(address: str) -> str:
    """An id parameter, else the longest number that is not a date or a year."""
    if parameter := re.search(r"[?&](?:p|id)=(\d+)", address):
        return parameter[1]
    path = re.split(r"[?#]", _HOST.sub("", address))[0]
    path = re.sub(r"(?<!\d)(19|20)\d\d([-/]?[01]\d[-/]?[0-3]\d)?(?!\d)", "", path)
    return max(reversed(re.findall(r"\d{4,}", path)), key=len, default="")


def _id_before_move(entry: Entry, importer: Importer, listed: set[str] | None) -> str | None:
    """The one article of the same second and title, text or number whose URL left the feed."""
    if listed is None or not entry.published_at:
        return None
    same_second = Article.objects.filter(site=importer.site, published_at=entry.published_at)
    number = _number(entry.url)
    found = [
        cms_id
        for cms_id, url, title, text in same_second.values_list("cms_id", "url", "title", "text")[
            :20
        ]
        if url not in listed
        and (title == entry.title or "" != text == entry.text or "" != number == _number(url))
    ]
    return found[0] if len(found) == 1 else None


def _valid_image_url(image_url: str) -> str:
    """A bad picture is no reason to lose the story."""
    with suppress(ValidationError):
        validate_http_url(image_url)
        return image_url if len(image_url) <= limits.URL_LENGTH else ""
    return ""
