"""Simulated worlds like those of Oghina's thesis, and its two-bucket set-up."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from experiments.engine.goals import Goal
from experiments.engine.policies import make_policy
from experiments.engine.policies.base import Beliefs, Story
from experiments.engine.policies.classic import IndexPolicy
from experiments.engine.simulation.regret import Result
from experiments.engine.simulation.runner import Bucket, run, run_buckets
from experiments.engine.simulation.scenario import Scenario, parse_scenario
from experiments.engine.simulation.worlds import World

# The thesis gives the top two rates and the mean, 0.067. The other eight are ours.
STEADY_RATES = (0.114, 0.099, 0.080, 0.072, 0.065, 0.058, 0.053, 0.048, 0.043, 0.038)
# There the newest story did no better than a random one, so stories must have aged slowly.
HYVES = World(views_per_day=30_000, pool=10, lifetime_hours=8, half_life_hours=72)
HYVES_RANDOM_CTR = 0.067


class TenMinuteGreedy(IndexPolicy):
    """The thesis's deployment bucket: the greedy topic, recomputed every ten minutes."""

    def __init__(self, segmented: bool = False) -> None:
        super().__init__(Goal(), 12.0, segmented)
        self._held: Beliefs | None = None
        self._since = 0.0

    def beliefs(self, now: float, pool: Sequence[Story], ttl: float) -> Beliefs:
        if self._held is None or now - self._since >= 600:
            self._since, self._held = now, super().beliefs(now, pool, 0.0)
        return self._held


def steady_world(views: int, hours: int = 8) -> Scenario:
    stories = [{"id": n, "published": 0, "ctr": [[rate]]} for n, rate in enumerate(STEADY_RATES)]
    traffic = [[views / hours] * hours]
    return parse_scenario({"pool": 10, "positions": [1], "traffic": traffic, "stories": stories})


def mean(results: Sequence[Result], figure: str = "ctr") -> float:
    return float(np.mean([getattr(result, figure) for result in results]))


def hyves_world(seed: int, segments: int = 1, days: float = 6) -> Scenario:
    """Scaled so that a random pick earns what it did at Hyves."""
    world = replace(HYVES, days=days, segments=segments, taste=0.1, story_taste=0.1).scenario(seed)
    scale = HYVES_RANDOM_CTR / run(world, make_policy("random"), seed).random_ctr
    return replace(world, ctr=np.minimum(world.ctr * scale, 1.0))


def two_buckets(learner: str, seed: int, segments: int = 1, days: float = 6) -> list[float]:
    """Lifts over a random pick: learning bucket, deployment bucket, both."""
    chosen = {"segmented": True} if segments > 1 else {}
    buckets = [Bucket(make_policy(learner, chosen)), Bucket(TenMinuteGreedy(segments > 1), 1, (0,))]
    lifts = [
        result.lift for result in run_buckets(hyves_world(seed, segments, days), buckets, seed)
    ]
    return [*lifts, sum(lifts) / 2]
