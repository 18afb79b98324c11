"""A simulator's world, estimated from a slot's counts."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from experiments.engine.policies.base import Floats
from experiments.engine.replay.log import Ints, Log, UnusableLog, with_pools
from experiments.engine.simulation.scenario import MAX_POSITIONS
from experiments.engine.simulation.worlds import AGES, HIGHEST_CTR, World

MIN_CLICKS = 30
MIN_HOURS = 1.0
SIMULATED_DAYS = (2.0, 5.0)  # four lifetimes of a story, within these bounds
LONGEST_HOURS = 10_000.0  # stands for "never" in a result that must be JSON


class SegmentCounts(NamedTuple):
    story: Ints
    segment: Ints
    views: Ints
    clicks: Ints


@dataclass(frozen=True)
class LogCounts:
    """Views and clicks by hour, story, segment and position."""

    time: Floats
    story: Ints  # index into `sections` and `published`
    segment: Ints
    position: Ints
    views: Floats
    clicks: Floats
    sections: list[str]
    published: Floats  # NaN where unknown
    hours: float  # from the first view to the last
    pool: int
    by_segment: SegmentCounts | None = None  # where the counts above are not split by segment


def count_log(log: Log) -> LogCounts:
    if not len(log):
        raise UnusableLog("The log has no views.")
    log = with_pools(log)
    hour = ((log.time - log.time[0]) // 3600).astype(np.int64)
    keys = ((hour * len(log.stories) + log.story) * 256 + log.segment) * 1024 + log.position
    _, first, cell = np.unique(keys, return_index=True, return_inverse=True)
    views = np.bincount(cell).astype(np.float64)
    return LogCounts(
        time=np.bincount(cell, log.time) / views,
        story=log.story[first],
        segment=log.segment[first],
        position=log.position[first],
        views=views,
        clicks=np.bincount(cell, log.click).astype(np.float64),
        sections=[story.section for story in log.stories],
        published=np.array([story.published for story in log.stories], np.float64),
        hours=float(log.time[-1] - log.time[0]) / 3600,
        pool=int(np.quantile(log.pool_sizes(), 0.9 if log.inferred_pools else 0.5)),
    )


def fit_world(counts: LogCounts) -> tuple[World, list[str]]:
    """The world, and notes on what the counts could not tell. Raises UnusableLog if too few."""
    if (clicks := counts.clicks.sum()) < MIN_CLICKS:
        raise UnusableLog(
            f"The log has {clicks:.0f} clicks, and at least {MIN_CLICKS} are needed to tell how "
            "its stories differ. Let the slot run longer."
        )
    shown, story = np.unique(counts.story, return_inverse=True)
    if len(shown) < 2 or counts.pool < 2:
        raise UnusableLog("The log shows one story at a time, so there is no choice to tune.")
    notes = []
    hours = max(counts.hours, MIN_HOURS)
    if counts.hours < 24:
        notes.append("The log covers less than a day, so its traffic and turnover are rough.")
    if clicks < 500:
        notes.append(f"The estimates rest on only {clicks:.0f} clicks.")

    first_seen = np.full(len(shown), np.inf)
    np.minimum.at(first_seen, story, counts.time)
    published = counts.published[shown]
    born = np.where(np.isnan(published), first_seen, published)
    age = np.clip((counts.time - born[story]) / 3600, 0, AGES - 1)
    rates = _fit_rates(counts, story, age)

    pool = min(counts.pool, len(shown))
    arrivals = len(shown) - pool
    lifetime = min(pool * hours / arrivals, LONGEST_HOURS) if arrivals else LONGEST_HOURS
    section = np.unique(np.array(counts.sections, object)[shown], return_inverse=True)[1]
    cell_story, segment, cell_clicks, expected = (
        story,
        counts.segment,
        counts.clicks,
        rates.expected,
    )
    if split := counts.by_segment:
        cell_story, segment = shown.searchsorted(split.story), split.segment
        cell_clicks = split.clicks.astype(np.float64)
        per_view = np.bincount(story, expected) / np.bincount(story, counts.views)
        expected = split.views * per_view[cell_story]
    segments, segment = np.unique(segment, return_inverse=True)
    section_taste = _interaction(section[cell_story], segment, cell_clicks, expected)
    any_taste = _interaction(cell_story, segment, cell_clicks, expected)
    section_variance = min(_between(section, rates.effects), rates.spread**2)
    days = min(
        max(SIMULATED_DAYS[0], math.ceil(lifetime / 6) if arrivals else 0), SIMULATED_DAYS[1]
    )
    world = World(
        views_per_day=max(float(np.bincount(counts.position, counts.views).max()) / hours * 24, 1),
        days=days,
        warmup_hours=days * 6,
        pool=pool,
        lifetime_hours=max(lifetime, 0.1),
        half_life_hours=min(math.log(2) / max(rates.decay_rate, 1e-9), LONGEST_HOURS),
        ctr=min(max(rates.ctr, 1e-5), HIGHEST_CTR),
        positions=min(int(counts.position.max()) + 1, MAX_POSITIONS),
        position_decay=rates.position_decay,
        segments=len(segments),
        story_spread=math.sqrt(rates.spread**2 - section_variance),
        section_spread=math.sqrt(section_variance),
        taste=math.sqrt(section_taste),
        story_taste=math.sqrt(max(any_taste - section_taste, 0.0)),
        daily_cycle=_daily_cycle(counts) if counts.hours >= 24 else 0.0,
    )
    return world, notes


@dataclass(frozen=True)
class _FittedRates:
    ctr: float
    spread: float
    decay_rate: float  # per hour
    position_decay: float
    effects: Floats  # [story], log rates
    expected: Floats  # [cell], clicks


def _fit_rates(counts: LogCounts, story: Ints, age: Floats) -> _FittedRates:
    """Poisson clicks with a log-normal rate per story, by Laplace's approximation.

    A policy shows the good stories most, so averages of the log would flatter the world. The
    likelihood is not misled by that.
    """
    from scipy.optimize import minimize

    features = np.array([age / 10, np.log1p(counts.position)])
    clicks, clicked_features = np.bincount(story, counts.clicks), features @ counts.clicks

    def solve(guess: Floats) -> tuple[float, Floats, Floats]:
        centre, variance, slopes = guess[0], math.exp(2 * guess[1]), guess[2:]
        cells = counts.views * np.exp(-(slopes @ features))
        exposure = np.bincount(story, cells) + 1e-12
        effects = np.maximum(np.log((clicks + 0.5) / exposure), centre)
        effects = np.minimum(effects, centre + variance * clicks)  # Newton descends from above
        for _ in range(25):
            mean = exposure * np.exp(effects)
            effects += (clicks - mean - (effects - centre) / variance) / (mean + 1 / variance)
        mean = exposure * np.exp(effects)
        fit = clicks * effects - mean - (effects - centre) ** 2 / (2 * variance)
        likelihood = (fit - np.log1p(mean * variance) / 2).sum() - slopes @ clicked_features
        return -float(likelihood), effects, cells * np.exp(effects)[story]

    start = np.array([math.log(clicks.sum() / max(counts.views.sum(), 1)), -0.7, 0.0, 0.0])
    base = solve(start)[0]
    best = minimize(
        # The slight pull towards zero settles a slope that the log says nothing about.
        lambda guess: solve(guess)[0] - base + 0.1 * float(guess[2:] @ guess[2:]),
        start,
        method="L-BFGS-B",
        bounds=[(-12, 0), (-3, 0.7), (0, 15), (0, 3)],
        options={"eps": 1e-6},
    ).x
    _, effects, expected = solve(best)
    log_ctr, log_spread, by_age, by_position = best.tolist()
    return _FittedRates(
        math.exp(log_ctr), math.exp(log_spread), by_age / 10, by_position, effects, expected
    )


def _between(group: Ints, values: Floats) -> float:
    """The variance of the groups' true means: one-way analysis of variance."""
    sizes = np.bincount(group)
    if not 1 < len(sizes) < len(values):
        return 0.0
    means = np.bincount(group, values) / sizes
    within = ((values - means[group]) ** 2).sum() / (len(values) - len(sizes))
    between = sizes @ (means - values.mean()) ** 2 / (len(sizes) - 1)
    return max(float(between - within) / float(sizes.mean()), 0.0)


def _interaction(group: Ints, segment: Ints, clicks: Floats, expected: Floats) -> float:
    """The variance of log rates between segments within a group, beyond chance."""
    width = int(segment.max()) + 1
    cells, length = group * width + segment, (int(group.max()) + 1) * width
    seen = np.bincount(cells, clicks, length).reshape(-1, width)
    due = np.bincount(cells, expected, length).reshape(-1, width)
    due *= seen.sum(axis=0) / np.maximum(due.sum(axis=0), 1e-9)
    shares = due / np.maximum(due.sum(axis=1, keepdims=True), 1e-9)
    due = shares * seen.sum(axis=1, keepdims=True)
    counted = due >= 2
    excess = ((seen - due) ** 2 / np.maximum(due, 1e-9) - (1 - shares))[counted].sum()
    room = (due * (1 - shares))[counted].sum()
    return math.log1p(max(float(excess / room), 0.0)) if room > 1 else 0.0


def _daily_cycle(counts: LogCounts) -> float:
    """The amplitude of the 24-hour wave in traffic, over whole days."""
    since = counts.time - counts.time.min()
    whole = since < counts.hours // 24 * 86400 - 1
    wave = counts.views[whole] @ np.exp(2j * np.pi * since[whole] / 86400)
    return min(2 * float(abs(wave)) / max(float(counts.views[whole].sum()), 1.0), 1.0)
