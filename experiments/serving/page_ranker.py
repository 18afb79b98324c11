"""Context and taste for those of a page's slots that use them, in one pass."""

from collections.abc import Sequence
from operator import attrgetter

from experiments.engine.policies.propensities import Plans
from experiments.engine.relevance.features import PageView, Weights
from experiments.engine.relevance.ranker import Offer, Ranker
from experiments.serving.draws import Draws
from experiments.serving.knowledge import SiteKnowledge
from experiments.serving.sampler import SlotSampler
from newsroom.folding import caseless

MAX_VIEWS = 64  # kinds of page view whose draws are kept
_ID, _SECTION = attrgetter("id"), attrgetter("story.section")


class PageRanker:
    def __init__(
        self, samplers: Sequence[SlotSampler], weights: Sequence[Weights], knowledge: SiteKnowledge
    ) -> None:
        offers, plans, boosts = [], [], []
        for sampler, learned in zip(samplers, weights, strict=True):
            cards, plan = sampler.candidates, sampler.ruled.plan
            sections = [*map(caseless, map(_SECTION, cards))]
            offers.append(Offer([*map(_ID, cards)], sections, plan.means, learned))
            plans.append(plan)
            boosts.append(sampler.ruled.boosts)
        self._samplers, self._ranker = samplers, Ranker(offers, knowledge.tables, knowledge.index)
        self._plans = Plans(plans, boosts)
        self._by_view: dict[PageView, dict[SlotSampler, Draws]] = {}

    def draws(self, view: PageView) -> dict[SlotSampler, Draws]:
        shared = not len(view.reads)
        if shared and (found := self._by_view.get(view)):
            return found
        ranking, crowded, found = self._ranker.rank(view), self._ranker.crowded, {}
        for slot, propensities in enumerate(self._plans.propensities(ranking.factors)):
            sampler = self._samplers[slot]
            found[sampler] = Draws(
                sampler.ruled, propensities, ranking, slot, crowded[slot], shared
            )
        if shared and len(self._by_view) < MAX_VIEWS:
            self._by_view[view] = found
        return found
