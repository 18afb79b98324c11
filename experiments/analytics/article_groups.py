"""Articles by author, tag and paywall, as they are now. One article can be in several groups."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.db.models import QuerySet

from experiments.analytics.totals import Totals, TotalsBy
from experiments.core.bulk import chunks
from newsroom.folding import caseless
from newsroom.models import Site

NONE = {"author": "No author", "tag": "No tag", "paywall": "Not in the catalogue"}


class ArticleGroups:
    """Spellings that differ only in case are one group, named as the newest article has it."""

    def __init__(self, site: Site, ids: "Iterable[str] | QuerySet[Any, Any]") -> None:
        self._groups: dict[str, dict[str, list[str]]] = {kind: {} for kind in NONE}
        spellings: dict[tuple[str, str], str] = {}
        described = site.articles.filter(placeholder=False)
        columns = described.values_list("pk", "cms_id", "authors", "tags", "paywalled")
        parts = [ids] if isinstance(ids, QuerySet) else chunks(ids)
        rows = [row for part in parts for row in columns.filter(cms_id__in=part)]
        for _, cms_id, authors, tags, paywalled in sorted(rows, reverse=True):
            self._groups["paywall"][cms_id] = ["Paywalled" if paywalled else "Free"]
            for kind, names in (("author", authors), ("tag", tags)):
                if names:
                    own = [spellings.setdefault((kind, caseless(name)), name) for name in names]
                    self._groups[kind][cms_id] = own

    def of(self, kind: str, cms_id: str) -> list[str]:
        return self._groups[kind].get(cms_id, [])

    def in_use(self, kind: str) -> bool:
        groups = self._groups[kind]
        return ["Paywalled"] in groups.values() if kind == "paywall" else bool(groups)

    def totals(self, kind: str, by_story: Mapping[str, Totals]) -> dict[str, Totals]:
        """Those in no group are under an empty name."""
        totals = TotalsBy[str]()
        for cms_id, counts in by_story.items():
            for name in self.of(kind, cms_id) or [""]:
                totals.add(name, counts)
        return totals.seen()
