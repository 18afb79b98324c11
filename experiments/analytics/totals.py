"""Counts and the rates that follow from them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from django.db.models import QuerySet, Sum

from newsroom.models import Article, Site

COUNTED = ("views", "clicks", "reads", "seconds")
SUMS = [Sum(name) for name in COUNTED]


class Totals(NamedTuple):
    views: int = 0
    clicks: int = 0
    reads: int = 0
    seconds: float = 0.0

    @property
    def ctr(self) -> float | None:
        return self.clicks / self.views if self.views else None

    @property
    def engaged_time(self) -> float | None:
        """Seconds of reading per click whose reading time is known."""
        return self.seconds / self.reads if self.reads else None


def relative(now: float | None, before: float | None) -> float | None:
    return now / before - 1 if now is not None and before else None


class Heading(NamedTuple):
    pk: int | None  # None: pages offer this id, but the catalogue lacks it
    title: str
    section: str


class Headings(dict[str, Heading]):
    """Of articles by the CMS's id."""

    def __init__(self, site: Site, ids: "Iterable[str] | QuerySet[Any, Any]") -> None:
        """Give thousands of ids as a query: the ORM is slow to send a long list."""
        wanted = ids if isinstance(ids, QuerySet) else set(ids)
        found = Article.objects.filter(site=site, cms_id__in=wanted)
        for cms_id, pk, title, section in found.values_list("cms_id", "pk", "title", "section"):
            self[cms_id] = Heading(pk, title, section)

    def __missing__(self, cms_id: str) -> Heading:
        return Heading(None, cms_id or "Articles that are not in the catalogue", "")
