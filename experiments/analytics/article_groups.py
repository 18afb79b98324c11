"""Articles by author, tag and paywall, as they are now. One article can be in several groups."""

from collections.abc import Iterable, Mapping
from functools import cache

import orjson
from django.db.models import Case, TextField, Value, When
from django.db.models.functions import Cast

from experiments.analytics.columns import columns
from experiments.analytics.totals import Totals, TotalsBy
from experiments.core.queries import listed
from newsroom.folding import caseless
from newsroom.models import Site

NONE = {"author": "No author", "tag": "No tag", "paywall": "Not in the catalogue"}
_PAYWALL = Case(  # in the form in which authors and tags are stored
    When(placeholder=True, then=Value("[]")),
    When(paywalled=True, then=Value('["Paywalled"]')),
    default=Value('["Free"]'),
)


class ArticleGroups:
    """Spellings that differ only in case are one group, named as the newest article has it."""

    def __init__(self, site: Site, ids: Iterable[str]) -> None:
        spellings: dict[tuple[str, str], str] = {}

        @cache
        def names(kind: str, stored: str) -> list[str]:
            return [spellings.setdefault((kind, caseless(n)), n) for n in orjson.loads(stored)]

        found = site.articles.filter(cms_id__in=listed(ids))
        lists = (Cast(name, TextField()) for name in ("authors", "tags"))
        pks, cms_ids, sections, *stored = columns(
            found, "pk", "cms_id", "section", *lists, _PAYWALL
        )
        self.sections: dict[str, str] = dict(zip(cms_ids, sections, strict=True))  # the main ones
        newest_first = sorted(range(len(pks)), key=pks.__getitem__, reverse=True)
        self._groups = {
            kind: {cms_ids[n]: names(kind, texts[n]) for n in newest_first if texts[n] != "[]"}
            for kind, texts in zip(NONE, stored, strict=True)
        }

    def of(self, kind: str, cms_id: str) -> list[str]:
        return self._groups[kind].get(cms_id, [])

    def in_use(self, kind: str) -> bool:
        groups = self._groups[kind]
        return ["Paywalled"] in groups.values() if kind == "paywall" else any(groups.values())

    def totals(self, kind: str, by_story: Mapping[str, Totals]) -> dict[str, Totals]:
        """Those in no group are under an empty name."""
        groups = self._groups[kind]
        return TotalsBy.of(
            (name, counts)
            for cms_id, counts in by_story.items()
            for name in groups.get(cms_id) or [""]
        ).seen()
