"""One bucket's plan for one pool and segment, with the editors' rules applied."""

import logging
from collections.abc import Callable, Sequence

import numpy as np

from experiments.core.served import Reason
from experiments.engine.policies.base import Beliefs, Floats
from experiments.engine.relevance.features import PageView
from experiments.engine.relevance.ranker import Ranker
from experiments.serving.catalogue import Candidate
from experiments.serving.draws import Draws, RuledPlan
from experiments.serving.pools import Pool
from experiments.serving.site_config import BucketSpec, RuleSpec
from newsroom.folding import caseless
from newsroom.rule_kinds import RULE_KINDS, SECTION_CAP
from newsroom.slot_filters import label

FIXED_REASONS = {"editorial": Reason.EDITORIAL, "latest": Reason.LATEST, "random": Reason.RANDOM}
MAX_VIEWS = 64  # kinds of page view whose draws are kept

RankerMaker = Callable[[Sequence[str], Sequence[str], Floats], Ranker]

log = logging.getLogger(__name__)
_rng = np.random.default_rng()


def _weight(rule: RuleSpec, now: float) -> float:
    weight = RULE_KINDS[rule.kind].weight
    return weight(rule.value, 1 - (now - rule.starts) / (rule.until - rule.starts)) if weight else 1


class SlotSampler:
    """Sets of stories are bit masks over `candidates`."""

    def __init__(
        self,
        pool: Pool,
        bucket: BucketSpec,
        beliefs: Beliefs,
        segment: int,
        unmet_guarantees: frozenset[int],
        now: float,
        seed: int | None = None,
        make_ranker: RankerMaker | None = None,
    ) -> None:
        self.pool = pool
        self.bucket = bucket
        self.built_at = now
        # The editors' own order is only ever pinned and filtered, never promoted or capped.
        self.optimised = bucket.policy != "editorial"
        self.candidates = pool.stories(latest=self.optimised)
        self.bits = {
            candidate.story.id: 1 << index for index, candidate in enumerate(self.candidates)
        }
        self.everything = (1 << len(self.candidates)) - 1
        self.never_lead = self.mask(pool.never_lead)
        # For each position, the stories whose cards have another shape. Empty where all have one.
        self.misfits: list[int] = []
        if pool.positions and not pool.positions.uniform:
            self.misfits = [
                self.mask({c.story.id for c in self.candidates if not pool.fits(c, position)})
                for position in range(min(pool.slot.size, len(pool.positions.shapes)))
            ]
        free = set(range(len(self.misfits) or pool.slot.size)).difference(pool.pins, pool.held)
        self.last_free = max(free, default=-1)
        rules = pool.rules if self.optimised else []
        guaranteed = self.mask({rule.story for rule in rules if rule.id in unmet_guarantees})
        self._caps = self._cap_masks([rule for rule in rules if rule.kind == SECTION_CAP.name])
        self.capped = bool(self._caps)
        self.ranker: Ranker | None = None
        self._by_view: dict[PageView, Draws] = {}
        self._boosted = 0
        if self.candidates:
            stories = [candidate.story for candidate in self.candidates]
            rng = _rng if seed is None else np.random.default_rng(seed)
            plan = beliefs.plan(stories, segment, max(self.last_free + 1, 1), rng)
            boosts, reason = self._boosts(rules, now), FIXED_REASONS.get(bucket.policy)
            ruled = RuledPlan(self.candidates, plan, boosts, self._boosted, guaranteed, reason)
            if make_ranker:
                sections = [caseless(story.section) for story in stories]
                self.ranker = make_ranker([c.id for c in self.candidates], sections, plan.means)
            self._ruled, self._plain = (
                ruled,
                Draws(ruled, self.ranker.plain if self.ranker else None),
            )
            self._plain.distribution(0, 0, self.last_free == 0)  # a malformed plan fails now

    def draws(self, view: PageView) -> Draws | None:
        """None where there is no candidate."""
        if not self.ranker:
            return self._plain if self.candidates else None
        anonymous = not len(view.reads)
        if anonymous and (draws := self._by_view.get(view)):
            return draws
        try:
            draws = Draws(self._ruled, self.ranker.rank(view))
        except Exception:
            log.exception("Context and taste failed in %s", self.pool.slot.name)
            self.ranker = None  # for this sampler's second of life
            return self._plain
        if anonymous and len(self._by_view) < MAX_VIEWS:
            self._by_view[view] = draws
        return draws

    def mask(self, stories: set[str]) -> int:
        bits = self.bits
        return sum([bits[story] for story in stories if story in bits])

    def _boosts(self, rules: list[RuleSpec], now: float) -> Floats | None:
        boosts = None
        for rule in rules:
            if (bit := self.bits.get(rule.story)) and (factor := _weight(rule, now)) != 1:
                boosts = np.ones(len(self.candidates)) if boosts is None else boosts
                boosts[bit.bit_length() - 1] *= factor
                if factor > 1:
                    self._boosted |= bit
        return boosts

    def _cap_masks(self, rules: list[RuleSpec]) -> list[tuple[float, set[str], int]]:
        """Each cap's value, the articles that count towards it, and the stories that it bars.

        A named section counts every article in it. "Each section" goes by the main one, or a
        category that a CMS gives to nearly all would fill up at once.
        """
        if not rules:
            return []
        named = {label("sections", r.section) if r.section else 0: r.value for r in rules}
        each = named.pop(0, None)
        members: dict[int, set[str]] = {}
        for article in (*self.candidates, *self.pool.pins.values(), *self.pool.reserve):
            main = [label("sections", article.story.section)] if article.story.section else []
            for section in (*(named.keys() & article.labels), *(main if each is not None else ())):
                members.setdefault(section, set()).add(article.id)
        return [
            (
                named.get(section, each or 0),
                ids,
                self.mask({c.story.id for c in self.candidates if c.id in ids}),
            )
            for section, ids in members.items()
            if len(ids) > named.get(section, each or 0)
        ]

    def over_cap(self, placed: list[Candidate]) -> int:
        """The stories with a section that already has as many places as it may."""
        ids, over = {candidate.id for candidate in placed}, 0
        for most, members, stories in self._caps:
            if len(ids & members) >= most:
                over |= stories
        return over
