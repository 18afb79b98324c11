"""One run of a scenario, minute by minute."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from experiments.engine.goals import Goal
from experiments.engine.policies.base import Floats, Plan, Policy, Story
from experiments.engine.policies.chances import Chances
from experiments.engine.simulation.pages import Indices, draw_pages
from experiments.engine.simulation.readers import Feedback, click_worth
from experiments.engine.simulation.scenario import Scenario

START = 1_704_067_200.0  # a midnight, UTC
CLICKS = Goal()


class Bucket(NamedTuple):
    """A share of the traffic. It learns from the buckets at `sources`; by default from itself."""

    policy: Policy
    share: float = 1.0
    sources: tuple[int, ...] | None = None


class Minute(NamedTuple):
    """One bucket's pages in one minute."""

    time: float
    bucket: int
    pool: Sequence[Story]  # newest first
    segments: Indices  # [page]
    shown: Indices  # [page, position], into `pool`
    clicked: np.ndarray  # [page, position]
    rates: Floats  # [story, segment], the truth before position weights
    plans: dict[int, Plan]  # by segment

    def probabilities(self) -> Floats:
        """[page, position]: each pick's chance given the picks above it, as serving logs it."""
        chances = {segment: Chances(plan) for segment, plan in self.plans.items()}
        result = np.empty(self.shown.shape)
        for page, stories in enumerate(self.shown.tolist()):
            taken = 0
            for position, story in enumerate(stories):
                result[page, position] = chances[self.segments[page]].at(position, taken)[story]
                taken |= 1 << story
        return result


@dataclass(frozen=True, slots=True, eq=False)
class Result:
    """Expectations per page view, after the warm-up. Rewards equal clicks under that goal."""

    views: int
    ctr: float
    random_ctr: float
    oracle_ctr: float
    reward: float
    random_reward: float
    oracle_reward: float
    best_share: float  # of pages that lead with the story that is best for the goal
    hourly: dict[str, Floats]  # each figure above by hour, warm-up included; NaN without views
    story_views: Floats  # [story], in the scenario's order

    @property
    def regret(self) -> float:
        return self.oracle_ctr - self.ctr

    @property
    def lift(self) -> float:
        """Over a random pick."""
        return self.ctr / self.random_ctr - 1 if self.random_ctr else 0.0


FIGURES = (
    "ctr",
    "random_ctr",
    "oracle_ctr",
    "reward",
    "random_reward",
    "oracle_reward",
    "best_share",
)


def run(
    scenario: Scenario,
    policy: Policy,
    seed: int = 0,
    *,
    goal: Goal = CLICKS,
    start: float = START,
    read_delay: float = 0.0,
    watch: Callable[[Minute], None] | None = None,
) -> Result:
    """Serve all traffic with a fresh `policy`. Runs with one seed meet the same page views."""
    return run_buckets(
        scenario, [Bucket(policy)], seed, goal=goal, start=start, read_delay=read_delay, watch=watch
    )[0]


def run_buckets(
    scenario: Scenario,
    buckets: Sequence[Bucket],
    seed: int = 0,
    *,
    goal: Goal = CLICKS,
    start: float = START,
    read_delay: float = 0.0,
    watch: Callable[[Minute], None] | None = None,
) -> list[Result]:
    """`start` is the Unix time of minute 0; `read_delay`, in seconds, holds back reading times."""
    arrivals, readers, choices = np.random.default_rng(seed).spawn(3)
    stories = [
        Story(*fields)
        for fields in zip(
            scenario.ids, scenario.sections, (start + scenario.published * 60).tolist(), strict=True
        )
    ]
    shares = np.array([bucket.share for bucket in buckets]) / sum(b.share for b in buckets)
    feedback = [Feedback(scenario, stories, goal, read_delay) for _ in buckets]
    worth = click_worth(scenario, goal)
    ledgers = [_Ledger(scenario, worth) for _ in buckets]
    weights, pool, newest = scenario.positions, [], -1

    for hour in range(scenario.hours):
        minutes = np.arange(hour * 60, hour * 60 + 60)
        latest = scenario.published.searchsorted(minutes, "right") - 1
        candidates = latest[:, None] - np.arange(min(scenario.pool, len(stories)))
        rates = scenario.rates(np.maximum(candidates, 0), minutes[:, None])
        rates[candidates < 0] = 0
        means = shares[:, None] * scenario.traffic[:, hour] / 60
        views = arrivals.poisson(means, (60, *means.shape)) * (latest >= 0)[:, None, None]

        for step, (minute, counts) in enumerate(zip(minutes.tolist(), views.tolist(), strict=True)):
            now = start + minute * 60
            if latest[step] != newest:
                newest = int(latest[step])
                pool = stories[max(newest + 1 - scenario.pool, 0) : newest + 1][::-1]
            size = min(len(weights), len(pool))
            heard = [source.arrivals(minute) for source in feedback]
            for index, (policy, _, sources) in enumerate(buckets):
                news = heard[index] if sources is None else [o for s in sources for o in heard[s]]
                if news:
                    policy.observe(news, now)
                present = {segment: n for segment, n in enumerate(counts[index]) if n}
                if not present:
                    continue
                beliefs = policy.beliefs(now, pool, 60.0)
                plans = {segment: beliefs.plan(pool, segment, size, choices) for segment in present}
                pages = list(present.values())
                shown = draw_pages(list(plans.values()), pages, size, choices)
                segments = np.array(list(present)).repeat(pages)
                chances = rates[step][shown, segments[:, None]] * weights[:size]
                clicked = readers.random(shown.shape) < chances
                picked = newest - shown
                feedback[index].add(minute, now, segments, picked, clicked)
                if goal.kind != "clicks":
                    feedback[index].read(minute, now, segments, picked, clicked, readers)
                ledgers[index].add(step, segments, shown)
                if watch:
                    watch(Minute(now, index, pool, segments, shown, clicked, rates[step], plans))

        for index, ledger in enumerate(ledgers):
            ledger.close(hour, candidates, rates, views[:, index])
    return [ledger.result() for ledger in ledgers]


class _Ledger:
    """Scores an hour of pages at a time, which is far cheaper than a minute at a time."""

    def __init__(self, scenario: Scenario, worth: Floats) -> None:
        self._scenario, self._worth = scenario, worth
        self._pages: list[tuple[int, Indices, Indices]] = []
        self._sums = np.zeros((1 + len(FIGURES), scenario.hours, 60))
        self._story_views = np.zeros(len(worth))

    def add(self, step: int, segments: Indices, shown: Indices) -> None:
        self._pages.append((step, segments, shown))

    def close(self, hour: int, candidates: Indices, rates: Floats, views: Indices) -> None:
        """`candidates` is [minute, story], `rates` has a segment too, `views` only a segment."""
        sums, pages, self._pages = self._sums[:, hour], self._pages, []
        sums[0] = views.sum(axis=1)
        pooled = np.maximum((candidates >= 0).sum(axis=1), 1)
        weights = self._scenario.positions[: candidates.shape[1]]
        filled = weights * (np.arange(len(weights)) < pooled[:, None])
        rewards = rates * self._worth[np.maximum(candidates, 0), None]
        for row, values in ((2, rates), (5, rewards)):
            sums[row] = (values.sum(axis=1) * views).sum(axis=1) * filled.sum(axis=1) / pooled
            top = -np.sort(-values, axis=1)[:, : len(weights)]
            sums[row + 1] = np.einsum("mps,mp,ms->m", top, -np.sort(-filled), views)
        best = rewards.max(axis=1)
        for size in {shown.shape[1] for _, _, shown in pages}:
            steps, segments, blocks = zip(*(p for p in pages if p[2].shape[1] == size), strict=True)
            step = np.repeat(steps, [len(block) for block in blocks])
            segment, shown = np.concatenate(segments), np.concatenate(blocks)
            cells = step[:, None], shown, segment[:, None]
            earned = rewards[cells]
            sums[1] += np.bincount(step, rates[cells] @ weights[:size], 60)
            sums[4] += np.bincount(step, earned @ weights[:size], 60)
            sums[7] += np.bincount(step, earned[:, 0] >= best[step, segment], 60)
            counted = step >= (self._scenario.warmup_hours - hour) * 60
            stories = candidates[step[counted, None], shown[counted]]
            self._story_views += np.bincount(stories.ravel(), minlength=len(self._worth))

    def result(self) -> Result:
        warmup = int(np.ceil(self._scenario.warmup_hours * 60))
        views, *totals = self._sums.reshape(len(self._sums), -1)[:, warmup:].sum(axis=1).tolist()
        by_hour = self._sums.sum(axis=2)
        with np.errstate(invalid="ignore"):
            hourly = dict(zip(FIGURES, by_hour[1:] / by_hour[0], strict=True))
        return Result(
            views=int(views),
            hourly={"views": by_hour[0], **hourly},
            story_views=self._story_views,
            **{name: total / max(views, 1) for name, total in zip(FIGURES, totals, strict=True)},
        )
