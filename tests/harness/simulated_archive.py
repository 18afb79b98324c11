"""A read-next slot on a site with an archive: each page offers other candidates."""

import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from experiments.engine.policies.base import Observation, Policy, Story
from experiments.engine.simulation.page_draws import draw_pages
from experiments.engine.simulation.runner import START

DAY = 86_400.0


class Outcome(NamedTuple):
    """Clicks are expected ones for each page view, over the second half of the run."""

    clicks: float
    random: float
    oracle: float
    step_seconds: float  # of processor time, to learn a step's counts and make beliefs
    now: float


@dataclass(frozen=True)
class ArchiveWorld:
    """Pages and the old stories that they offer are drawn by Zipf's law, apart from their rates."""

    articles: int = 200_000
    days: float = 10
    step: float = 1200.0  # seconds
    pages: int = 60  # in a step
    views: int = 20  # of each
    related: int = 16  # old stories that a page offers
    pool: int = 4  # and the newest, of 24 a day
    size: int = 4
    zipf: float = 0.9
    old_ctr: float = 0.025
    dated: bool = True

    def run(self, policy: Policy, seed: int = 0) -> Outcome:
        rng, luck = np.random.default_rng(seed).spawn(2)
        fresh = self.pool + int(self.days * 24)
        ages = np.exp(rng.uniform(np.log(3), np.log(2000), self.articles))
        published = START + np.append(-ages * DAY, (np.arange(fresh) + 1 - self.pool) * 3600.0)
        sections = rng.integers(8, size=len(published))
        logs = np.append(np.log(self.old_ctr) - 0.1 * np.log(ages / 100), np.full(fresh, -3.2))
        levels = np.exp(logs + rng.normal(0, 0.3, 8)[sections] + rng.normal(0, 0.6, len(logs)))
        dates = published.tolist() if self.dated else [None] * len(logs)
        stories = [Story(f"a{n}", f"s{sections[n]}", date) for n, date in enumerate(dates)]
        popularity = (np.arange(1, self.articles + 1) ** -self.zipf).cumsum()
        popularity /= popularity[-1]
        related = popularity.searchsorted(rng.random((self.articles, self.related)))
        weights = np.arange(1.0, self.size + 1) ** -0.7
        steps, totals, spent, counts = int(self.days * DAY / self.step), np.zeros(3), 0.0, []
        for step in range(steps):
            now = START + step * self.step
            newest = self.articles + int((now - START) / 3600) + np.arange(self.pool)
            levels[: self.articles] *= np.exp(
                rng.normal(0, 0.07, self.articles) if (now - START) % DAY < self.step else 0
            )
            started = time.process_time()
            policy.observe(counts, now)
            beliefs = policy.beliefs(now, [stories[n] for n in newest], 1.0)
            spent, counts = spent + time.process_time() - started, []
            for page in popularity.searchsorted(rng.random(self.pages)):
                offered = np.union1d(newest, related[page])
                hours = (now - published[offered]) / 3600 * (offered >= self.articles)
                rates = np.minimum(levels[offered] * 0.5 ** (hours / 8), 0.9)
                plan = beliefs.plan([stories[n] for n in offered], 0, self.size, luck)
                shown = draw_pages([plan], [self.views], self.size, luck)
                cells, views = np.unique(shown * self.size + range(self.size), return_counts=True)
                story, place = np.divmod(cells, self.size)
                clicks = luck.binomial(views, rates[story] * weights[place]).tolist()
                rows = zip(offered[story], place.tolist(), views.tolist(), clicks, strict=True)
                counts += [
                    Observation(now + self.step - 1, stories[n], 0, at, seen, hits, hits)
                    for n, at, seen, hits in rows
                ]
                if step >= steps // 2:
                    best = np.sort(rates)[::-1][: self.size] @ weights
                    totals += (rates[shown] @ weights).mean(), rates.mean() * weights.sum(), best
        clicks, random, oracle = (totals / (steps - steps // 2) / self.pages).tolist()
        return Outcome(clicks, random, oracle, spent / steps, now)
