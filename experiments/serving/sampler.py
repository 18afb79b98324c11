"""One bucket's plan for one pool and segment, with the editors' rules applied."""

from collections import Counter
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from experiments.core.served import Reason
from experiments.engine.policies.base import Beliefs, Floats
from experiments.engine.policies.propensities import Propensities
from experiments.serving.pools import Pool
from experiments.serving.site_config import BucketSpec, Candidate, RuleSpec

GUARANTEE_SHARE = 0.3  # of the last free position, until the guarantee is met
NEWS_VALUE_STEP = 1.5  # each step from the ordinary 3 multiplies a story's score by this
FIXED_REASONS = {"editorial": Reason.EDITORIAL, "latest": Reason.LATEST, "random": Reason.RANDOM}
MAX_TABLES = 4096

_rng = np.random.default_rng()


class Placement(NamedTuple):
    card: Candidate
    bit: int
    chance: float
    reason: Reason
    barred: int | None = None  # what the draw had to leave out; None where there was no draw


Table = tuple[list[float], list[Placement]]  # upper ends over 0..1, and what each range shows


def boost_factor(rule: RuleSpec, now: float) -> float:
    if rule.kind == "news_value":
        return float(NEWS_VALUE_STEP ** (rule.value - 3))
    if rule.kind == "boost":
        return float(rule.value ** ((rule.until - now) / (rule.until - rule.starts)))
    return 1.0


class SlotSampler:
    """Sets of stories are bit masks over `cards`."""

    def __init__(
        self,
        pool: Pool,
        bucket: BucketSpec,
        beliefs: Beliefs,
        segment: int,
        owed: frozenset[int],
        now: float,
    ) -> None:
        self.pool = pool
        self.bucket = bucket
        self.expires = now + 1
        # The editors' own order is only ever pinned and filtered, never promoted or capped.
        self.steered = bucket.policy != "editorial"
        self.cards = pool.stories(latest=self.steered)
        self.bits = {card.story.id: 1 << index for index, card in enumerate(self.cards)}
        self.everything = (1 << len(self.cards)) - 1
        self.never_lead = self.mask(pool.never_lead)
        self.last_free = max((p for p in range(pool.slot.size) if p not in pool.pins), default=-1)
        rules = pool.rules if self.steered else []
        self._guaranteed = self.mask({rule.story for rule in rules if rule.id in owed})
        self._caps = {r.section.lower(): r.value for r in rules if r.kind == "section_cap"}
        self.capped = bool(self._caps)
        self._tables: dict[tuple[int, int, bool], Table] = {}
        self._boosted = 0
        if self.cards:
            stories = [card.story for card in self.cards]
            plan = beliefs.plan(stories, segment, max(self.last_free + 1, 1), _rng)
            self._chances = Propensities(plan, self._boosts(rules, now))

    def mask(self, stories: set[str]) -> int:
        bits = self.bits
        return sum([bits[story] for story in stories if story in bits])

    def _boosts(self, rules: list[RuleSpec], now: float) -> Floats | None:
        boosts = None
        for rule in rules:
            if (bit := self.bits.get(rule.story)) and (factor := boost_factor(rule, now)) != 1:
                boosts = np.ones(len(self.cards)) if boosts is None else boosts
                boosts[bit.bit_length() - 1] *= factor
                if factor > 1:
                    self._boosted |= bit
        return boosts

    def over_cap(self, placed: list[Candidate]) -> int:
        """The stories whose section already has as many cards as it may."""
        counts = Counter(card.story.section.lower() for card in placed if card.story.section)
        each = self._caps.get("", np.inf)
        full = {section for section, n in counts.items() if n >= self._caps.get(section, each)}
        if not full:
            return 0
        return self.mask({c.story.id for c in self.cards if c.story.section.lower() in full})

    def table(self, position: int, barred: int, last: bool) -> Table:
        """What may stand at a position, given that some stories, but not all, are barred."""
        key = (position, barred, last)
        table = self._tables.get(key)
        if table is None:
            table = self._build(position, barred, last)
            if len(self._tables) < MAX_TABLES:
                self._tables[key] = table
        return table

    def _build(self, position: int, barred: int, last: bool) -> Table:
        chances = self._chances.at(position, barred)
        best = self._chances.best(barred)
        owed = self._guaranteed & ~barred if last else 0
        if owed:
            chances = {index: chance * (1 - GUARANTEE_SHARE) for index, chance in chances.items()}
            for index in range(len(self.cards)):
                if owed >> index & 1:
                    chances[index] = chances.get(index, 0) + GUARANTEE_SHARE / owed.bit_count()
        fixed = FIXED_REASONS.get(self.bucket.policy)
        options = []
        for index, chance in chances.items():
            bit = 1 << index
            if owed & bit and index != best:
                reason = Reason.GUARANTEED
            elif fixed:
                reason = fixed
            elif self._boosted & bit:
                reason = Reason.BOOSTED
            else:
                reason = Reason.BEST if index == best else Reason.EXPLORING
            if chance > 0:
                options.append(Placement(self.cards[index], bit, chance, reason, barred))
        ends = list(accumulate([option.chance for option in options]))
        ends[-1] = 2.0  # so that rounding cannot leave a gap
        return ends, options
