"""Which articles a slot may show at a given moment, and why it leaves the others out."""

import itertools
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from enum import Enum, auto
from hashlib import blake2b

import orjson

from experiments.serving.catalogue import Candidate
from experiments.serving.positions import Positions
from experiments.serving.site_config import FOREVER, RuleSpec, SiteConfig, SlotSpec
from newsroom.folding import caseless
from newsroom.models.articles import story_key
from newsroom.rule_kinds import BLOCK, FREEZE, NEVER_LEAD, RuleKind
from newsroom.slot_filters import Condition, label

RESERVE = 60  # stories beyond the pool, for when other slots have taken its own
PROPOSAL_SECONDS = 10  # for which a pool keeps the stories from beyond it
CLOCK_SLACK = 3600  # a clock that is put back further calls for a new pool
_serial = itertools.count()


class Exclusion(Enum):
    # Nothing overrides these.
    ABSENT = auto()  # withdrawn, unpublished or suspended
    EMBARGOED = auto()
    BLOCKED = auto()
    NOT_OFFERED = auto()  # the caller named other candidates
    # A pin overrides these.
    SAME_TOPIC = auto()  # another article stands for its story
    UNDATED = auto()
    FILTERED = auto()  # by section, tag, author, flag or field
    TOO_OLD = auto()
    PUSHED_OUT = auto()  # by newer stories


def within_section(config: SiteConfig, slot: SlotSpec, section: str) -> SlotSpec:
    """The slot as it is on one section's page."""
    only = Condition(False, "sections", "", {label("sections", section): section})
    rules = [
        rule
        if not rule.promotes or only.admits(config.candidate(rule.promotes).labels)
        else rule._replace(promotes="")
        for rule in slot.rules
    ]
    return replace(slot, conditions=[*slot.conditions, only], rules=rules)


class Pool:
    """A slot's candidates. It holds from `since` until `expires`, however stale the snapshot is."""

    def __init__(
        self,
        config: SiteConfig,
        slot: SlotSpec,
        offered: tuple[str, ...] | None,
        now: float,
        shapes: str = "",
    ) -> None:
        self.serial = next(_serial)
        self.slot = slot
        self.cards = offered
        self.offered = offered is not None
        # A page that is only observed stands as it is, but for absent and embargoed stories.
        self.observed = self.offered and config.observe_only
        self.since, self.expires = -FOREVER, FOREVER
        self._now = now
        rules = [] if self.observed else slot.rules
        # Rules and pins come oldest first, and a newer one interrupts those like it.
        newest = {
            (r.kind, r.story, r.section and caseless(r.section), r.everywhere): r
            for r in rules
            if self._holds(r.starts, r.until)
        }
        self.rules = sorted(newest.values())
        stories: defaultdict[str, set[str]] = defaultdict(set)
        for rule in self.rules:
            stories[rule.kind].add(rule.story)
        self.frozen = FREEZE.name in stories
        self.never_lead, self._blocked = stories[NEVER_LEAD.name], stories[BLOCK.name]
        self.candidates: list[Candidate] = []  # in the editors' order
        self.reserve: list[Candidate] = []
        self._reserved: dict[str, Candidate] = {}  # by story
        self.hidden: list[str] = []  # offered, but not to be shown
        self.unknown: list[str] = []  # offered, but not in the catalogue
        if offered is None:
            self._take_latest(config)
        else:
            self._take_offered(config, offered)
        self.shapes = shapes
        self.positions = None
        self.held: dict[int, Candidate] = {}
        if offered and shapes:
            self.positions = Positions(config.catalogue.candidates(offered), shapes, self.hidden)
            self.held = self.positions.held(slot.size)
        self.pins: dict[int, Candidate] = {}
        for pin in reversed(slot.pins):
            pinned = config.candidate(pin.article)
            if (
                self._holds(pin.starts, pin.until)
                and not self._ineligible(pinned)
                and pin.position < slot.size
                and (offered is None or pinned.id in offered)
                and (pin.position > 0 or pinned.story.id not in self.never_lead)
                and all(pinned.story.id != newer.story.id for newer in self.pins.values())
            ):
                self._place_pin(pinned, pin.position)
        self.ids = [candidate.id for candidate in self.candidates]
        # A slot with nothing to spare chooses first, or the others could leave it empty.
        tight = len(self.candidates) <= slot.size and not self.reserve
        self.turn = len(self.candidates) if tight else FOREVER
        # Lists that differ only in cards that do not compete are still two callers on the desk.
        whole = [offered] if offered and len(offered) > len(self.ids) else []
        marks = [self.positions.marks] if self.positions and self.positions.marks else []
        listing = orjson.dumps([self.offered, self.ids, *whole, *marks])
        self.digest = int.from_bytes(blake2b(listing, digest_size=6).digest())

    def widened(self, proposed: Iterable[Candidate], now: float) -> "Pool":
        """With those of these articles that the slot may show, after its own candidates.

        It keeps the digest, so the raw record has one candidate set for all the slot's pages.
        """
        wider = object.__new__(Pool)
        vars(wider).update(vars(self))
        wider._now = now
        wider._holds(now - PROPOSAL_SECONDS, now + PROPOSAL_SECONDS)
        stories = {candidate.story.id for candidate in self.candidates}
        extra = []
        for article in proposed:
            if article.known and not wider._ineligible(article):
                article = self._reserved.get(article.story.id, article)
                if article.story.id not in stories and not wider._filtered(article):
                    stories.add(article.story.id)
                    extra.append(article)
        if extra:
            wider.serial, wider.candidates = next(_serial), self.candidates + extra
        return wider

    def rules_of(self, kind: RuleKind) -> list[RuleSpec]:
        return [rule for rule in self.rules if rule.kind == kind.name]

    def stories(self, latest: bool) -> list[Candidate]:
        """One candidate a story: its latest article, or the one that the editors put first."""
        chosen = {candidate.story.id: candidate for candidate in self.candidates}
        if len(chosen) == len(self.candidates):
            return self.candidates
        chosen = {}
        for candidate in self.candidates:
            rival = chosen.setdefault(candidate.story.id, candidate)
            if latest and (candidate.story.published or 0) > (rival.story.published or 0):
                chosen[candidate.story.id] = candidate
        return list(chosen.values())

    def by_story(self) -> dict[str, Candidate]:
        """The article that stands for each story that is pinned or competing."""
        return {c.story.id: c for c in (*self.stories(latest=True), *self.pins.values())}

    def exclusion(self, article: Candidate) -> Exclusion | None:
        """Why an article is neither pinned nor competing, by the checks that filled the pool."""
        if reason := self._ineligible(article):
            return reason
        if self.observed:
            return None if article.id in self.ids else Exclusion.NOT_OFFERED
        if present := self.by_story().get(article.story.id):
            return None if present.id == article.id else Exclusion.SAME_TOPIC
        if self.cards is not None and article.id not in self.cards:
            return Exclusion.NOT_OFFERED
        return self._filtered(article) or Exclusion.PUSHED_OUT

    def fits(self, article: Candidate, position: int) -> bool:
        """Whether the page's design lets its card stand there."""
        return (
            not self.positions or self.positions.uniform or self.positions.fits(article, position)
        )

    def _place_pin(self, pinned: Candidate, position: int) -> None:
        """A card that cannot stand at its position takes the next one that it can."""
        if not self.fits(pinned, position):
            later = range(position + 1, self.slot.size)
            position = next((p for p in later if self.fits(pinned, p) and p not in self.pins), -1)
        if position >= 0:
            self.pins.setdefault(position, pinned)

    def _holds(self, starts: float, until: float) -> bool:
        """Also narrows the pool's own time to when the answer stays the same."""
        for moment in (starts, until):
            if self._now < moment < self.expires:
                self.expires = moment
            elif self.since < moment <= self._now:
                self.since = moment
        return starts <= self._now < until

    def _ineligible(self, article: Candidate) -> Exclusion | None:
        """What keeps it from every reader, pinned or not."""
        published = article.story.published
        if article.absence:
            return Exclusion.ABSENT
        # What came before `since` cannot narrow the pool's time, and that is most articles.
        if published is not None and published > self.since and not self._holds(published, FOREVER):
            return Exclusion.EMBARGOED
        return Exclusion.BLOCKED if article.story.id in self._blocked else None

    def _filtered(self, article: Candidate) -> Exclusion | None:
        """Which of the slot's settings keeps it from competing."""
        published = article.story.published
        if published is None and not self.offered:
            return Exclusion.UNDATED
        for condition in self.slot.conditions:
            if not condition.admits(article.labels):
                return Exclusion.FILTERED
        until = FOREVER if published is None else published + self.slot.max_age
        return None if until >= self.expires or self._holds(-FOREVER, until) else Exclusion.TOO_OLD

    def _take_latest(self, config: SiteConfig) -> None:
        slot = self.slot
        stories: dict[str, Candidate] = {}
        if release := config.catalogue.next_release(self._now):
            self._holds(release, FOREVER)
        self._holds(self._now - CLOCK_SLACK, FOREVER)
        since = self._now - CLOCK_SLACK - slot.max_age
        for article in config.catalogue.latest(slot.conditions, self._now, since):
            if (reason := self._filtered(article)) == Exclusion.TOO_OLD:
                break  # and so are the rest
            if not reason and not self._ineligible(article):
                stories.setdefault(article.story.id, article)
                if len(stories) == slot.pool_size + RESERVE:
                    break
        latest = list(stories.values())
        self.candidates, self.reserve = latest[: slot.pool_size], latest[slot.pool_size :]
        self._reserved = {article.story.id: article for article in self.reserve}
        # What an editor promotes competes even when newer stories have pushed it out.
        present = {candidate.story.id for candidate in self.candidates}
        for rule in self.rules:
            if rule.promotes and rule.story not in present:
                extra = stories.get(rule.story) or config.candidate(rule.promotes)
                if not self._ineligible(extra):
                    present.add(rule.story)
                    self.candidates.append(extra)

    def _take_offered(self, config: SiteConfig, offered: tuple[str, ...]) -> None:
        named = {rule.promotes: rule.story for rule in self.rules if rule.promotes}
        for card in config.catalogue.candidates(offered):
            if self._ineligible(card):
                self.hidden.append(card.id)
            elif not card.known:
                self.candidates.append(card)
                self.unknown.append(card.id)
            elif self.observed:  # two cards on one topic are both shown, so both are counted
                own = card.story._replace(id=story_key(card.id))
                self.candidates.append(card._replace(story=own))
            elif card.id in named or not (reason := self._filtered(card)):
                self.candidates.append(card)
            elif reason == Exclusion.TOO_OLD and card.story.id in named.values():
                self.candidates.append(card)  # a promoted topic brings in no sponsored article
