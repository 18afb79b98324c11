"""Articles from the entries of a feed."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.core.exceptions import ValidationError

from newsroom import limits
from newsroom.actions.base import SYSTEM, changing, record
from newsroom.folding import distinct
from newsroom.intake.document import Entry, ParsedFeed
from newsroom.intake.ids import digest_of, is_address
from newsroom.intake.importing import Importer, ImportRow
from newsroom.intake.matching import Match, Matcher
from newsroom.intake.rekeying import rekey
from newsroom.intake.statuses import PUBLISHED
from newsroom.models import Feed, FeedEntry
from newsroom.models.feeds import IdSource
from newsroom.tables.dates import parse_time
from newsroom.tables.errors import Ambiguous, quoted
from newsroom.validators import validate_http_url, validate_srcset

BATCH_ENTRIES = 500
State = FeedEntry.State


@dataclass
class FeedImporter:
    """One feed's documents: a poll, or the parts of a file."""

    importer: Importer
    source: str
    id_from: str
    section: str = ""
    claims_ids: bool = False  # as `Feed.claims_ids`
    read: int = 0  # entries so far

    @cached_property
    def others(self) -> dict[str, Feed]:
        feeds = self.importer.site.feeds.all()
        return {feed.source: feed for feed in feeds if feed.source != self.source}

    def store(self, feed: ParsedFeed) -> list[str]:
        """Returns the ids of the stories in it."""
        site, stories, ids = self.importer.site, [], []
        for entry in feed.entries:
            self.read += 1
            place = f"entry {self.read} ({entry.title[:60] or entry.url[:100] or 'empty'})"
            if entry.not_a_story:
                self.importer.skip(
                    place, f"it is no story: its type is {quoted(entry.not_a_story)}"
                )
                continue
            if _is_buried(entry, feed.tombstones):
                entry.status = "deleted"
            stories.append((place, entry))
        matcher = Matcher(site, [entry for _, entry in stories], self.id_from, self.source)
        for start in range(0, len(stories), BATCH_ENTRIES):
            places, batch = zip(*stories[start : start + BATCH_ENTRIES], strict=True)
            with changing(self.importer.actor, site):  # or two feeds could each make the story
                matches = matcher.match(batch)
                matches = self._claim(matches) if self.claims_ids else matches
                self.importer.store(map(self._row, places, matches))
                self._remember(matches)
            ids += [match.cms_id for match in matches]
        self._bury(list(feed.tombstones.keys() - matcher.guids), set(ids))
        return ids

    def _made_by(self, match: Match) -> str:
        """The rule behind the id that the article has."""
        if match.cms_id == match.wanted or not match.stored:
            return self.id_from
        rules = [listing.id_from for listing in match.stored.entries]
        by_feed = match.cms_id == match.entry.guid or is_address(match.cms_id)
        return max(rules) if rules else IdSource.GUID if by_feed else ""

    def _claim(self, matches: list[Match]) -> list[Match]:
        wanted = {
            match.stored.pk: match.wanted
            for match in matches
            if match.stored
            and self._made_by(match) not in ("", self.id_from)
            and not any(listing.source in self.others for listing in match.stored.entries)
        }
        if not (changed := rekey(self.importer.site, wanted, self.id_from)):
            return matches
        summary = f"Changed the ids of {len(changed):,} stored stories to those of their new feed"
        record(self.importer.actor, self.importer.site, "change_ids", summary)
        return [match._replace(cms_id=changed.get(match.cms_id, match.cms_id)) for match in matches]

    def _row(self, place: str, match: Match) -> ImportRow:
        entry, listings = match.entry, match.stored.entries if match.stored else []
        sections, tags = entry.sections, entry.tags
        if self.section:  # and those of the other section feeds that have it, in a steady order
            feeds = (self.others.get(listing.source) for listing in listings)
            sections, tags = (
                sorted([self.section, *(f.section for f in feeds if f)]),
                sections + tags,
            )
        # A poll brings back only what it took offline, because a feed may lag behind its CMS.
        exported = entry.status and self.importer.actor != SYSTEM
        back = any(e.state == State.UNPUBLISHED and e.source not in self.others for e in listings)
        fields: dict[str, Any] = {
            "id": match.cms_id,
            "url": entry.url,
            "title": entry.title,
            # A correction must not make an old story the newest.
            "published_at": entry.published_at or (not match.stored and entry.updated_at),
            "sections": _labels(sections, limits.SECTIONS),
            "tags": _labels(tags + sections[limits.SECTIONS :], limits.TAGS),
            "authors": _labels(entry.authors, limits.AUTHORS),
            "teaser": entry.teaser[: limits.TEASER_LENGTH],
            "text": entry.text[: limits.TEXT_LENGTH],
            "paywalled": entry.paywalled,
            "status": (exported or back) and "published",
        }
        fields = {name: value for name, value in fields.items() if value}
        if image := _valid(entry.image_url, validate_http_url, limits.URL_LENGTH):
            srcset = _valid(entry.image_srcset, validate_srcset, limits.SRCSET_LENGTH)
            fields |= {"image_url": image, "image_srcset": srcset}
        return ImportRow(place, fields, not entry.undatable, _held_back(entry))

    def _remember(self, matches: list[Match]) -> None:
        by_id = {match.cms_id: match for match in matches if "\0" not in match.cms_id}
        articles = self.importer.site.articles.filter(cms_id__in=by_id, placeholder=False)
        listings, returned = [], []
        for cms_id, pk in articles.values_list("cms_id", "pk"):
            entry, _, _, stored = match = by_id[cms_id]
            old = (
                next((e for e in stored.entries if e.source == self.source), None)
                if stored
                else None
            )
            guid = entry.guid.replace("\0", "")
            values = {
                "guid": guid,
                "guid_digest": digest_of(guid),
                "number": entry.number or (old.number if old else ""),
                "id_from": self._made_by(match),
                "state": State.UNPUBLISHED if _held_back(entry) else State.LISTED,
            }
            if not old or any(getattr(old, name) != value for name, value in values.items()):
                listings.append(FeedEntry(article_id=pk, source=self.source, **values))
            if stored and not _held_back(entry) and not (old and old.state == State.LISTED):
                returned.append(pk)
        FeedEntry.objects.bulk_create(
            listings,
            update_conflicts=True,
            unique_fields=["article", "source"],
            update_fields=["guid", "guid_digest", "number", "id_from", "state"],
        )
        if returned:
            spent = FeedEntry.objects.filter(article__in=returned, state=State.UNPUBLISHED)
            spent.exclude(source__in=self.others).update(state=State.LEFT)
            articles.filter(pk__in=returned).exclude(suspended_at=None).update(checked_at=None)

    def _bury(self, guids: Sequence[str], listed: set[str]) -> None:
        """Unpublish the stories of tombstones."""
        articles = self.importer.site.articles.filter(status="published", placeholder=False)
        for start in range(0, len(guids), BATCH_ENTRIES):
            batch = set(guids[start : start + BATCH_ENTRIES]) - {""}
            known = FeedEntry.objects.filter(guid_digest__in=map(digest_of, batch))
            ours = known.exclude(source__in=self.others).values_list("article_id", "guid")
            gone = dict(articles.filter(cms_id__in=batch, entries=None).values_list("pk", "cms_id"))
            gone |= dict(ours)
            for pk, cms_id in articles.filter(pk__in=gone).values_list("pk", "cms_id"):
                if cms_id not in listed:
                    self.importer.store(
                        [ImportRow("a tombstone", {"id": cms_id}, held_back="deleted")]
                    )
                    FeedEntry.objects.update_or_create(
                        {
                            "state": State.UNPUBLISHED,
                            "guid": gone[pk],
                            "guid_digest": digest_of(gone[pk]),
                        },
                        article_id=pk,
                        source=self.source,
                    )


def _held_back(entry: Entry) -> str:
    return "" if entry.status.lower() in PUBLISHED else entry.status


def _is_buried(entry: Entry, tombstones: dict[str, str]) -> bool:
    """By RFC 6721, an entry outlives its tombstone only if it was updated later."""
    if not entry.guid or entry.guid not in tombstones:
        return False
    with suppress(ValueError, Ambiguous):
        updated = entry.updated_at or entry.published_at
        return not updated or updated <= parse_time(tombstones[entry.guid])
    return True


def _labels(names: Iterable[str], most: int) -> list[str]:
    return distinct(name[: limits.LABEL_LENGTH] for name in names)[:most]


def _valid(text: str, validate: Callable[[str], None], length: int) -> str:
    """A bad picture is no reason to lose the story."""
    with suppress(ValidationError):
        validate(text)
        return text if len(text) <= length else ""
    return ""
