"""Counts and the rates that follow from them."""

from collections.abc import Iterable
from typing import NamedTuple

from django.db.models import Sum

from newsroom.models import Article, Site

COUNTED = ("views", "clicks", "reads", "seconds")
SUMS = [Sum(name) for name in COUNTED]
_IDS_A_QUERY = 5000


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

    def __init__(self, site: Site, ids: Iterable[str]) -> None:
        wanted = list(set(ids))
        for at in range(0, len(wanted), _IDS_A_QUERY):
            found = Article.objects.filter(site=site, cms_id__in=wanted[at : at + _IDS_A_QUERY])
            for cms_id, *rest in found.values_list("cms_id", "pk", "title", "section"):
                self[cms_id] = Heading(*rest)

    def __missing__(self, cms_id: str) -> Heading:
        return Heading(None, cms_id or "Articles that are not in the catalogue", "")
