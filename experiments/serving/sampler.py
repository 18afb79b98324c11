"""One bucket's plan for one pool and segment, with the editors' rules applied."""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from experiments.core.served import Reason
from experiments.engine.policies.base import Beliefs, Floats
from experiments.engine.policies.propensities import Propensities
from experiments.serving.catalogue import Candidate
from experiments.serving.pools import Pool
from experiments.serving.site_config import BucketSpec, RuleSpec
from newsroom.rule_kinds import RULE_KINDS, SECTION_CAP
from newsroom.slot_filters import label

GUARANTEE_SHARE = 0.3  # of the last free position, until the guarantee is met
FIXED_REASONS = {"editorial": Reason.EDITORIAL, "latest": Reason.LATEST, "random": Reason.RANDOM}
MAX_DISTRIBUTIONS = 4096

_rng = np.random.default_rng()


class Placement(NamedTuple):
    candidate: Candidate
    bit: int
    propensity: float
    reason: Reason
    excluded: int | None = None  # what the draw had to leave out; None where there was no draw


# Upper ends over 0..1, and what each range shows.
Distribution = tuple[list[float], list[Placement]]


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
        self._guaranteed = self.mask({rule.story for rule in rules if rule.id in unmet_guarantees})
        self._caps = self._cap_masks([rule for rule in rules if rule.kind == SECTION_CAP.name])
        self.capped = bool(self._caps)
        self._distributions: dict[tuple[int, int, bool], Distribution] = {}
        self._boosted = 0
        if self.candidates:
            stories = [candidate.story for candidate in self.candidates]
            rng = _rng if seed is None else np.random.default_rng(seed)
            plan = beliefs.plan(stories, segment, max(self.last_free + 1, 1), rng)
            self._propensities = Propensities(plan, self._boosts(rules, now))
            self.distribution(
                0, 0, self.last_free == 0
            )  # a malformed plan fails now, not in a draw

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

    def distribution(self, position: int, excluded: int, last: bool) -> Distribution:
        """What may stand at a position, given that some stories, but not all, are excluded."""
        key = (position, excluded, last)
        distribution = self._distributions.get(key)
        if distribution is None:
            distribution = self._build(position, excluded, last)
            if len(self._distributions) < MAX_DISTRIBUTIONS:
                self._distributions[key] = distribution
        return distribution

    def _build(self, position: int, excluded: int, last: bool) -> Distribution:
        propensities = self._propensities.at(position, excluded)
        best = self._propensities.best(excluded)
        guaranteed = self._guaranteed & ~excluded if last else 0
        if guaranteed:
            propensities = {
                index: propensity * (1 - GUARANTEE_SHARE)
                for index, propensity in propensities.items()
            }
            for index in range(len(self.candidates)):
                if guaranteed >> index & 1:
                    propensities[index] = (
                        propensities.get(index, 0) + GUARANTEE_SHARE / guaranteed.bit_count()
                    )
        fixed = FIXED_REASONS.get(self.bucket.policy)
        placements = []
        for index, propensity in propensities.items():
            bit = 1 << index
            if guaranteed & bit and index != best:
                reason = Reason.GUARANTEED
            elif fixed:
                reason = fixed
            elif self._boosted & bit:
                reason = Reason.BOOSTED
            else:
                reason = Reason.BEST if index == best else Reason.EXPLORING
            if propensity > 0:
                placements.append(
                    Placement(self.candidates[index], bit, propensity, reason, excluded)
                )
        ends = list(accumulate([placement.propensity for placement in placements]))
        ends[-1] = 2.0  # so that rounding cannot leave a gap
        return ends, placements
