"""The ranking: each story's rate, plus what finding out more about it could still earn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from experiments.engine.policies.auto.decay_curves import CURVES, HOUR, age_steps
from experiments.engine.policies.auto.exposure import THREATS
from experiments.engine.policies.base import Floats, Plan, Story, single_ranking

RANKINGS = 8
SHARES = np.full(RANKINGS, 1 / RANKINGS)
STRATA = (np.arange(RANKINGS) / RANKINGS)[:, None]
OLDEST = 24 * HOUR  # a story that was offered at all is not taken for older than this
FIRST_DAY = CURVES[age_steps(np.arange(25.0) * HOUR)]

# The index's constants were fitted on random worlds; regret is flat around them.
BOLDNESS = 0.55
GROWTH = 0.715  # the power of log(1 + clicks at stake × variance)
TAIL = 0.1  # the extra power of the variance, for a log-normal's long tail
YOUTH = 0.35  # a test that is worth making is best made early
LEAVING, RIVALRY = 1.2, 2.3  # a newer story pushes this one towards the exit, and may beat it
# The share of the bonus at each position of a list: exploring is cheapest further down.
ROWS = {n: np.append(np.linspace(0.15, 0.45, n - 1), 1.0)[:, None, None] for n in range(2, 6)}
ENOUGH = 4.0  # clicks × variance, beyond which a batch has taught what it can


@dataclass(frozen=True, slots=True)
class Strangers:
    """The prior, for stories that the slot has not met."""

    sections: Mapping[str, int]
    rates: Floats  # [section, segment]
    shared: Floats  # [section]
    own: Floats  # [section, segment]
    ageing: Floats  # [2, hour]: the mean curve, and the variance of its log
    worth: float

    def figures(self, stories: list[Story], column: int, now: float) -> Floats:
        section = np.array([self.sections.get(story.section, -1) for story in stories])
        published = np.array([now if s.published is None else s.published for s in stories])
        age = np.clip(now - published, 0.0, OLDEST)
        curve, variance = (np.interp(age / HOUR, np.arange(25), row) for row in self.ageing)
        rates = self.rates[section, column] * curve
        shared, own = self.shared[section] + variance, self.own[section, column]
        return np.array([rates, rates * self.worth, shared, own, age])


@dataclass(frozen=True, slots=True)
class AutoBeliefs:
    now: float
    index: Mapping[str, int]
    segments: Mapping[int, int]
    figures: np.ndarray  # [segment, (rate, value, shared variance, own variance), story]
    origins: Floats
    strangers: Strangers
    shares: list[float]  # of the exposure, by segment
    weights: list[float]  # by position
    ahead: Floats  # [threat], exposure
    batch: float  # the exposure that these beliefs will serve before its clicks are known
    least_batch: float

    def plan(
        self, stories: Sequence[Story], segment: int, size: int, rng: np.random.Generator
    ) -> Plan:
        column = self.segments.get(segment)
        if column is None:
            column = self.shares.index(max(self.shares))
        rate, value, shared, own, age = self._look_up(stories, column)
        size = max(min(size, len(stories)), 1)
        if len(stories) == 1:
            return single_ranking(value)
        weights, share = self.weights[:size], self.shares[column]
        last = weights[-1] / sum(weights)

        # The oldest candidates are the next to leave.
        stay = len(age) - np.sort(age).searchsorted(age)
        ahead = np.interp(LEAVING / stay + RIVALRY / len(age), THREATS, self.ahead)
        at_stake = rate * ahead * (0.75 * last**0.7)

        # Each ranking sees each story as if it had already had a random part of the batch. A
        # story then leads just as many rankings as it would win views one by one.
        part = rng.random(len(age)) + STRATA
        part -= part >= 1
        clicks = part * (rate * max(self.batch * last, self.least_batch))
        taught = shared * clicks
        variance = open_to_all = shared / (1 + taught)
        if len(self.shares) > 1:
            open_to_one = own / (1 + own * share * clicks)
            variance = open_to_all + open_to_one
            open_to_all = open_to_all + open_to_one * share**1.2

        # A close fit to the finite-horizon Gittins index, in log rate.
        logs = GROWTH * np.log(np.log(1.0001 + at_stake * open_to_all))
        logs += (0.5 + TAIL) * np.log(variance)
        logs += YOUTH * (1 / (1 + age / (4 * HOUR)) - 2 / 3)
        bonus = (BOLDNESS * 10**TAIL) * np.exp(logs)[None]
        if size > 1:
            # Every row has to be sorted, so a large pool gets fewer.
            bonus = bonus * ROWS[min(size, 5 if len(age) <= 50 else 3)]
        if taught.max() > ENOUGH:  # on a busy site, no unproven story takes all of a batch
            bonus -= np.sqrt(shared) * np.log(np.maximum(taught / ENOUGH, 1.0))
        return Plan(value * np.exp(bonus), SHARES, value)

    def _look_up(self, stories: Sequence[Story], column: int) -> Floats:
        index = self.index
        rows = [index.get(story.id, -1) for story in stories]
        figures = np.empty((5, len(rows)))
        if index:
            found = np.array(rows)
            figures[:4] = self.figures[column].take(found, axis=1)
            figures[4] = np.maximum(self.now - self.origins[found], 0.0)
        if -1 in rows:
            unknown = [place for place, row in enumerate(rows) if row < 0]
            met = [stories[place] for place in unknown]
            figures[:, unknown] = self.strangers.figures(met, column, self.now)
        return figures
