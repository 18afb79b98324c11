"""The priors for a slot's next story, fitted to its past ones by empirical Bayes.

Each story contributes the gradient and curvature of its marginal likelihood in every parameter,
which hold however the policy chose to show it. A retired story keeps its last contribution.
"""

import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from experiments.engine.policies.auto.archive_prior import ArchivePrior
from experiments.engine.policies.auto.decay_curves import (
    CURVE_FEATURES,
    HOUR,
    LOG_CURVES,
    LOG_PRIOR,
    age_steps,
    normalised,
)
from experiments.engine.policies.base import Floats, Indices

MEMORY = 500  # stories
MAX_SECTIONS = 200
UNCERTAINTY_WEIGHT = 2.5  # since learning a section's mean serves all its later stories
LEAST_VARIANCE = 4e-4


class Hyperprior(NamedTuple):
    value: float
    weight: float  # a precision that the first day's traffic outweighs


SLOT_MEAN = Hyperprior(math.log(0.04), 1 / 1.5**2)
STORY_VARIANCE = Hyperprior(0.3, 40.0)
SECTION_VARIANCE = Hyperprior(0.09, 4.0)  # as if from this many sections
TASTE_VARIANCE = Hyperprior(0.09, 20.0)
STORY_TASTE_VARIANCE = Hyperprior(0.04, 200.0)
SEGMENT_VARIANCE = 0.05
COEFFICIENT_PRECISION = 1.5


class Posteriors(NamedTuple):
    """Some stories' posteriors, one row each."""

    section: Indices
    archived: np.ndarray  # such a story tells only of tastes
    offset: Floats  # the mean log level, against the prior's
    variance: Floats
    curve_weights: Floats  # [story, curve], summing to 1
    clicks: Floats  # [story, segment]
    expected: Floats  # [story, segment], before the story's own factor for the segment

    def of(self, chosen: np.ndarray) -> "Posteriors":
        return Posteriors._make(part[chosen] for part in self)


class Priors:
    def __init__(self) -> None:
        self.sections: dict[str, int] = {"": 0}  # replaced, never changed: beliefs share it
        self.slot_mean = SLOT_MEAN.value
        self.story_variance = STORY_VARIANCE.value
        self.section_variance = SECTION_VARIANCE.value
        self.taste_variance = TASTE_VARIANCE.value
        self.story_taste_variance = STORY_TASTE_VARIANCE.value
        self.curve_coefficients = np.zeros(CURVE_FEATURES.shape[1])
        # By section; the last row stands for an unseen one.
        self.level = np.full(2, self.slot_mean)
        self.level_uncertainty = np.full(2, self.section_variance + 1 / SLOT_MEAN.weight)
        self.taste = np.zeros((2, 1))  # [section, segment], a log factor
        self.taste_uncertainty = np.zeros((2, 1))
        self.archive = ArchivePrior()
        self.retired = self._empty_stats()
        self._derive()

    def section_row(self, name: str, in_use: Floats) -> int:
        if name in self.sections:
            return self.sections[name]
        sections, row = dict(self.sections), len(self.sections)
        if row < MAX_SECTIONS:
            self._pad(1, 0)
        else:  # the least known of the sections without a current story makes room
            known = self.retired["levels"][0, :-1].copy()
            known[[0, *in_use.astype(int)]] = np.inf
            if np.isinf(known.min()):
                return 0
            row = int(known.argmin())
            del sections[next(old for old, at in sections.items() if at == row)]
            self.retired["levels"][:, row] = self.retired["tastes"][:, row] = 0
        self.sections = sections | {name: row}
        return row

    def add_segments(self, count: int) -> None:
        self._pad(0, count - self.taste.shape[1])
        self.taste_uncertainty[:, -1] = self.taste_variance

    def retire(self, stories: Posteriors) -> None:
        keep = math.exp(-len(stories.section) / MEMORY)
        self.retired = {
            name: self.retired[name] * keep + new for name, new in self._stats(stories).items()
        }

    def refit(self, stories: Posteriors) -> None:
        """One damped step towards the best fit of the retired and the current stories."""
        stats = {name: self.retired[name] + new for name, new in self._stats(stories).items()}
        self.story_variance = _step_variance(
            self.story_variance, stats["story"], STORY_VARIANCE, 0.02
        )
        self._fit_levels(*stats["levels"])
        if self.taste.shape[1] > 1:
            self.story_taste_variance = _step_variance(
                self.story_taste_variance,
                stats["story_taste"],
                STORY_TASTE_VARIANCE,
                LEAST_VARIANCE,
            )
            self._fit_tastes(*stats["tastes"])
        precision = stats["traits"][:-1] + COEFFICIENT_PRECISION * np.eye(
            len(self.curve_coefficients)
        )
        step = np.linalg.solve(precision, stats["traits"][-1]) - self.curve_coefficients
        self.curve_coefficients = self.curve_coefficients + np.clip(step / 2, -0.5, 0.5)
        self._derive()

    def state(self) -> dict[str, Any]:
        learned = {key: np.array(getattr(self, name)).tolist() for name, key in _STORED.items()}
        learned["archive"] = asdict(self.archive)
        return {"sections": dict(self.sections), "past": dict(self.retired), **learned}

    def restore(self, state: Mapping[str, Any]) -> None:
        self.sections = dict(state["sections"])
        self.retired = {name: np.array(stats) for name, stats in state["past"].items()}
        for name, key in _STORED.items():
            value = state[key]
            setattr(self, name, _loaded(value))
        archive = state.get("archive", {})
        self.archive = ArchivePrior(**{name: _loaded(value) for name, value in archive.items()})
        self._derive()

    def _derive(self) -> None:
        self.prior_variance = self.story_variance + np.minimum(
            UNCERTAINTY_WEIGHT * self.level_uncertainty, self.level_uncertainty + 0.5
        )
        self.median = np.exp(self.level)
        self.taste_factor = np.exp(self.taste)
        self.log_curve_prior = LOG_PRIOR + CURVE_FEATURES @ self.curve_coefficients
        self.curve_prior = normalised(self.log_curve_prior)
        early, late = LOG_CURVES[age_steps(np.array([HOUR, 7 * HOUR]))] @ self.curve_prior
        self.decay_rate = max(float(early - late) / 6, 0.005)  # of the usual log rate, in an hour

    def _empty_stats(self) -> dict[str, Floats]:
        """Sufficient statistics. Each holds a precision, then the precision times the estimate."""
        features = len(self.curve_coefficients)
        return {
            "levels": np.zeros((2, len(self.level))),
            "tastes": np.zeros((2, *self.taste.shape)),
            "story": np.zeros(2),
            "story_taste": np.zeros(2),
            "traits": np.zeros((features + 1, features)),
        }

    def _stats(self, stories: Posteriors) -> dict[str, Floats]:
        stats, section = self._empty_stats(), stories.section
        members = np.arange(len(self.level))[:, None] == section
        prior_variance, variance = self.prior_variance[section], stories.variance
        if self.taste.shape[1] > 1:
            own = self.story_taste_variance
            damping = 1 / (1 + own * stories.expected)
            weight = stories.expected * damping
            pooled = 1 / (1 / prior_variance + weight.sum(axis=1))
            variance = variance + pooled - 1 / (1 / prior_variance + stories.expected.sum(axis=1))
            slope = (stories.clicks - stories.expected) * damping
            curvature = weight * (1 - weight * pooled[:, None])
            stats["tastes"][:] = (
                members @ curvature,
                members @ (curvature * self.taste[section] + slope),
            )
            excess = slope**2 - curvature * (1 + own * stories.clicks) * damping
            stats["story_taste"][:] = _variance_stats(
                curvature, excess, own + self.taste_uncertainty[section]
            )
        young = ~stories.archived
        stories, section, members = stories.of(young), section[young], members[:, young]
        prior_variance, variance = prior_variance[young], variance[young]
        raw = (prior_variance - variance) / prior_variance**2
        # The stories were fitted with the section's uncertainty in their prior: take it out again.
        undo = 1 / (1 - np.maximum(raw, 1e-3) * (prior_variance - self.story_variance))
        curvature, slope = np.maximum(raw, 1e-3) * undo, stories.offset / prior_variance * undo
        stats["levels"][:] = (
            members @ curvature,
            members @ (curvature * self.level[section] + slope),
        )
        stats["story"][:] = _variance_stats(
            curvature, slope**2 - raw * undo, self.story_variance + self.level_uncertainty[section]
        )
        slopes = (stories.curve_weights - self.curve_prior) @ CURVE_FEATURES
        stats["traits"][:-1] = slopes.T @ slopes
        stats["traits"][-1] = (1 + slopes @ self.curve_coefficients) @ slopes
        return stats

    def _fit_levels(self, precision: Floats, weighted: Floats) -> None:
        between = self.section_variance
        damping = 1 / (1 + precision * between)
        slot_precision = SLOT_MEAN.weight + precision @ damping
        slot_mean = (SLOT_MEAN.value * SLOT_MEAN.weight + weighted @ damping) / slot_precision
        self.slot_mean += float(np.clip(slot_mean - self.slot_mean, -1, 1))
        level = (self.slot_mean + between * weighted) * damping
        self.level = np.clip(self.level + np.clip(level - self.level, -1, 1), -12, 0)
        self.level_uncertainty = between * damping + damping**2 / slot_precision
        squares = (
            (level - self.slot_mean) ** 2 + between * damping + (1 - damping) ** 2 / slot_precision
        )
        known, (prior, count) = precision > 0, SECTION_VARIANCE
        self.section_variance = float((squares @ known + prior * count) / (known.sum() + count))

    def _fit_tastes(self, precision: Floats, weighted: Floats) -> None:
        """A segment has an effect common to all sections, and one for each."""
        between = self.taste_variance
        damping = 1 / (1 + precision * between)
        curvature = precision * damping
        overall_variance = 1 / (1 / SEGMENT_VARIANCE + curvature.sum(axis=0))
        overall = (weighted * damping).sum(axis=0) * overall_variance
        slope = (weighted - precision * overall) * damping
        self.taste = self.taste + np.clip(overall + between * slope - self.taste, -0.5, 0.5)
        self.taste_uncertainty = between * damping + damping**2 * overall_variance
        stats = _variance_stats(curvature, slope**2 - curvature, between + overall_variance)
        self.taste_variance = _step_variance(between, stats, TASTE_VARIANCE, LEAST_VARIANCE)

    def _pad(self, sections: int, segments: int) -> None:
        down, both = (0, sections), ((0, sections), (0, segments))
        self.level, self.level_uncertainty = (
            np.pad(self.level, down, "edge"),
            np.pad(self.level_uncertainty, down, "edge"),
        )
        self.taste = np.pad(np.pad(self.taste, (down, (0, 0)), "edge"), ((0, 0), (0, segments)))
        self.taste_uncertainty = np.pad(self.taste_uncertainty, both, "edge")
        self.retired["levels"] = np.pad(self.retired["levels"], ((0, 0), down))
        self.retired["tastes"] = np.pad(self.retired["tastes"], ((0, 0), *both))
        self._derive()


_VARIANCES = ("story_variance", "section_variance", "taste_variance", "story_taste_variance")
# Each learned attribute, and its key in a checkpoint.
_STORED = {name: name for name in ("level", "taste", *_VARIANCES)} | {
    "slot_mean": "site",
    "curve_coefficients": "traits",
    "level_uncertainty": "doubt",
    "taste_uncertainty": "taste_doubt",
}


def _loaded(value: Any) -> Any:
    return np.array(value) if isinstance(value, list) else value


def _variance_stats(curvature: Floats, excess: Floats, current: Floats) -> Floats:
    """Fisher scoring for a variance, from how far squared slopes exceed their expectation."""
    return np.array([(curvature**2).sum(), (curvature**2 * current + excess).sum()])


def _step_variance(value: float, stats: Floats, prior: Hyperprior, least: float) -> float:
    precision, weighted = stats
    target = (weighted + prior.value * prior.weight) / (precision + prior.weight)
    return float(min(max((value + target) / 2, least), 2 * value + 0.02, 4.0))
