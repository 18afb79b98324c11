"""A period's counts by the section that each article had at the time."""

from collections.abc import Mapping, Sequence
from itertools import chain, repeat
from operator import sub

from django.db.models import Exists, OuterRef, Subquery

from experiments.analytics.totals import SUMS, Totals, TotalsBy
from experiments.core.periods import HOUR, Period
from experiments.models import StoryHour
from newsroom.folding import caseless
from newsroom.models import SectionMove, Site


def _before_moves(
    site: Site, slots: Sequence[int], period: Period
) -> list[tuple[str, str, Totals]]:
    """Article, former section and counts. The hour of a move counts for the new section."""
    # A join would have SQLite walk all the site's articles.
    own = Exists(site.articles.filter(pk=OuterRef("article")))
    moves = SectionMove.objects.filter(own, time__gte=period.start)
    if not moves.exists():
        return []
    next_move = SectionMove.objects.filter(
        article__site=site, article__cms_id=OuterRef("article"), time__gte=OuterRef("time") + HOUR
    ).order_by("time", "pk")
    hours = StoryHour.objects.filter(
        slot_id__in=slots,
        time__gte=period.start,
        time__lt=period.end,
        article__in=moves.values("article__cms_id"),
    ).annotate(left=Subquery(next_move.values("left")[:1]))
    rows = hours.values_list("article", "left").annotate(*SUMS)
    return [(article, left, Totals(*counts)) for article, left, *counts in rows if left]


class Sections:
    """Spellings that differ only in case are one section, named by the first that is counted."""

    def __init__(self, site: Site, slots: Sequence[int], present: Mapping[str, str]) -> None:
        self._site, self._slots, self._present = site, slots, present
        self._names: dict[str, str] = {"": "No section"}

    def totals(self, period: Period, by_story: Mapping[str, Totals]) -> dict[str, Totals]:
        rest, sections, moved = TotalsBy(by_story), TotalsBy[str](), []
        for article, section, counts in _before_moves(self._site, self._slots, period):
            moved.append((section, counts))
            rest[article] = Totals._make(map(sub, rest[article], counts))
        stayed = zip(map(self._present.get, rest, repeat("")), rest.values(), strict=True)
        spellings = TotalsBy.of(chain(moved, stayed))
        for section in sorted(spellings, key=lambda name: (-spellings[name].views, name)):
            sections.add(self._names.setdefault(caseless(section), section), spellings[section])
        return sections.seen()
