"""The ways in which a slot is being called: with one list of cards or another, or with none."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import NamedTuple

import orjson

from experiments.core.periods import DAY, HOUR
from experiments.core.served import Served
from experiments.models import CandidateSet, Pick
from experiments.serving.positions import FIXED
from experiments.serving.site_config import SiteConfig

Cards = tuple[str, ...] | None  # None: the slot's own pool

PICKS_READ = 1000  # of the last quarter of an hour
SETS_READ = 50
MOST = 4  # callers of one slot
CLOSE = 0.6  # of the busiest's page views: about as busy
FEW = 5  # page views that say nothing about who is busier
RARE = 0.02  # of a slot's page views


@dataclass(eq=False)
class SlotCaller:
    slot: int
    cards: Cards
    first_used: int = 0
    last_used: int = 0
    page_views: int = 0
    shapes: str = ""
    # The callers that shared a page with it, itself included, and how often.
    pages: Counter[frozenset["SlotCaller"]] = field(default_factory=Counter)

    @property
    def key(self) -> str:
        if self.cards is None:
            return "pool"
        return blake2b(orjson.dumps(sorted(self.cards)), digest_size=4).hexdigest()

    @property
    def page(self) -> list["SlotCaller"]:
        """Its usual page: the fullest of those that are about as common."""
        most = max(self.pages.values(), default=0)
        common = [page for page, count in self.pages.items() if count >= CLOSE * most]
        fullest = max(common, key=lambda p: (len(p), sorted(c.key for c in p)), default={self})
        return sorted(fullest, key=lambda caller: caller.slot)

    def replaces(self, other: "SlotCaller") -> bool:
        """Whether this is a later version of the same page."""
        if not (self.cards and other.cards) or self.first_used <= other.last_used:
            return False
        shared = set(self.cards).intersection(other.cards)
        return 2 * len(shared) >= min(len(self.cards), len(other.cards))


class _Set(NamedTuple):
    """A CandidateSet, which is slow to make."""

    digest: int
    articles: str
    offered: bool
    cards: str
    shapes: str
    first_used: int
    last_used: int


def _cards(row: _Set, observing: bool) -> Cards:
    """A template's own cards stand only while the site is observed."""
    if row.offered or (observing and row.cards):
        return tuple(orjson.loads(row.cards or row.articles))
    return None


def _by_digest(slot: int, viewed: set[int], observing: bool, now: float) -> dict[int, SlotCaller]:
    used = CandidateSet.objects.filter(slot_id=slot, last_used__gte=now - DAY)
    latest_first = used.order_by("-last_used").values_list(*_Set._fields)
    rows = list(map(_Set._make, latest_first[:SETS_READ]))
    rows = [row for row in rows if row.last_used >= rows[0].last_used - HOUR]
    if unread := viewed - {row.digest for row in rows}:
        rows += map(_Set._make, latest_first.filter(digest__in=unread))
    distinct: dict[frozenset[str] | None, SlotCaller] = {}
    found = {}
    for row in sorted(rows, key=lambda row: (row.first_used, row.digest)):
        cards = _cards(row, observing)
        key = None if cards is None else frozenset(cards)
        caller = distinct.setdefault(key, SlotCaller(slot, cards, row.first_used))
        if row.first_used > caller.last_used and cards != caller.cards:  # editors reordered them
            caller.cards, caller.shapes = cards, ""
        # Cards that were fixed because one reader had seen them say nothing about the design.
        if cards == caller.cards and row.offered and FIXED not in row.shapes:
            caller.shapes = row.shapes
        caller.last_used = max(caller.last_used, row.last_used)
        found[row.digest] = caller
    latest = sorted(distinct.values(), key=lambda caller: -caller.last_used)[:SETS_READ]
    successors: dict[SlotCaller, SlotCaller] = {}
    for caller in latest:
        if later := next((other for other in latest if other.replaces(caller)), None):
            successors[caller] = successors.get(later, later)
    return {digest: successors.get(caller, caller) for digest, caller in found.items()}


def _ranked(callers: set[SlotCaller], observing: bool) -> list[SlotCaller]:
    """The busiest first. Among those about as busy the order is fixed, so that it stays put."""
    views = [caller.page_views for caller in callers]

    def rank(caller: SlotCaller) -> tuple[bool, int, bool, int, str]:
        busy = caller.page_views + FEW >= CLOSE * (max(views) + FEW)
        pool = caller.cards is None
        behind = 0 if busy else max(views) - caller.page_views
        return observing and pool, behind, pool, caller.first_used, caller.key

    first, *rest = sorted(callers, key=rank)
    # A server that reports no events has no page views, so each kind of caller keeps a place.
    other_kind = [c for c in rest if (c.cards is None) != (first.cards is None)][:1]
    common = [c for c in rest if c not in other_kind and c.page_views >= int(RARE * sum(views))]
    return [first, *other_kind, *common][:MOST]


def slot_callers(config: SiteConfig, now: float) -> dict[int, list[SlotCaller]]:
    """By slot id, the main caller first. A slot that nobody calls has its own pool."""
    slots, observing = [slot.id for slot in config.slots.values()], config.observe_only
    recent = Pick.objects.filter(time__gte=now - 900, slot_id__in=slots).exclude(served="")
    rows = recent.order_by("-time").values_list("page", "slot_id", "served")[:PICKS_READ]
    picks = [(page, slot, Served.candidates_of(served)) for page, slot, served in rows]
    known = {
        slot: _by_digest(slot, {d for _, s, d in picks if s == slot}, observing, now)
        for slot in slots
    }
    pages: dict[int, set[SlotCaller]] = defaultdict(set)
    for page, slot, digest in picks:
        if caller := known[slot].get(digest):
            pages[page].add(caller)
    for together, count in Counter(map(frozenset, pages.values())).items():
        for caller in together:
            caller.page_views += count
            caller.pages[together] += count
    return {
        slot: _ranked(set(callers.values()) or {SlotCaller(slot, None)}, observing)
        for slot, callers in known.items()
    }
