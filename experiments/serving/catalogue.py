"""Looking up a site's articles, whose number must not matter to memory or to speed."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from django.db.models import Min, QuerySet

from experiments.core.bulk import chunks
from experiments.engine.policies.base import Story
from newsroom.models import Article
from newsroom.models.articles import story_key

CACHED = 5000
LATEST = 5000  # the most that a slot's own pool looks through


class Candidate(NamedTuple):
    id: str
    title: str
    url: str
    image_url: str
    story: Story
    withdrawn: bool = False
    known: bool = True  # to the catalogue


# Publication time, key and revision; id, title, URL, image, story and section; withdrawn.
Row = tuple[float | None, int, int, str, str, str, str, str, str, bool]


def rows_of(articles: QuerySet[Article]) -> Iterator[Row]:
    columns = articles.values_list(
        *("published_at", "pk", "revision", "cms_id", "title", "url", "image_url"),
        *("topic__name", "section", "withdrawn_at"),
    )
    for at, pk, revision, cms_id, title, url, image, topic, section, gone in columns.iterator(500):
        published, story = at.timestamp() if at else None, story_key(cms_id, topic)
        yield published, pk, revision, cms_id, title, url, image, story, section, bool(gone)


def candidate_of(row: Row) -> Candidate:
    published, _, _, cms_id, title, url, image, story, section, withdrawn = row
    return Candidate(cms_id, title, url, image, Story(story, section, published), withdrawn)


class Catalogue(ABC):
    """It remembers what it has found, so a change to the articles calls for a new one."""

    def __init__(self, site: int) -> None:
        self.site = site
        self._cache: dict[str, Candidate] = {}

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
                    story = Story(story_key(cms_id))
                    cache[cms_id] = Candidate(cms_id, "", "", "", story, known=False)
        return [cache[cms_id] for cms_id in ids]

    @abstractmethod
    def _rows(self, ids: list[str]) -> Iterable[Row]: ...

    @abstractmethod
    def latest(self, sections: frozenset[str], now: float) -> Iterator[Candidate]:
        """Those published by `now` and not withdrawn, newest first. Sections are in lower case."""

    @abstractmethod
    def next_release(self, now: float) -> float | None:
        """When the next embargo ends."""

    @abstractmethod
    def id_at(self, url: str) -> str:
        """The article with this address that is not withdrawn, or an empty text."""


class DatabaseCatalogue(Catalogue):
    """For tasks and commands, which may run where there is no snapshot."""

    def _servable(self) -> QuerySet[Article]:
        return Article.objects.filter(site_id=self.site, withdrawn_at=None)

    def _rows(self, ids: list[str]) -> Iterable[Row]:
        for chunk in chunks(ids):
            yield from rows_of(Article.objects.filter(site_id=self.site, cms_id__in=chunk))

    def latest(self, sections: frozenset[str], now: float) -> Iterator[Candidate]:
        found = self._servable().filter(published_at__lte=datetime.fromtimestamp(now, UTC))
        if sections:  # SQLite lowers only ASCII
            spellings = found.values_list("section", flat=True).distinct()
            found = found.filter(section__in=[s for s in spellings if s.lower() in sections])
        return map(candidate_of, rows_of(found.order_by("-published_at", "-pk")[:LATEST]))

    def next_release(self, now: float) -> float | None:
        embargoed = self._servable().filter(published_at__gt=datetime.fromtimestamp(now, UTC))
        first = embargoed.aggregate(first=Min("published_at"))["first"]
        return first.timestamp() if first else None

    def id_at(self, url: str) -> str:
        found = self._servable().filter(url=url).order_by("published_at")
        return found.values_list("cms_id", flat=True).first() or ""
