"""Policies that learn nothing, and so are their own beliefs."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from experiments.engine.policies.base import (
    Beliefs,
    Floats,
    Observation,
    Plan,
    Story,
    single_ranking,
)


class FixedPolicy:
    def observe(self, observations: Sequence[Observation], now: float) -> None:
        pass

    def beliefs(self, now: float, pool: Sequence[Story], ttl: float) -> Beliefs:
        return self

    def plan(
        self, stories: Sequence[Story], segment: int, size: int, rng: np.random.Generator
    ) -> Plan:
        raise NotImplementedError

    def state(self) -> dict[str, Any]:
        return {}

    def restore(self, state: Mapping[str, Any]) -> None:
        pass


class Random(FixedPolicy):
    def plan(
        self, stories: Sequence[Story], segment: int, size: int, rng: np.random.Generator
    ) -> Plan:
        return single_ranking(np.ones(len(stories)), explore=1.0)


class Editorial(FixedPolicy):
    def plan(
        self, stories: Sequence[Story], segment: int, size: int, rng: np.random.Generator
    ) -> Plan:
        return single_ranking(_by_rank(len(stories)))


class Latest(FixedPolicy):
    """Newest first. Stories of the same time, and last those of none, keep the editors' order."""

    def plan(
        self, stories: Sequence[Story], segment: int, size: int, rng: np.random.Generator
    ) -> Plan:
        ages = [math.inf if story.published is None else -story.published for story in stories]
        scores = np.empty(len(stories))
        scores[np.argsort(ages, kind="stable")] = _by_rank(len(stories))
        return single_ranking(scores)


def _by_rank(count: int) -> Floats:
    return 1.0 / np.arange(1, count + 1)
