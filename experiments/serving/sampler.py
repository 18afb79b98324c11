"""One bucket's plan for one pool and segment, with the editors' rules applied."""

from collections.abc import Iterable
from itertools import repeat

import numpy as np

from experiments.core.served import Reason
from experiments.engine.keys import article_key
from experiments.engine.policies.base import Beliefs, Floats
from experiments.engine.policies.propensities import Plans
from experiments.serving.draws import Draws, RuledPlan
from experiments.serving.pools import Pool
from experiments.serving.section_caps import SectionCaps
from experiments.serving.site_config import BucketSpec, RuleSpec
from newsroom.rule_kinds import RULE_KINDS, SECTION_CAP

FIXED_REASONS = {"editorial": Reason.EDITORIAL, "latest": Reason.LATEST, "random": Reason.RANDOM}

_rng = np.random.default_rng()
_ZEROS = repeat(0)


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
        self.candidates = candidates = pool.stories(latest=self.optimised)
        self.ranked = bucket.uses_context and bool(candidates)  # by context and taste
        stories = [candidate.story for candidate in candidates]
        self.bits = {story.id: 1 << index for index, story in enumerate(stories)}
        self.everything = (1 << len(candidates)) - 1
        self.never_lead = self.mask(pool.never_lead)
        # For each position, the stories whose cards have another shape. Empty where all have one.
        self.misfits: list[int] = []
        if pool.positions and not pool.positions.uniform:
            self.misfits = [
                self.mask({c.story.id for c in candidates if not pool.fits(c, position)})
                for position in range(min(pool.slot.size, len(pool.positions.shapes)))
            ]
        self.positions = range(len(self.misfits) or pool.slot.size)
        self.last_free = max(set(self.positions).difference(pool.pins, pool.held), default=-1)
        rules = pool.rules if self.optimised else []
        caps = [r for r in rules if r.kind == SECTION_CAP.name and r.value < pool.slot.size]
        self.caps = SectionCaps(caps, candidates) if caps else None
        self._by_key: dict[int, int] | None = None
        self._plain: Draws | None = None
        if candidates:
            rng = _rng if seed is None else np.random.default_rng(seed)
            plan = beliefs.plan(stories, segment, max(self.last_free + 1, 1), rng)
            shape = len(plan.shares), len(stories)
            if (plan.scores.shape[1:], len(plan.means)) != (shape, len(stories)) or not (
                abs(sum(plan.shares.tolist()) - 1) < 1e-3
            ):
                raise ValueError("The policy's plan is malformed.")
            guaranteed = self.mask({rule.story for rule in rules if rule.id in unmet_guarantees})
            reason = FIXED_REASONS.get(bucket.policy)
            self.ruled = RuledPlan(candidates, plan, *self._boosts(rules, now), guaranteed, reason)

    def plain(self) -> Draws | None:
        """Without context and taste. None where there is no candidate."""
        if self.candidates and not self._plain:
            (propensities,) = Plans([self.ruled.plan], [self.ruled.boosts]).propensities()
            self._plain = Draws(self.ruled, propensities)
        return self._plain

    def mask(self, stories: Iterable[str]) -> int:
        """Of distinct stories."""
        return sum(map(self.bits.get, stories, _ZEROS))

    def by_key(self) -> dict[int, int]:
        """Each candidate's bit, by its article's key."""
        if self._by_key is None:
            self._by_key = {article_key(c.id): 1 << n for n, c in enumerate(self.candidates)}
        return self._by_key

    def _boosts(self, rules: list[RuleSpec], now: float) -> tuple[Floats | None, int]:
        """Each story's factor, and the stories that it raises."""
        boosts, boosted = None, 0
        for rule in rules:
            if (bit := self.bits.get(rule.story)) and (factor := _weight(rule, now)) != 1:
                boosts = np.ones(len(self.candidates)) if boosts is None else boosts
                boosts[bit.bit_length() - 1] *= factor
                if factor > 1:
                    boosted |= bit
        return boosts, boosted
