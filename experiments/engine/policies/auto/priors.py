"""What a slot's past stories say about its next one: empirical Bayes.

Each story reports the slope and the curvature of its marginal likelihood in every parameter, which
are right however the policy chose to show it. A story that has left play keeps its last report.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from experiments.engine.policies.auto.decay_curves import (
    FIRST_GUESS,
    HOUR,
    LOG_CURVES,
    TRAITS,
    age_steps,
    normalised,
)
from experiments.engine.policies.auto.story_counts import Rows
from experiments.engine.policies.base import Floats

MEMORY = 500  # stories
MAX_SECTIONS = 200
CAUTION = 2.5  # doubt about a section counts extra, as what settles it serves all later stories
LEAST_VARIANCE = 4e-4
# First guesses: a value, and a precision that the first day's traffic outweighs.
SITE = math.log(0.04), 1 / 1.5**2
STORY_VARIANCE = 0.3, 40.0
SECTION_VARIANCE = 0.09, 4.0  # as if from this many sections
TASTE_VARIANCE = 0.09, 20.0
STORY_TASTE_VARIANCE = 0.04, 200.0
SEGMENT_VARIANCE = 0.05
TRAIT_PRECISION = 1.5


class Report(NamedTuple):
    """Some stories' posteriors, one row each."""

    section: Rows
    offset: Floats  # the mean log level, against the prior's
    variance: Floats
    lives: Floats  # [story, life], summing to 1
    clicks: Floats  # [story, segment]
    expected: Floats  # [story, segment], before the story's own factor for the segment

    def of(self, chosen: np.ndarray) -> "Report":
        return Report._make(part[chosen] for part in self)


class Priors:
    def __init__(self) -> None:
        self.sections: dict[str, int] = {"": 0}  # replaced, never changed: beliefs share it
        self.site = SITE[0]
        self.story_variance = STORY_VARIANCE[0]
        self.section_variance = SECTION_VARIANCE[0]
        self.taste_variance = TASTE_VARIANCE[0]
        self.story_taste_variance = STORY_TASTE_VARIANCE[0]
        self.traits = np.zeros(TRAITS.shape[1])
        # By section; the last row stands for one that is unheard of.
        self.level = np.full(2, self.site)
        self.doubt = np.full(2, self.section_variance + 1 / SITE[1])
        self.taste = np.zeros((2, 1))  # [section, segment], a log factor
        self.taste_doubt = np.zeros((2, 1))
        self.past = self._no_sums()
        self._derive()

    def section_row(self, name: str, in_use: Floats) -> int:
        if name in self.sections:
            return self.sections[name]
        sections, row = dict(self.sections), len(self.sections)
        if row < MAX_SECTIONS:
            self._pad(1, 0)
        else:  # the least known of the sections that are out of play makes room
            known = self.past["levels"][0, :-1].copy()
            known[[0, *in_use.astype(int)]] = np.inf
            if np.isinf(known.min()):
                return 0
            row = int(known.argmin())
            del sections[next(old for old, at in sections.items() if at == row)]
            self.past["levels"][:, row] = self.past["tastes"][:, row] = 0
        self.sections = sections | {name: row}
        return row

    def add_segments(self, count: int) -> None:
        self._pad(0, count - self.taste.shape[1])
        self.taste_doubt[:, -1] = self.taste_variance

    def retire(self, report: Report) -> None:
        keep = math.exp(-len(report.section) / MEMORY)
        self.past = {name: self.past[name] * keep + new for name, new in self._sums(report).items()}

    def refit(self, report: Report) -> None:
        """One damped step towards the best fit of the past and of the stories in play."""
        sums = {name: self.past[name] + new for name, new in self._sums(report).items()}
        self.story_variance = _towards(self.story_variance, sums["story"], STORY_VARIANCE, 0.02)
        self._fit_levels(*sums["levels"])
        if self.taste.shape[1] > 1:
            self.story_taste_variance = _towards(
                self.story_taste_variance, sums["story_taste"], STORY_TASTE_VARIANCE, LEAST_VARIANCE
            )
            self._fit_tastes(*sums["tastes"])
        precision = sums["traits"][:-1] + TRAIT_PRECISION * np.eye(len(self.traits))
        step = np.linalg.solve(precision, sums["traits"][-1]) - self.traits
        self.traits = self.traits + np.clip(step / 2, -0.5, 0.5)
        self._derive()

    def state(self) -> dict[str, Any]:
        learned = {name: np.array(getattr(self, name)).tolist() for name in _LEARNED}
        return {"sections": dict(self.sections), "past": dict(self.past), **learned}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.sections = dict(state["sections"])
        self.past = {name: np.array(sums) for name, sums in state["past"].items()}
        for name in _LEARNED:
            value = state[name]
            setattr(self, name, np.array(value) if isinstance(value, list) else value)
        self._derive()

    def _derive(self) -> None:
        self.spread = self.story_variance + np.minimum(CAUTION * self.doubt, self.doubt + 0.5)
        self.median = np.exp(self.level)
        self.taste_factor = np.exp(self.taste)
        self.log_lives = FIRST_GUESS + TRAITS @ self.traits
        self.lives = normalised(self.log_lives)
        early, late = LOG_CURVES[age_steps(np.array([HOUR, 7 * HOUR]))] @ self.lives
        self.fading = max(float(early - late) / 6, 0.005)  # of the usual log rate, in an hour

    def _no_sums(self) -> dict[str, Floats]:
        """Each holds a precision, then the precision times the estimate."""
        traits = len(self.traits)
        return {
            "levels": np.zeros((2, len(self.level))),
            "tastes": np.zeros((2, *self.taste.shape)),
            "story": np.zeros(2),
            "story_taste": np.zeros(2),
            "traits": np.zeros((traits + 1, traits)),
        }

    def _sums(self, report: Report) -> dict[str, Floats]:
        sums, section = self._no_sums(), report.section
        members = np.arange(len(self.level))[:, None] == section
        spread, variance = self.spread[section], report.variance
        if self.taste.shape[1] > 1:
            own = self.story_taste_variance
            damping = 1 / (1 + own * report.expected)
            weight = report.expected * damping
            pooled = 1 / (1 / spread + weight.sum(axis=1))
            variance = variance + pooled - 1 / (1 / spread + report.expected.sum(axis=1))
            slope = (report.clicks - report.expected) * damping
            curvature = weight * (1 - weight * pooled[:, None])
            sums["tastes"][:] = (
                members @ curvature,
                members @ (curvature * self.taste[section] + slope),
            )
            excess = slope**2 - curvature * (1 + own * report.clicks) * damping
            sums["story_taste"][:] = _variance_sums(
                curvature, excess, own + self.taste_doubt[section]
            )
        raw = (spread - variance) / spread**2
        # The stories were fitted with the section's doubt in their prior: take it out again.
        undo = 1 / (1 - np.maximum(raw, 1e-3) * (spread - self.story_variance))
        curvature, slope = np.maximum(raw, 1e-3) * undo, report.offset / spread * undo
        sums["levels"][:] = members @ curvature, members @ (curvature * self.level[section] + slope)
        sums["story"][:] = _variance_sums(
            curvature, slope**2 - raw * undo, self.story_variance + self.doubt[section]
        )
        slopes = (report.lives - self.lives) @ TRAITS
        sums["traits"][:-1] = slopes.T @ slopes
        sums["traits"][-1] = (1 + slopes @ self.traits) @ slopes
        return sums

    def _fit_levels(self, precision: Floats, weighted: Floats) -> None:
        between = self.section_variance
        damping = 1 / (1 + precision * between)
        site_precision = SITE[1] + precision @ damping
        site = (SITE[0] * SITE[1] + weighted @ damping) / site_precision
        self.site += float(np.clip(site - self.site, -1, 1))
        level = (self.site + between * weighted) * damping
        self.level = np.clip(self.level + np.clip(level - self.level, -1, 1), -12, 0)
        self.doubt = between * damping + damping**2 / site_precision
        squares = (level - self.site) ** 2 + between * damping + (1 - damping) ** 2 / site_precision
        known, (guess, count) = precision > 0, SECTION_VARIANCE
        self.section_variance = float((squares @ known + guess * count) / (known.sum() + count))

    def _fit_tastes(self, precision: Floats, weighted: Floats) -> None:
        """A segment has a liking for all sections, and one for each."""
        between = self.taste_variance
        damping = 1 / (1 + precision * between)
        curvature = precision * damping
        overall_doubt = 1 / (1 / SEGMENT_VARIANCE + curvature.sum(axis=0))
        overall = (weighted * damping).sum(axis=0) * overall_doubt
        slope = (weighted - precision * overall) * damping
        self.taste = self.taste + np.clip(overall + between * slope - self.taste, -0.5, 0.5)
        self.taste_doubt = between * damping + damping**2 * overall_doubt
        sums = _variance_sums(curvature, slope**2 - curvature, between + overall_doubt)
        self.taste_variance = _towards(between, sums, TASTE_VARIANCE, LEAST_VARIANCE)

    def _pad(self, sections: int, segments: int) -> None:
        down, both = (0, sections), ((0, sections), (0, segments))
        self.level, self.doubt = np.pad(self.level, down, "edge"), np.pad(self.doubt, down, "edge")
        self.taste = np.pad(np.pad(self.taste, (down, (0, 0)), "edge"), ((0, 0), (0, segments)))
        self.taste_doubt = np.pad(self.taste_doubt, both, "edge")
        self.past["levels"] = np.pad(self.past["levels"], ((0, 0), down))
        self.past["tastes"] = np.pad(self.past["tastes"], ((0, 0), *both))
        self._derive()


_LEARNED = (
    "site",
    "story_variance",
    "section_variance",
    "taste_variance",
    "story_taste_variance",
    "traits",
    "level",
    "doubt",
    "taste",
    "taste_doubt",
)


def _variance_sums(curvature: Floats, excess: Floats, current: Floats) -> Floats:
    """Fisher scoring for a variance, from how far squared slopes exceed their expectation."""
    return np.array([(curvature**2).sum(), (curvature**2 * current + excess).sum()])


def _towards(value: float, sums: Floats, guess: tuple[float, float], least: float) -> float:
    target = (sums[1] + guess[0] * guess[1]) / (sums[0] + guess[1])
    return float(min(max((value + target) / 2, least), 2 * value + 0.02, 4.0))
