"""The ranking: each story's expected reward, times a bonus for the value of exploring it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from experiments.engine.policies.auto.archive_prior import OLD, ArchivePrior
from experiments.engine.policies.auto.decay_curves import CURVES, HOUR, age_steps
from experiments.engine.policies.auto.exposure import OBSOLESCENCE
from experiments.engine.policies.auto.long_tail import TailEstimates
from experiments.engine.policies.base import Floats, Plan, Story, single_ranking

RANKINGS = 8
SHARES = np.full(RANKINGS, 1 / RANKINGS)
STRATA = (np.arange(RANKINGS) / RANKINGS)[:, None]
OLDEST = 24 * HOUR  # a story that is offered before it is OLD is not taken for older than this
FIRST_DAY = CURVES[age_steps(np.arange(25.0) * HOUR)]

# The index's constants were fitted on random worlds; regret is flat around them.
BONUS_SCALE = 0.55
HORIZON_POWER = 0.715  # the power of log(1 + clicks at stake × variance)
TAIL_POWER = 0.1  # the extra power of the variance, for a log-normal's long tail
RECENCY_WEIGHT = 0.35  # exploration pays most early in a story's life
EXIT_WEIGHT, RIVAL_WEIGHT = 1.2, 2.3  # a newer story may push this one out, or beat it
# The share of the bonus at each position of a list: exploring is cheapest further down.
BONUS_BY_POSITION = {
    n: np.append(np.linspace(0.15, 0.45, n - 1), 1.0)[:, None, None] for n in range(2, 6)
}
MAX_INFORMATION = 4.0  # clicks × variance, beyond which more views in one batch add little


@dataclass(frozen=True, slots=True)
class ColdStartPrior:
    """The prior for stories that have no row."""

    sections: Mapping[str, int]
    rates: Floats  # [section, segment]
    shared_variance: Floats  # [section]
    segment_variance: Floats  # [section, segment]
    curve: Floats  # [hour], the mean decay curve
    curve_variance: Floats  # [hour], of its log
    click_reward: float
    archive: ArchivePrior
    tastes: Floats  # [section, segment]

    def estimates(
        self, stories: list[Story], column: int, now: float, tail: TailEstimates | None
    ) -> Floats:
        section = np.array([self.sections.get(story.section, -1) for story in stories])
        published = np.array([now if s.published is None else s.published for s in stories])
        age = np.maximum(now - published, 0.0)
        curve = np.interp(age / HOUR, np.arange(25), self.curve)
        variance = np.interp(age / HOUR, np.arange(25), self.curve_variance)
        rates = self.rates[section, column] * curve
        shared, own = (
            self.shared_variance[section] + variance,
            self.segment_variance[section, column],
        )
        reward = np.full(len(stories), self.click_reward)
        if (old := age > OLD).any():
            rates[old] = (self.archive.means(age, section) * self.tastes[section, column])[old]
            shared[old] = self.archive.variance
        if tail:
            places = tail.find(story.id for story in stories)
            known = places >= 0
            found = np.exp(tail.logs[:, places[known]], dtype=float)
            rates[known], shared[known] = found[0] * self.tastes[section[known], column], found[1]
            if len(found) > 2:
                reward[known] = found[2]
        return np.array([rates, rates * reward, shared, own, age])


@dataclass(frozen=True, slots=True)
class AutoBeliefs:
    now: float
    index: Mapping[str, int]
    segments: Mapping[int, int]
    estimates: np.ndarray  # [segment, (rate, value, shared and segment variance), story]
    origins: Floats
    cold_start: ColdStartPrior
    tail: TailEstimates | None
    shares: list[float]  # of the exposure, by segment
    weights: list[float]  # by position
    future_exposure: Floats  # at each of OBSOLESCENCE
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
        arrivals_to_exit = len(age) - np.sort(age).searchsorted(age)
        horizon = np.interp(
            EXIT_WEIGHT / arrivals_to_exit + RIVAL_WEIGHT / len(age),
            OBSOLESCENCE,
            self.future_exposure,
        )
        at_stake = rate * horizon * (0.75 * last**0.7)

        # Each ranking sees each story as if it had already had a random part of the batch. A
        # story then leads just as many rankings as it would win views one by one.
        part = rng.random(len(age)) + STRATA
        part -= part >= 1
        clicks = part * (rate * max(self.batch * last, self.least_batch))
        information = shared * clicks
        variance = useful_variance = shared / (1 + information)
        if len(self.shares) > 1:
            own_variance = own / (1 + own * share * clicks)
            variance = useful_variance + own_variance
            useful_variance = useful_variance + own_variance * share**1.2

        # A close fit to the finite-horizon Gittins index, in log rate.
        logs = HORIZON_POWER * np.log(np.log(1.0001 + at_stake * useful_variance))
        logs += (0.5 + TAIL_POWER) * np.log(variance)
        logs += RECENCY_WEIGHT * (1 / (1 + age / (4 * HOUR)) - 2 / 3)
        bonus = (BONUS_SCALE * 10**TAIL_POWER) * np.exp(logs)[None]
        if size > 1:
            # Every row has to be sorted, so a large pool gets fewer.
            bonus = bonus * BONUS_BY_POSITION[min(size, 5 if len(age) <= 50 else 3)]
        if (
            information.max() > MAX_INFORMATION
        ):  # on a busy site, no unproven story takes all of a batch
            bonus -= np.sqrt(shared) * np.log(np.maximum(information / MAX_INFORMATION, 1.0))
        return Plan(value * np.exp(bonus), SHARES, value)

    def _look_up(self, stories: Sequence[Story], column: int) -> Floats:
        """[(rate, value, shared and segment variance, age), story]."""
        index = self.index
        rows = [index.get(story.id, -1) for story in stories]
        estimates = np.empty((5, len(rows)))
        if index:
            found = np.array(rows)
            estimates[:4] = self.estimates[column].take(found, axis=1)
            estimates[4] = np.maximum(self.now - self.origins[found], 0.0)
        if -1 in rows:
            unknown = [place for place, row in enumerate(rows) if row < 0]
            unseen = [stories[place] for place in unknown]
            estimates[:, unknown] = self.cold_start.estimates(unseen, column, self.now, self.tail)
        return estimates
