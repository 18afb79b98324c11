"""Which stored article an entry is. Guids change and are shared, and so are links and numbers."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from django.db.models import Count, Q
from django.db.models.functions import Left

from newsroom import limits
from newsroom.addresses import address_digest, address_key
from newsroom.folding import fold
from newsroom.intake.document import Entry
from newsroom.intake.ids import digest_of, id_by, number_in
from newsroom.models import FeedEntry, Site
from newsroom.models.feeds import IdSource

OPENING = 200  # characters of the text that are compared
SAME_SECOND = 20  # more stories than this, and their time says nothing
_NEVER_REUSED = re.compile(r"[?&]p=\d+$|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@lru_cache(4096)
def page_of(url: str) -> str:
    """Empty for a home page, which feeds give to entries that have no page."""
    key = re.sub(r"#[^#]*=.*", "#", address_key(url)).removeprefix("www.")  # as in #ref=rss
    return "" if re.fullmatch(r"[^/?]*\?#", key) else key


@dataclass(eq=False)
class Stored:
    cms_id: str
    url: str
    title: str
    published_at: datetime | None
    opening: str
    pk: int = 0
    withdrawn_at: datetime | None = None
    entries: list[FeedEntry] = field(default_factory=list)


class Match(NamedTuple):
    entry: Entry
    cms_id: str
    wanted: str  # the id that the rule gives it
    stored: Stored | None


def _shared(
    entries: Iterable[Entry], key: Callable[[Entry], str], apart: Callable[[list[Entry]], bool]
) -> set[str]:
    """The keys under which there are several stories, as `apart` tells of a group."""
    groups = defaultdict(list)
    for entry in entries:
        groups[key(entry)].append(entry)
    return {name for name, group in groups.items() if group[1:] and apart(group)}


def _other_pages(group: list[Entry]) -> bool:
    pages = {page_of(entry.url) or entry.title for entry in group}
    return len(pages) > 1 and len({(e.title, e.published, e.text) for e in group}) > 1


def _other_guids(group: list[Entry]) -> bool:
    return len({entry.guid for entry in group}) > 1 and len({entry.title for entry in group}) > 1


def _same_words(entry: Entry, stored: Stored) -> bool:
    return entry.title == stored.title or "" != stored.opening == entry.text[:OPENING]


def _time_apart(entry: Entry, stored: Stored) -> timedelta | None:
    moment = entry.published_at or entry.updated_at
    return abs(moment - stored.published_at) if moment and stored.published_at else None


def _unrelated(entry: Entry, stored: Stored) -> bool:
    """Its time, its text and most of its headline are all different."""
    if (
        _same_words(entry, stored)
        or (_time_apart(entry, stored) or timedelta()).total_seconds() < 600
    ):
        return False
    one, other = (set(fold(title).split()) for title in (entry.title, stored.title))
    return 2 * len(one & other) <= min(len(one), len(other))


class Matcher:
    """For the entries of one document, a batch at a time."""

    def __init__(self, site: Site, entries: Sequence[Entry], rule: str, source: str) -> None:
        self.site, self.rule, self.source = site, rule, source
        self.pages = {page_of(entry.url) for entry in entries} - {""}
        self.guids = {entry.guid for entry in entries} - {""}
        self.shared = _shared(entries, self._id, _other_pages)
        self.shared |= _shared(entries, lambda entry: entry.guid, _other_pages)
        self.shared_pages = _shared(entries, lambda entry: page_of(entry.url), _other_guids)

    def _id(self, entry: Entry) -> str:
        return id_by(self.rule, entry.guid, entry.url, entry.title, entry.number)

    def _is_own(self, key: str) -> bool:
        home = key.startswith("http") and not page_of(key)
        return bool(key) and key not in self.shared and not home and "\0" not in key

    def _ids(self, entry: Entry) -> list[str]:
        """Those that it could have, best first."""
        if not (entry.guid or entry.url):
            return [""]
        link = "" if page_of(entry.url) in self.shared_pages else entry.url
        ids = [self._id(entry) if self._id(entry) != entry.url else link, entry.guid, link]
        last = f"{(entry.url or entry.guid)[:400]}#{digest_of(entry.title + entry.published):x}"
        return [*(key for key in ids if self._is_own(key) and len(key) <= limits.ID_LENGTH), last]

    def match(self, batch: Sequence[Entry]) -> list[Match]:
        options = list(map(self._ids, batch))
        self._load(batch, [key for ids in options for key in ids if "\0" not in key])
        matches = []
        for entry, ids in zip(batch, options, strict=True):
            if stored := self._find(entry, ids):
                matches.append(Match(entry, stored.cms_id, ids[0], stored))
                continue
            cms_id = next((key for key in ids if key not in self.by_id), ids[-1])
            matches.append(Match(entry, cms_id, ids[0], None))
            new = Stored(cms_id, entry.url, entry.title, entry.published_at, entry.text[:OPENING])
            self.by_id[cms_id] = new
            self.by_page[page_of(entry.url)].append(new)
        return matches

    def _load(self, batch: Sequence[Entry], ids: list[str]) -> None:
        plain = {re.sub(r"#[^#]*=.*", "", entry.url).replace("//www.", "//", 1) for entry in batch}
        urls = {*plain, *(url.replace("//", "//www.", 1) for url in plain), *(e.url for e in batch)}
        known = FeedEntry.objects.filter(
            guid_digest__in=[digest_of(e.guid) for e in batch if self._is_own(e.guid)]
        )
        moments = self.site.articles.filter(published_at__in={e.published_at for e in batch})
        crowds = moments.values("published_at").annotate(count=Count("*"))
        found: dict[int, Stored] = {}
        for test in (  # apart, so that each uses its index
            Q(cms_id__in=ids),
            Q(url_digest__in=set(map(address_digest, filter(page_of, urls)))),
            Q(pk__in=list(known.values_list("article_id", flat=True))),
            Q(published_at__in=[c["published_at"] for c in crowds if c["count"] <= SAME_SECOND]),
        ):
            rows = self.site.articles.filter(test, placeholder=False).values_list(
                *("cms_id", "url", "title", "published_at", Left("text", OPENING), "pk"),
                "withdrawn_at",
            )
            found |= {row[5]: Stored(*row) for row in rows}
        self.by_id = {stored.cms_id: stored for stored in found.values()}
        self.by_guid: dict[str, list[Stored]] = defaultdict(list)
        self.by_page: dict[str, list[Stored]] = defaultdict(list)
        self.by_moment: dict[datetime | None, list[Stored]] = defaultdict(list)
        for listing in FeedEntry.objects.filter(article_id__in=found):
            found[listing.article_id].entries.append(listing)
            self.by_guid[listing.guid].append(found[listing.article_id])
        for _, stored in sorted(found.items(), reverse=True):
            self.by_page[page_of(stored.url)].append(stored)
            self.by_moment[stored.published_at].append(stored)

    def _find(self, entry: Entry, ids: list[str]) -> Stored | None:
        page = page_of(entry.url)
        named = [self.by_id[key] for key in ids if key in self.by_id]
        by_guid = self.by_guid[entry.guid] if self._is_own(entry.guid) else []
        for stored in (*named, *by_guid):
            guids = {listing.guid for listing in stored.entries} or {entry.guid}
            if stored.cms_id == ids[-1] or (
                "" != page == page_of(stored.url) and entry.guid in guids
            ):
                return stored
        # A takedown outlasts any doubt about a page.
        for stored in sorted(self.by_page[page] if page else (), key=lambda s: not s.withdrawn_at):
            if self._has_new_guid(entry, stored):
                return stored
        reused = len(set(by_guid)) > 1 and len({page_of(stored.url) for stored in by_guid}) > 1
        for stored in (*named, *(() if reused else by_guid)):
            if self._has_new_link(entry, stored, reused):
                return stored
        crowd = self.by_moment[entry.published_at] if entry.published_at else []
        moved = [stored for stored in crowd[:SAME_SECOND] if self._has_moved(entry, stored)]
        return moved[0] if len(moved) == 1 else None

    def _has_new_guid(self, entry: Entry, stored: Stored) -> bool:
        if page_of(entry.url) in self.shared_pages:
            return entry.title == stored.title
        # One address may hold one story after another, as /weather does.
        listed = any(listing.source == self.source for listing in stored.entries)
        return not (entry.guid and listed and _unrelated(entry, stored)) or bool(
            stored.withdrawn_at
        )

    def _has_new_link(self, entry: Entry, stored: Stored, reused: bool) -> bool:
        if page_of(stored.url) in self.pages:  # another entry has that link
            return entry.title == stored.title and not _time_apart(entry, stored)
        if entry.number == stored.cms_id:
            return True
        guids = {stored.cms_id, *(listing.guid for listing in stored.entries)}
        # Another number in a guid may be the blog's, or the headline's.
        from_guid = (
            bool(re.search(rf"[?&](p|id)={re.escape(stored.cms_id)}$", entry.guid))
            if stored.entries or _time_apart(entry, stored)
            else stored.cms_id == id_by(self.rule, entry.guid, "", entry.title)
        )
        if not reused and entry.guid not in ("", entry.url) and (entry.guid in guids or from_guid):
            sure = stored.withdrawn_at or not stored.entries or _NEVER_REUSED.search(entry.guid)
            return bool(sure) or not _unrelated(entry, stored)
        # They have only a slug or a number in common, which two stories may well have.
        alike = _same_words(entry, stored) and not _time_apart(entry, stored)
        numbered = not stored.url or _has_same_number(entry, stored)
        return alike or (numbered and not (stored.entries and _unrelated(entry, stored)))

    def _has_moved(self, entry: Entry, stored: Stored) -> bool:
        """Its link and its guid have both changed, and both old ones have left the feed."""
        ours = [listing.guid for listing in stored.entries if listing.source == self.source]
        if page_of(stored.url) in self.pages or self.guids & {stored.cms_id, *ours}:
            return False
        paths = {page_of(url).partition("/")[2] for url in (entry.url, stored.url)}
        by_link = self._id(entry) == entry.url or self.rule == IdSource.SLUG
        # Of a story that another feed or the CMS brought, only a move between hosts is believed.
        if not (ours or (by_link and not stored.entries) or (len(paths) == 1 and all(paths))):
            return False
        return _same_words(entry, stored) or _has_same_number(entry, stored)


def _has_same_number(entry: Entry, stored: Stored) -> bool:
    """One that no headline would hold: long, or apart from the slug."""
    number = number_in(entry.url, entry.title)
    apart = re.search(rf"[/=]{number}([/?&#.]|$)", entry.url)
    sure = (len(number) > 5 and not number.endswith("000")) or apart
    return bool(number and sure) and number == number_in(stored.url, stored.title)
