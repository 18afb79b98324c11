"""Fading counts with a prior from the whole slot."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from experiments.engine.goals import Goal
from experiments.engine.policies.base import Observation, Plan, Story

MEMORY = 3 * 3600
DRAWS = 16


@dataclass(frozen=True, slots=True)
class AutoBeliefs:
    counts: dict[str, list[float]]
    rate: float

    def plan(
        self, stories: Sequence[Story], segment: int, size: int, rng: np.random.Generator
    ) -> Plan:
        views, rewards = np.array([self.counts.get(story.id, (0, 0)) for story in stories]).T
        shape, rate = 2 + np.maximum(rewards, 0), 2 / self.rate + views
        draws = rng.gamma(shape, 1 / rate, (1, DRAWS, len(stories)))
        return Plan(draws, np.full(DRAWS, 1 / DRAWS), shape / rate)


class Auto:
    def __init__(self, goal: Goal) -> None:
        self.counts: dict[str, list[float]] = {}
        self.faded = 0.0

    def observe(self, observations: Sequence[Observation], now: float) -> None:
        if now - self.faded > 300:
            keep = float(np.exp((self.faded - now) / MEMORY))
            self.counts = {k: [v * keep, r * keep] for k, (v, r) in self.counts.items() if v > 0.1}
            self.faded = now
        for seen in observations:
            views, reward = self.counts.get(seen.story.id, (0, 0))
            self.counts[seen.story.id] = [views + seen.views, reward + seen.reward]

    def beliefs(self, now: float, pool: Sequence[Story], lasts: float) -> AutoBeliefs:
        views = sum(views for views, _ in self.counts.values())
        rewards = sum(max(reward, 0) for _, reward in self.counts.values())
        return AutoBeliefs(dict(self.counts), (rewards + 1) / (views + 20))

    def state(self) -> dict[str, Any]:
        return {"counts": dict(self.counts), "faded": self.faded}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.counts, self.faded = dict(state["counts"]), state["faded"]
