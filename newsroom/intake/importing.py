"""Rows from any source into the catalogue, a batch at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import F

from newsroom.actions.articles import upsert_articles
from newsroom.actions.base import Actor
from newsroom.models import Article, Site

BATCH_ROWS = 1000
BATCH_CHARACTERS = 8_000_000
MAX_LISTED_SKIPS = 1000


class ImportRow(NamedTuple):
    place: str  # where a person would look for it: "line 12"
    fields: dict[str, Any]  # for `upsert_articles`; without an id, the url stands for it


class Skip(NamedTuple):
    place: str
    reason: str

    def __str__(self) -> str:
        return f"{self.place}: {self.reason}"


@dataclass
class Importer:
    """Each batch commits by itself, so editors and the drain never wait for a long import."""

    actor: Actor
    site: Site
    on_skip: Callable[[Skip], object] = lambda skip: None
    created: int = 0
    updated: int = 0
    skipped: int = 0
    skips: list[Skip] = field(default_factory=list)

    def skip(self, place: str, reason: str) -> None:
        skip = Skip(place, reason)
        self.skipped += 1
        if len(self.skips) < MAX_LISTED_SKIPS:
            self.skips.append(skip)
        self.on_skip(skip)

    def store(self, rows: Iterable[ImportRow], *, undated_is_new: bool) -> None:
        for batch in _batches(filter(self._identify, rows)):
            result = upsert_articles(
                self.actor, self.site, [row.fields for row in batch], undated_is_new
            )
            self.created += result.created
            self.updated += result.updated
            for index, faults in result.refused.items():
                reason = " ".join(f"{name}: {fault}" for name, fault in faults.items())
                self.skip(batch[index].place, reason)

    @cached_property
    def ids_by_url(self) -> dict[str, str]:
        """Read once, because addresses have no index."""
        articles = Article.objects.filter(site=self.site).exclude(url="").exclude(url=F("cms_id"))
        return dict(articles.order_by("pk").values_list("url", "cms_id").iterator())

    def _identify(self, row: ImportRow) -> bool:
        fields = row.fields
        if not fields.get("id") and not fields.get("url"):
            self.skip(row.place, "it has neither an id nor a URL")
        elif not fields.get("title"):
            self.skip(row.place, "it has no title")
        else:
            fields["id"] = fields.get("id") or self.ids_by_url.get(fields["url"], fields["url"])
            return True
        return False


def _batches(rows: Iterable[ImportRow]) -> Iterator[list[ImportRow]]:
    batch, characters = [], 0
    for row in rows:
        batch.append(row)
        characters += len(row.fields.get("text") or "")
        if len(batch) == BATCH_ROWS or characters > BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch
