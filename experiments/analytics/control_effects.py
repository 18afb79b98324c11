"""Whether each pin and rule reaches readers, asked of the pools and the page loop that serve them.

The controls come from the database, so an action can ask about a change that it has not committed.
"""

import math
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import islice

from django.utils import timezone

from experiments.analytics.guarantee_views import guarantees, views_so_far
from experiments.core.served import Reason
from experiments.serving import snapshot
from experiments.serving.callers import slot_callers
from experiments.serving.catalogue import Candidate, DatabaseCatalogue
from experiments.serving.config_loader import load_site_config
from experiments.serving.model_state import ModelState
from experiments.serving.page import fill_page
from experiments.serving.pools import Exclusion, Pool
from experiments.serving.site_config import EDITORS, SlotSpec
from experiments.serving.snapshot import SiteSnapshot
from newsroom.actions.effects import Effect
from newsroom.actions.periods import rivals
from newsroom.actions.wording import describe_absence, describe_person, describe_time
from newsroom.models import Article, Pin, Rule, Site
from newsroom.slot_filters import Condition, unmet

WORKS = Effect()
OBSERVING = Effect("The site is only being observed.")
NEVER_LEADS = "A rule says that the story may never lead."
OTHER_SHAPE = "On your page, its card has another shape than the one at position {}."
HOW_TO_FREE = "Installation says how to free a position."
UNFIT = (Exclusion.ABSENT, Exclusion.EMBARGOED, Exclusion.BLOCKED)


class _Catalogue(DatabaseCatalogue):
    def latest(
        self, conditions: Sequence[Condition], now: float, since: float = -math.inf
    ) -> Iterator[Candidate]:
        """The node's copy finds their ids sooner, however large the archive."""
        live = snapshot.current.sites.get(self.site) if snapshot.current else None
        if not live:
            yield from super().latest(conditions, now, since)
            return
        found = live.config.catalogue.latest(conditions, now, since)
        while ids := [candidate.id for candidate in islice(found, 100)]:
            yield from self.candidates(ids)


def _left_out(article: Article, reason: Exclusion | None, slot: str) -> Effect:
    if reason == Exclusion.ABSENT:
        sentence = f"The story is {describe_absence(article)}."
    elif reason == Exclusion.EMBARGOED and article.published_at:
        until = describe_time(article.published_at, article.site)
        sentence = f"The story is under embargo until {until}."
    elif reason == Exclusion.BLOCKED:
        sentence = f"The story is blocked from {slot}."
    elif reason == Exclusion.NOT_OFFERED:
        sentence = (
            f"Your pages name the candidates for {slot}, and the story is not yet among them. "
            "Put it on the page in your CMS."
        )
    else:
        sentence = f"The story is not among those that compete for {slot}."
    return Effect(sentence, reason in UNFIT)


def _overridden(control: Pin | Rule) -> Effect:
    newer = [rival for rival in rivals(control) if rival.pk > control.pk]
    first = min(newer, key=lambda rival: rival.begins, default=None)
    who = f" by {describe_person(first.created_by)}" if first else ""
    return Effect(f"A newer {'pin' if isinstance(control, Pin) else 'rule'}{who} has its place.")


def _repeated(pin: Pin, slot: SlotSpec, at: float) -> bool:
    """Whether a newer pin holds the same article in the same place."""
    place = (pin.article.cms_id, pin.position - 1)
    if sum(spec[:2] == place and spec.starts <= at < spec.until for spec in slot.pins) < 2:
        return False
    moment = datetime.fromtimestamp(at, UTC)
    alike = Pin.standing(moment).filter(slot=slot.id, article=pin.article, position=pin.position)
    return alike.filter(pk__gt=pin.pk, starts_at__lte=moment).exists()


def _best(effects: Iterator[Effect], everywhere: bool = False) -> Effect:
    """It works if it works anywhere. Otherwise the first obstacle stands for all."""
    failures = []
    for effect in effects:
        if not effect.obstacle:
            return effect
        failures.append(effect)
    if everywhere and len(set(failures)) > 1:
        return Effect(f"{failures[0].obstacle} Nor can it act in another slot.")
    return failures[0] if failures else Effect("The site has no slot yet.")


class _Judge:
    def __init__(self, site: Site) -> None:
        self.config = load_site_config(site, _Catalogue(site.pk))
        self.site = SiteSnapshot(self.config, ModelState(0))
        self.guarantees = guarantees(self.config)
        self.callers = slot_callers(self.config, timezone.now().timestamp())

    def effect(self, control: Pin | Rule, at: float) -> Effect:
        slots = [s for s in self.config.slots.values() if control.slot_id in (None, s.id)]
        pools = (pool for slot in slots for pool in self._pools(slot, at))
        if isinstance(control, Pin):
            effect = _best(self._of_pin(control, pool, at) for pool in pools)
        else:
            effect = _best((self._of_rule(control, pool) for pool in pools), len(slots) > 1)
            if guarantee := self.guarantees.get(control.pk):
                views = views_so_far(self.config, guarantee)
                met = Effect("The story has had its views.") if views >= guarantee.value else None
                effect = (met or effect)._replace(views=views)
        return effect

    def _pools(self, slot: SlotSpec, at: float) -> Iterator[Pool]:
        """One for each way in which pages have lately asked for the slot."""
        return (
            self.site.pool(slot, caller.cards, at, caller.shapes)
            for caller in self.callers[slot.id]
        )

    def _on_different_pages(self, one: int, other: int) -> bool:
        """Only if recent page views of both show it."""
        own, others = ([p for c in self.callers[slot] for p in c.pages] for slot in (one, other))
        return bool(own and others) and not any(c.slot == other for page in own for c in page)

    def _of_pin(self, pin: Pin, pool: Pool, at: float) -> Effect:
        slot, article = pool.slot, self.config.candidate(pin.article.cms_id)
        if (reason := pool.exclusion(article)) in UNFIT:
            return _left_out(pin.article, reason, slot.name)
        if self.config.observe_only:
            return OBSERVING
        if (pinned := pool.pins.get(pin.position - 1)) and pinned.id == article.id:
            if _repeated(pin, slot, at):
                return _overridden(pin)
            elsewhere = self._claimed_by(pool, article, at)
            shown = f"It is also pinned in {elsewhere}, and a page with both shows it only there."
            return Effect(shown) if elsewhere else WORKS
        if pin.position > slot.size:
            return Effect(f"The slot {slot.name} has no position {pin.position}.", unfit=True)
        if pin.position == 1 and article.story.id in pool.never_lead:
            return Effect(NEVER_LEADS, unfit=True)
        if pool.cards is not None and article.id not in pool.cards:
            return _left_out(pin.article, Exclusion.NOT_OFFERED, slot.name)
        if not pool.fits(article, pin.position - 1):
            below = [p + 1 for p, pinned in pool.pins.items() if pinned.id == article.id]
            instead = f"It is pinned at position {below[0]} instead. " if below else ""
            return Effect(f"{OTHER_SHAPE.format(pin.position)} {instead}{HOW_TO_FREE}")
        return _overridden(pin)

    def _claimed_by(self, pool: Pool, article: Candidate, at: float) -> str:
        """The other slot on the page whose pin takes this story, if any."""
        story = article.story.id
        for slot in self.config.slots.values():
            pinned = {self.config.candidate(pin.article).story.id for pin in slot.pins}
            if slot is pool.slot or story not in pinned:
                continue
            if self._on_different_pages(slot.id, pool.slot.id):
                continue
            for other in self._pools(slot, at):
                both = sorted([pool, other], key=lambda one: one.slot.id)
                page = fill_page(self.site, both, lambda _: EDITORS, lambda _: 0, at)
                showing = [
                    filled.pool
                    for filled in page
                    for placed in filled.placements
                    if placed.reason == Reason.PINNED and placed.candidate.story.id == story
                ]
                if showing == [other]:
                    return slot.name
        return ""

    def _of_rule(self, rule: Rule, pool: Pool) -> Effect:
        slot, kind = pool.slot, rule.definition
        if kind.binds_editors_order and pool.rules_of(kind):
            return WORKS
        if self.config.observe_only:
            return OBSERVING
        if all(own.id != rule.pk for own in pool.rules):
            return _overridden(rule)
        free = [position for position in range(slot.size) if position not in pool.pins]
        if rule.article:
            article = self.config.candidate(rule.article.cms_id)
            story = article.story.id
            if (reason := pool.exclusion(article)) and story not in pool.by_story():
                if reason == Exclusion.FILTERED:
                    condition = unmet(slot.conditions, article.labels)[0]
                    return Effect(f"The slot {slot.name} {condition.words(article.labels)}.")
                return _left_out(rule.article, reason, slot.name)
            if any(pinned.story.id == story for pinned in pool.pins.values()):
                return Effect(f"The story is pinned in {slot.name}.") if kind.weight else WORKS
            if free == [0] and story in pool.never_lead:
                return Effect(f"{NEVER_LEADS} No other position of {slot.name} is free.")
        if not free:
            return Effect(f"Every position of {slot.name} is pinned.")
        if pool.frozen:
            return Effect(f"The slot {slot.name} is frozen to the editors’ order.")
        if slot.holdout == 1 or all(b.policy == EDITORS.policy for b in slot.range_buckets):
            return Effect(f"Every reader of {slot.name} gets the editors’ order.")
        return WORKS


def judge(site: Site, controls: Sequence[Pin | Rule], at: datetime) -> list[Effect]:
    judging = _Judge(site)
    return [judging.effect(one, max(at, one.starts_at).timestamp()) for one in controls]
