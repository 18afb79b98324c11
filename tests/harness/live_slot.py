"""A slot served second by second, as a live node does it."""

from collections import Counter, defaultdict

import numpy as np

from experiments.engine.goals import Goal
from experiments.engine.policies.auto import Auto
from experiments.engine.policies.base import Observation, Story
from experiments.engine.simulation.page_draws import draw_pages

START = 1_800_000_000.0


def stories(count, age=0.0, prefix="s"):
    return [Story(f"{prefix}{n}", "", None if age is None else START - age) for n in range(count)]


class LiveSlot:
    def __init__(self, rates, weights=(1.0,), click_lag=0.0, seed=0):
        self.rates = dict(rates)
        self.weights = weights
        self.click_lag = click_lag
        self.policy = Auto(Goal())
        self.rng = np.random.default_rng(seed)
        self.now = START
        self._due = defaultdict(list)

    def serve(self, views, steps=1, seconds=1):
        """Each story's share of the first position."""
        led = Counter()
        for _ in range(steps):
            pool = list(self.rates)
            beliefs = self.policy.beliefs(self.now, [], seconds)
            plan = beliefs.plan(pool, 0, len(self.weights), self.rng)
            shown = draw_pages([plan], [views], len(self.weights), self.rng)
            led.update(pool[story] for story in shown[:, 0])
            for position, weight in enumerate(self.weights):
                for story, count in Counter(shown[:, position].tolist()).items():
                    self._read(pool[story], position, count, weight, seconds)
            self.now += seconds
            self.policy.observe(self._due.pop(self.now, []), self.now)
        return Counter({story: count / (views * steps) for story, count in led.items()})

    def _read(self, story, position, views, weight, step):
        self._due[self.now + step].append(Observation(self.now, story, 0, position, views, 0, 0))
        clicks = self.rng.binomial(views, self.rates[story] * weight)
        lags = self.rng.gamma(2, self.click_lag / 2, clicks) // step
        for lag, count in Counter(lags.tolist()).items():
            seen = Observation(self.now, story, 0, position, 0, count, count)
            self._due[self.now + step * (1 + lag)].append(seen)
