"""The textbook bandits, over a sliding window."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from experiments.engine.goals import Goal
from experiments.engine.policies.base import Beliefs, Observation, Plan, Story
from experiments.engine.policies.water_filling import filled_plan, positive
from experiments.engine.policies.window import Evidence, Window

DRAWS = 32


class WindowedPolicy:
    """Keeps the window; a subclass turns its evidence into beliefs."""

    def __init__(self, goal: Goal, window_hours: float, segmented: bool) -> None:
        self.goal = goal
        self.window = Window(window_hours, segmented, goal)

    def observe(self, observations: Sequence[Observation], now: float) -> None:
        self.window.add(observations, now)

    def state(self) -> dict[str, Any]:
        return self.window.state()

    def restore(self, state: Mapping[str, Any]) -> None:
        self.window.restore(state)


@dataclass(frozen=True, slots=True)
class IndexBeliefs:
    evidence: Evidence
    alpha: float
    epsilon: float
    one_request: bool

    def plan(
        self, stories: Sequence[Story], segment: int, size: int, rng: np.random.Generator
    ) -> Plan:
        evidence = self.evidence
        row = evidence.row(segment)
        return filled_plan(
            *evidence.of(stories, row),
            average=float(evidence.averages[row]),
            alpha=self.alpha,
            page_views=0.0 if self.one_request else max(1.0, float(evidence.page_views[row])),
            size=size,
            explore=self.epsilon,
            rng=rng,
        )


class IndexPolicy(WindowedPolicy):
    """The highest mean + alpha / sqrt(views), or with probability epsilon any story.

    UCB has no epsilon, epsilon-greedy no alpha, and greedy neither.
    """

    def __init__(
        self,
        goal: Goal,
        window_hours: float,
        segmented: bool,
        alpha: float = 0.0,
        epsilon: float = 0.0,
    ) -> None:
        super().__init__(goal, window_hours, segmented)
        self.alpha = alpha
        self.epsilon = epsilon

    def beliefs(self, now: float, pool: Sequence[Story], ttl: float) -> Beliefs:
        return IndexBeliefs(self.window.evidence(now, ttl), self.alpha, self.epsilon, ttl <= 0)


@dataclass(frozen=True, slots=True)
class ThompsonBeliefs:
    evidence: Evidence
    lowest: float  # a view's reward is rescaled from this range to 0..1
    span: float

    def plan(
        self, stories: Sequence[Story], segment: int, size: int, rng: np.random.Generator
    ) -> Plan:
        row = self.evidence.row(segment)
        views, means = self.evidence.of(stories, row)
        successes = views * np.minimum(np.maximum((means - self.lowest) / self.span, 0.0), 1.0)
        # The prior is one success at the slot's average rate. A flat one would expect a CTR of
        # 50%, and hand a new story every reader until the next snapshot.
        total = float(self.evidence.views[row].sum())
        rate = (float(self.evidence.averages[row]) - self.lowest) / self.span
        failures = max((total + 2) / (max(rate, 0.0) * total + 1) - 1, 1.0)
        wins, losses = successes + 1, views - successes + failures
        draws = rng.beta(wins, losses, (1, DRAWS, len(views)))
        return Plan(
            positive(draws * self.span + self.lowest),
            np.full(DRAWS, 1 / DRAWS),
            positive(wins / (wins + losses) * self.span + self.lowest),
        )


class Thompson(WindowedPolicy):
    """Each story as often as it is likely to be the best, from Beta posteriors."""

    def beliefs(self, now: float, pool: Sequence[Story], ttl: float) -> Beliefs:
        goal = self.goal
        rewards = (0.0, goal.reward(0.0), goal.reward(max(goal.max_seconds, goal.engaged_seconds)))
        span = max(rewards) - min(rewards)
        return ThompsonBeliefs(self.window.evidence(now, ttl), min(rewards), span or 1.0)
