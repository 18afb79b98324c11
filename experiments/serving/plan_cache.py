"""The plans that a web worker has made from one model state, and shares among its picks."""

import logging
import math
import pickle
import threading
from collections.abc import Iterator, Mapping

from experiments.core import counters
from experiments.engine.policies import make_policy
from experiments.engine.policies.base import Beliefs
from experiments.engine.relevance.features import PageView, Weights
from experiments.serving.draws import Draws
from experiments.serving.knowledge import SiteKnowledge
from experiments.serving.model_state import ModelState
from experiments.serving.page_ranker import PageRanker
from experiments.serving.pools import Pool
from experiments.serving.recent import Recent
from experiments.serving.sampler import SlotSampler
from experiments.serving.site_config import EDITORS, BucketSpec

MAX_SAMPLERS = 256  # callers choose the candidate sets
STEADY_USES = 4  # of a plan, after which the next state is likely to need one like it

log = logging.getLogger(__name__)

_EDITORIAL = make_policy("editorial").beliefs(0, [], 1)
_NOTHING_LEARNED = Weights()


class PlanCache:
    def __init__(
        self, site: int, state: ModelState, knowledge: SiteKnowledge, seed: int | None = None
    ) -> None:
        self._site, self._state, self._knowledge, self._seed = site, state, knowledge, seed
        self._samplers = Recent[tuple[int, int, int], SlotSampler](MAX_SAMPLERS)
        self._rankers = Recent[tuple[SlotSampler, ...], PageRanker](MAX_SAMPLERS)
        self._beliefs: dict[int, Beliefs] = {}
        self._building = threading.Lock()  # or in a burst each thread would build the same plans
        self.failed_buckets = {pk for pk, packed in state.beliefs.items() if packed is None}
        self.used_at = math.inf

    def beliefs(self, bucket: BucketSpec) -> Beliefs:
        if bucket.id not in self._beliefs:
            packed = self._state.beliefs.get(bucket.id)
            self._beliefs[bucket.id] = pickle.loads(packed) if packed else _EDITORIAL
        return self._beliefs[bucket.id]

    def sampler(self, pool: Pool, bucket: BucketSpec, segment: int, now: float) -> SlotSampler:
        cached = self._samplers[key := (pool.serial, bucket.id, segment)]
        if cached and -1 < now - cached.built_at < 1:
            cached.uses += 1
            return cached
        self.used_at = now
        with self._building:
            if (meanwhile := self._samplers[key]) and meanwhile is not cached:
                return meanwhile
            return self._samplers.put(key, self._new_sampler(pool, bucket, segment, now))

    def _new_sampler(self, pool: Pool, bucket: BucketSpec, segment: int, now: float) -> SlotSampler:
        """The editors' order stands in for a policy that fails."""
        unmet = self._state.unmet_guarantees
        if bucket.id not in self.failed_buckets:
            try:
                return SlotSampler(
                    pool, bucket, self.beliefs(bucket), segment, unmet, now, self._seed
                )
            except Exception:
                log.exception("The policy of bucket %s in %s failed", bucket.id, pool.slot.name)
                self.failed_buckets.add(bucket.id)
        counters.add(self._site, "policy_failed", pool.slot.name)
        return SlotSampler(pool, EDITORS, _EDITORIAL, 0, unmet, now)

    def draws(
        self, samplers: tuple[SlotSampler, ...], view: PageView
    ) -> Mapping[SlotSampler, Draws | None]:
        """For slots that are ranked by context and taste."""
        try:
            with self._building:
                if not (ranker := self._rankers[samplers]):
                    learned = self._state.weights
                    weights = [learned.get(s.bucket.id, _NOTHING_LEARNED) for s in samplers]
                    ranker = PageRanker(samplers, weights, self._knowledge)
                    self._rankers.put(samplers, ranker)
                return ranker.draws(view)
        except Exception:
            log.exception("Context and taste failed in %s", samplers[0].pool.slot.name)
            for sampler in samplers:
                sampler.ranked = False  # for its second of life
            return {sampler: sampler.plain() for sampler in samplers}

    def prepare(self, before: "PlanCache", now: float) -> Iterator[None]:
        """Make anew, one at each step, the plans that were in steady use.

        Otherwise the first picks from each new state make them all at once, and hold up the rest.
        """
        new: dict[SlotSampler, SlotSampler] = {}
        for (_, _, segment), old in before._samplers.entries():
            if old.uses >= STEADY_USES:
                new[old] = self.sampler(old.pool, old.bucket, segment, now)
                yield
        for samplers, ranker in before._rankers.entries():
            if all(old in new and new[old].ranked for old in samplers):
                self.draws(tuple(new[old] for old in samplers), ranker.first_view())
                yield
