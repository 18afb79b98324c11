"""Drawing stories from a plan, for one kind of page view."""

from binascii import b2a_base64
from bisect import bisect
from itertools import accumulate
from random import random
from typing import NamedTuple

from experiments.core.served import Reason, Shown, rounded
from experiments.engine.policies.base import Floats, Plan
from experiments.engine.policies.propensities import Propensities
from experiments.engine.relevance.features import Feature
from experiments.engine.relevance.ranker import Ranking
from experiments.serving.catalogue import Candidate

GUARANTEE_SHARE = 0.3  # of the last free position, until the guarantee is met
MAX_DISTRIBUTIONS = 4096


class Placement(NamedTuple):
    candidate: Candidate
    bit: int
    propensity: float
    reason: Reason
    excluded: int | None = None  # what the draw had to leave out; None where there was no draw
    trace: str = ""  # see Served
    because: Feature | None = None
    logged: Shown | None = None  # ready for the token, where many picks share the placement


class RuledPlan(NamedTuple):
    """A plan with the editors' rules. Sets of stories are bit masks over `candidates`."""

    candidates: list[Candidate]
    plan: Plan
    boosts: Floats | None
    boosted: int
    guaranteed: int
    reason: Reason | None  # where the policy has only one


# Upper ends over 0..1, each range's story and propensity, and its placement once it is drawn.
_Distribution = tuple[list[float], list[tuple[int, float]], dict[int, Placement]]


class Draws:
    def __init__(self, ruled: RuledPlan, ranking: Ranking | None) -> None:
        self._ruled, self._ranking = ruled, ranking
        boosts = ruled.boosts
        if ranking:
            boosts = ranking.factors if boosts is None else boosts * ranking.factors
        self._propensities = Propensities(ruled.plan, boosts)
        self._distributions: dict[tuple[int, int, bool], _Distribution] = {}

    def draw(self, position: int, excluded: int, last: bool) -> Placement:
        """Some stories, but not all, may be excluded."""
        key = (position, excluded, last)
        ends, choices, placements = self._distributions.get(key) or self.distribution(*key)
        drawn = bisect(ends, random())
        if (placement := placements.get(drawn)) is None:
            index, propensity = choices[drawn]
            placement = placements[drawn] = self._placement(index, propensity, *key)
        return placement

    def trace(self, bit: int, position: int) -> str:
        if not (self._ranking and bit):
            return ""
        trace = self._ranking.trace(bit.bit_length() - 1, position)
        return b2a_base64(trace, newline=False).decode()

    def distribution(self, position: int, excluded: int, last: bool) -> _Distribution:
        propensities = self._propensities.at(position, excluded)
        if guaranteed := self._ruled.guaranteed & ~excluded if last else 0:
            propensities = {n: share * (1 - GUARANTEE_SHARE) for n, share in propensities.items()}
            for index in range(guaranteed.bit_length()):
                if guaranteed >> index & 1:
                    more = GUARANTEE_SHARE / guaranteed.bit_count()
                    propensities[index] = propensities.get(index, 0) + more
        choices = [choice for choice in propensities.items() if choice[1] > 0]
        ends = list(accumulate([propensity for _, propensity in choices]))
        ends[-1] = 2.0  # so that rounding cannot leave a gap
        distribution: _Distribution = ends, choices, {}
        if len(self._distributions) < MAX_DISTRIBUTIONS:
            self._distributions[position, excluded, last] = distribution
        return distribution

    def _placement(
        self, index: int, propensity: float, position: int, excluded: int, last: bool
    ) -> Placement:
        ruled, bit = self._ruled, 1 << index
        best = index == self._propensities.best(excluded)
        if last and ruled.guaranteed & bit and not best:
            reason = Reason.GUARANTEED
        elif ruled.reason:
            reason = ruled.reason
        elif ruled.boosted & bit:
            reason = Reason.BOOSTED
        else:
            reason = Reason.BEST if best else Reason.EXPLORING
        because = self._ranking.reason(index) if self._ranking else None
        candidate, trace = ruled.candidates[index], self.trace(bit, position)
        logged = Shown(candidate.id, rounded(propensity), reason)
        return Placement(candidate, bit, propensity, reason, excluded, trace, because, logged)
