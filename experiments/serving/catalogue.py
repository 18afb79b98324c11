"""Looking up a site's articles, whose number must not matter to memory or to speed."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import islice
from typing import Any, NamedTuple

from django.db.models import Min, Q, QuerySet

from experiments.core.bulk import chunks
from experiments.engine.policies.base import Story
from newsroom.addresses import address_digest, lookup_digests
from newsroom.models import Article
from newsroom.models.articles import SERVABLE, absence_of, story_key
from newsroom.search import maybe_labelled
from newsroom.slot_filters import FLAGS, LISTS, Condition, labels_of, unmet

CACHED = 5000
CACHED_DETAILS = 500
LATEST = 5000  # the most that a slot's own pool looks through, of those that pass its filters
READ_AT_MOST = 20_000  # from the database, which cannot apply every filter itself
DETAILS = (
    *("teaser", "kicker", "authors", "published_at", "image_srcset", "tags"),
    *("paywalled", "sponsored", "fields"),
)
_COLUMNS = (
    *("pk", "revision", "cms_id", "title", "url", "image_url", "topic__name", "section"),
    *("other_sections", "withdrawn_at", "status", "suspended_at", "placeholder", "url_digest"),
    *DETAILS,
)


class Candidate(NamedTuple):
    id: str
    title: str
    url: str
    image_url: str
    story: Story
    absence: str = ""  # withdrawn, unpublished or suspended
    known: bool = True  # to the catalogue
    labels: frozenset[int] = frozenset()

    def is_public(self, now: float) -> bool:
        """If not, nothing may tell it from an id that was made up."""
        return self.known and not self.absence and (self.story.published or 0) <= now


# Publication time, key and revision; id, title, URL, image, story, section and absence; labels.
Row = tuple[float | None, int, int, str, str, str, str, str, str, str, list[int]]
Record = dict[str, Any]  # an article's columns


def records_of(articles: QuerySet[Article]) -> Iterator[Record]:
    records: Iterator[Record] = articles.values(*_COLUMNS).iterator(500)
    return records


def row_of(record: Record) -> Row:
    at, cms_id, section = record["published_at"], record["cms_id"], record["section"]
    sections = [section, *record["other_sections"]] if section else []
    return (
        at.timestamp() if at else None,
        record["pk"],
        record["revision"],
        cms_id,
        record["title"],
        record["url"],
        record["image_url"],
        story_key(cms_id, record["topic__name"]),
        section,
        absence_of(record["withdrawn_at"], record["status"], record["suspended_at"]),
        [*labels_of({**record, "sections": sections})],
    )


def details_of(record: Record) -> dict[str, Any]:
    details = {name: record[name] for name in DETAILS}
    if at := details["published_at"]:
        details["published_at"] = at.isoformat().replace("+00:00", "Z")
    return details


def candidate_of(row: Row) -> Candidate:
    published, _, _, cms_id, title, url, image, key, section, absence, labels = row
    story = Story(key, section, published)
    return Candidate(cms_id, title, url, image, story, absence, True, frozenset(labels))


class Catalogue(ABC):
    """It remembers what it has found, so a change to the articles calls for a new one."""

    def __init__(self, site: int) -> None:
        self.site = site
        self._cache: dict[str, Candidate] = {}
        self._details: dict[str, dict[str, Any]] = {}

    def candidate(self, cms_id: str) -> Candidate:
        return self._cache.get(cms_id) or self.candidates([cms_id])[0]

    def candidates(self, ids: Sequence[str]) -> list[Candidate]:
        if len(self._cache) > CACHED:
            self._cache = {}  # not cleared: another thread may be reading it
        cache = self._cache
        if missing := [cms_id for cms_id in ids if cms_id not in cache]:
            cache.update({row[3]: candidate_of(row) for row in self._rows(missing)})
            for cms_id in missing:
                if cms_id not in cache:
                    cache[cms_id] = self._unknown(cms_id)
        return [cache[cms_id] for cms_id in ids]

    def _unknown(self, cms_id: str) -> Candidate:
        """Where ids are addresses, another spelling must not bring back what is held back."""
        story, absence = Story(story_key(cms_id)), ""
        if cms_id[:4].lower() == "http" and (digest := address_digest(cms_id)):
            for same in map(candidate_of, self._rows_at(digest)):
                if address_digest(same.id) == digest:
                    story = story._replace(published=same.story.published)
                    absence = absence or same.absence
        return Candidate(cms_id, "", "", "", story, absence, known=False)

    def details(self, cms_id: str) -> dict[str, Any]:
        """The fields in DETAILS, ready for JSON; empty unless readers may see it. It is shared."""
        if not self.candidate(cms_id).is_public(time.time()):
            return {}
        if (found := self._details.get(cms_id)) is None:
            if len(self._details) > CACHED_DETAILS:
                self._details = {}
            found = self._details[cms_id] = self._read_details(cms_id)
        return found

    def id_at(self, url: str, absent: bool = False) -> str:
        """The article at this address, in any spelling, or an empty text. It may be embargoed,
        and with `absent` also that, if no other is there."""
        for digest in lookup_digests(url):
            if rows := [row for row in self._rows_at(digest) if absent or not row[9]]:
                now = time.time()
                return min(rows, key=lambda r: (r[9], (r[0] or 0) > now, r[5] != url, r[0] or 0))[3]
        return ""

    @abstractmethod
    def _rows(self, ids: list[str]) -> Iterable[Row]: ...

    @abstractmethod
    def _rows_at(self, url_digest: int) -> Iterable[Row]: ...

    @abstractmethod
    def _read_details(self, cms_id: str) -> dict[str, Any]: ...

    @abstractmethod
    def latest(
        self, conditions: Sequence[Condition], now: float, since: float = -math.inf
    ) -> Iterator[Candidate]:
        """Those published from `since` to `now`, not absent, that meet them all. Newest first."""

    @abstractmethod
    def next_release(self, now: float) -> float | None:
        """When the next embargo ends."""


def _narrowing(condition: Condition) -> Q:
    """True for all that meet the condition, and cheaply false for most that do not."""
    if condition.kind in FLAGS:
        return Q(**{condition.kind: not condition.excludes})
    if condition.excludes:
        return Q()
    return maybe_labelled(condition.names.values()) if condition.kind in LISTS else ~Q(fields={})


class DatabaseCatalogue(Catalogue):
    """For tasks and commands, which may run where there is no snapshot."""

    def _servable(self) -> QuerySet[Article]:
        return Article.objects.filter(SERVABLE, site_id=self.site)

    def _rows(self, ids: list[str]) -> Iterable[Row]:
        for chunk in chunks(ids):
            found = Article.objects.filter(site_id=self.site, cms_id__in=chunk)
            yield from map(row_of, records_of(found))

    def _rows_at(self, url_digest: int) -> Iterable[Row]:
        found = Article.objects.filter(site_id=self.site, url_digest=url_digest)
        return map(row_of, records_of(found))

    def _read_details(self, cms_id: str) -> dict[str, Any]:
        return next(map(details_of, records_of(self._servable().filter(cms_id=cms_id))), {})

    def latest(
        self, conditions: Sequence[Condition], now: float, since: float = -math.inf
    ) -> Iterator[Candidate]:
        found = self._servable().filter(published_at__lte=datetime.fromtimestamp(now, UTC))
        if since > 0:
            found = found.filter(published_at__gte=datetime.fromtimestamp(since, UTC))
        found = found.filter(*map(_narrowing, conditions)).order_by("-published_at", "-pk")
        candidates = map(candidate_of, map(row_of, islice(_in_pages(found), READ_AT_MOST)))
        return islice((c for c in candidates if not unmet(conditions, c.labels)), LATEST)

    def next_release(self, now: float) -> float | None:
        embargoed = self._servable().filter(published_at__gt=datetime.fromtimestamp(now, UTC))
        first = embargoed.aggregate(first=Min("published_at"))["first"]
        return first.timestamp() if first else None


def _in_pages(newest_first: QuerySet[Article]) -> Iterator[Record]:
    """Without a limit, PostgreSQL would read them all before it gave the first."""
    rest = newest_first
    while page := list(records_of(rest[:200])):
        yield from page
        at, pk = page[-1]["published_at"], page[-1]["pk"]
        rest = newest_first.filter(published_at__lte=at).exclude(published_at=at, pk__gte=pk)
