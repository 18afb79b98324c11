"""Drawing a slot's stories from its plan, for one kind of page view."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import choice, random

from pybase64 import b64encode_as_string

from experiments.core.served import Reason
from experiments.engine.policies.base import Floats, Plan
from experiments.engine.policies.propensities import Propensities, members
from experiments.engine.relevance.features import Feature
from experiments.engine.relevance.ranking import Ranking
from experiments.serving.catalogue import Candidate
from experiments.serving.picked_articles import Described

GUARANTEE_SHARE = 0.3  # of the last free position, until the guarantee is met
MAX_KEPT = 4096  # draws' outcomes

# An enum's members are slow to look up.
_BEST, _EXPLORING, _BOOSTED = Reason.BEST, Reason.EXPLORING, Reason.BOOSTED


@dataclass(slots=True)
class Placement:
    """Many picks may share one."""

    candidate: Candidate
    bit: int
    propensity: float
    reason: Reason
    trace: str = ""  # see Served
    because: Feature | None = None
    described: Described | None = None  # kept by the first pick that needs it


_Known = tuple[int, Sequence[int], dict[int, Placement] | None]


@dataclass(slots=True)
class RuledPlan:
    """A plan with the editors' rules. Sets of stories are bit masks over `candidates`."""

    candidates: list[Candidate]
    plan: Plan
    boosts: Floats | None
    boosted: int
    guaranteed: int
    reason: Reason | None  # where the policy has only one


class Draws:
    """`slot` is this one's place in the page's ranking, and `crowded` is `subjects.Crowded`.

    Unless they are `shared` among readers, nothing is kept for a next page view.
    """

    __slots__ = ("_known", "_propensities", "_ranking", "_ruled", "_slot", "_standing", "crowded")

    def __init__(
        self,
        ruled: RuledPlan,
        propensities: Propensities,
        ranking: Ranking | None = None,
        slot: int = 0,
        crowded: Mapping[int, int] | None = None,
        shared: bool = True,
    ) -> None:
        self._ruled, self._propensities, self._ranking = ruled, propensities, ranking
        self._slot, self.crowded = slot, crowded
        # By position, exclusions and guarantees: the leaders, and the placements drawn so far.
        self._known: dict[tuple[int, int, int], _Known] | None = {} if shared else None
        self._standing: dict[tuple[str, int, Reason], Placement] = {}

    def draw(self, position: int, excluded: int, last: bool) -> Placement:
        """Some stories, but not all, may be excluded."""
        ruled, propensities, known = self._ruled, self._propensities, self._known
        guaranteed = ruled.guaranteed & ~excluded if last else 0
        if known and (found := known.get((position, excluded, guaranteed))):
            best, leaders, placements = found
        else:
            (best, leaders), placements = propensities.leaders(position, excluded), None
            if known is not None and len(known) < MAX_KEPT:
                known[position, excluded, guaranteed] = best, leaders, (placements := {})
        if guaranteed and random() < GUARANTEE_SHARE:
            index = choice(members(guaranteed))
        else:
            index = propensities.draw(leaders, excluded, random())
        if placements and index in placements:
            return placements[index]

        bit, propensity = 1 << index, propensities.chance(index, leaders, excluded)
        if ruled.reason:
            reason = ruled.reason
        elif ruled.boosted & bit:
            reason = _BOOSTED
        else:
            reason = _BEST if index == best else _EXPLORING
        if guaranteed:
            propensity *= 1 - GUARANTEE_SHARE
            if guaranteed & bit:
                propensity += GUARANTEE_SHARE / guaranteed.bit_count()
                reason = reason if index == best else Reason.GUARANTEED
        trace, because = self.explain(index, position)
        placement = Placement(ruled.candidates[index], bit, propensity, reason, trace, because)
        if placements is not None:
            placements[index] = placement
        return placement

    def standing(self, placement: Placement, bit: int, position: int) -> Placement:
        """One that needed no draw, with its trace. `bit` is its story's, if that competes."""
        key = placement.candidate.id, position, placement.reason
        if not (known := self._standing.get(key)):
            placement.trace, _ = self.explain(bit.bit_length() - 1, position)
            known = self._standing[key] = placement
        return known

    def explain(self, index: int, position: int) -> tuple[str, Feature | None]:
        """A candidate's trace, and what lifts it most."""
        if not self._ranking or index < 0:
            return "", None
        trace, because = self._ranking.explain(self._slot, index, position)
        return b64encode_as_string(trace), because
