"""Which articles a slot may show at a given moment."""

import itertools
from hashlib import blake2b

import orjson

from experiments.serving.site_config import FOREVER, Candidate, RuleSpec, SiteConfig, SlotSpec

RESERVE = 60  # stories beyond the pool, for when other slots have taken its own
_serial = itertools.count()


class Pool:
    """Eligibility, by the clock: it holds until `expires`, however stale the snapshot is."""

    def __init__(
        self, edition: SiteConfig, slot: SlotSpec, offered: tuple[str, ...] | None, now: float
    ) -> None:
        self.serial = next(_serial)
        self.slot = slot
        self.offered = offered is not None
        self.expires = FOREVER
        self._now = now
        self.rules: list[RuleSpec] = [r for r in slot.rules if self._holds(r.starts, r.until)]
        self.frozen = any(rule.kind == "freeze" for rule in self.rules)
        self.never_lead = {rule.story for rule in self.rules if rule.kind == "never_lead"}
        self._blocked = {rule.story for rule in self.rules if rule.kind == "block"}
        self._withdrawn = edition.withdrawn

        self.cards: list[Candidate] = []  # in the editors' order
        self.reserve: list[Candidate] = []
        self.hidden: list[str] = []  # offered, but not to be shown
        self.unknown: list[str] = []
        if offered is None:
            self._take_latest(edition)
        else:
            self._take_offered(edition, offered)

        self.pins: dict[int, Candidate] = {}
        for pin in slot.pins:
            card = edition.cards.get(pin.article)
            if (
                self._holds(pin.starts, pin.until)
                and card
                and self._eligible(card)
                and pin.position < slot.size
                and (offered is None or card.id in offered)
                and (pin.position > 0 or card.story.id not in self.never_lead)
            ):
                self.pins[pin.position] = card

        self.ids = [card.id for card in self.cards]
        self.tight = len(self.cards) <= slot.size and not self.reserve
        listing = orjson.dumps([self.offered, self.ids])
        self.digest = int.from_bytes(blake2b(listing, digest_size=6).digest())

    def _holds(self, starts: float, until: float) -> bool:
        for moment in (starts, until):
            if self._now < moment < self.expires:
                self.expires = moment
        return starts <= self._now < until

    def _eligible(self, card: Candidate, max_age: float = FOREVER) -> bool:
        published = card.story.published
        return (
            card.id not in self._withdrawn
            and card.story.id not in self._blocked
            and (published is None or self._holds(published, published + max_age))
        )

    def _take_latest(self, edition: SiteConfig) -> None:
        slot = self.slot
        stories: dict[str, Candidate] = {}
        for cms_id in slot.shortlist:
            card = edition.cards[cms_id]
            if (card.story.published or 0) + slot.max_age <= self._now:
                break
            if self._eligible(card, slot.max_age):
                stories.setdefault(card.story.id, card)
                if len(stories) == slot.pool_size + RESERVE:
                    break
        latest = list(stories.values())
        self.cards, self.reserve = latest[: slot.pool_size], latest[slot.pool_size :]
        # What an editor promotes competes even when newer stories have pushed it out.
        present = {card.story.id for card in self.cards}
        for rule in self.rules:
            if rule.promotes and rule.story not in present:
                extra = stories.get(rule.story) or edition.cards.get(rule.promotes)
                if extra and self._eligible(extra):
                    present.add(rule.story)
                    self.cards.append(extra)

    def _take_offered(self, edition: SiteConfig, offered: tuple[str, ...]) -> None:
        for cms_id in offered:
            card = edition.card(cms_id)
            if not self._eligible(card):
                self.hidden.append(cms_id)
                continue
            self.cards.append(card)
            if cms_id not in edition.cards:
                self.unknown.append(cms_id)

    def stories(self, latest: bool) -> list[Candidate]:
        """One card a story: its latest article, or the one that the editors put first."""
        chosen: dict[str, Candidate] = {}
        for card in self.cards:
            rival = chosen.setdefault(card.story.id, card)
            if latest and (card.story.published or 0) > (rival.story.published or 0):
                chosen[card.story.id] = card
        return list(chosen.values())
