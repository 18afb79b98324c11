"""The prior for a story that was already old when the slot met it, fitted by empirical Bayes.

Such a story has done its fading. Its rate is gamma-distributed around a mean that depends on its
age and section, and says nothing of the slot's new stories.
"""

from dataclasses import dataclass, field

import numpy as np

from experiments.engine.policies.auto.decay_curves import HOUR
from experiments.engine.policies.base import Floats, Indices

OLD = 48 * HOUR
AGE_EDGES = OLD * 3.0 ** np.arange(6)  # the last class begins at sixteen months
LEVEL_VARIANCE, AGE_STEP_VARIANCE, SECTION_VARIANCE = 1.0, 0.05, 0.09
STORY_VARIANCE, STORY_VARIANCE_WEIGHT = 0.5, 20.0
_CLASSES = np.arange(len(AGE_EDGES) + 1)
_AGE_PRECISION = np.linalg.inv(
    LEVEL_VARIANCE + AGE_STEP_VARIANCE * np.minimum.outer(_CLASSES, _CLASSES)
)


@dataclass(frozen=True, slots=True)
class ArchivePrior:
    usual: float = 0.01  # what is expected without evidence: the rate of a day-old story
    by_age: Floats = field(default_factory=lambda: np.zeros(len(_CLASSES)))  # log factors
    by_section: Floats = field(default_factory=lambda: np.zeros(1))  # the last is an unseen one
    story_variance: float = STORY_VARIANCE  # over the mean squared
    uncertainty: float = LEVEL_VARIANCE  # of the common level

    @property
    def variance(self) -> float:
        """Of the log rate."""
        return float(np.log1p(self.story_variance)) + min(self.uncertainty, 0.5)

    def means(self, ages: Floats, sections: Indices) -> Floats:
        logs = self.by_age[AGE_EDGES.searchsorted(ages)]
        logs += self.by_section[np.minimum(sections, len(self.by_section) - 1)]
        return np.minimum(self.usual * np.exp(logs), 1.0)

    def refitted(
        self, usual: float, ages: Floats, sections: Indices, clicks: Floats, exposure: Floats
    ) -> "ArchivePrior":
        """Newton steps on the marginal likelihood, which holds however the stories were chosen."""
        if not len(ages):
            return ArchivePrior(usual)
        classes, count = AGE_EDGES.searchsorted(ages), len(_CLASSES)
        by_age, variance = self.by_age + np.log(self.usual / usual), self.story_variance
        by_section = np.zeros(sections.max() + 2)
        known = min(len(by_section), len(self.by_section)) - 1
        by_section[:known] = self.by_section[:known]
        precision = np.eye(count + len(by_section)) / SECTION_VARIANCE
        precision[:count, :count] = _AGE_PRECISION

        def by_cell(values: Floats) -> Floats:
            cells = sections * count + classes
            sums = np.bincount(cells, values, count * len(by_section))
            return np.asarray(sums, float).reshape(-1, count)

        for _ in range(3):
            expected = exposure * usual * np.exp(by_age[classes] + by_section[sections])
            damping = 1 / (1 + variance * expected)
            slope, curvature = (clicks - expected) * damping, expected * damping
            slopes, cells = by_cell(slope), by_cell(curvature)
            hessian = precision + np.block(
                [[np.diag(cells.sum(axis=0)), cells.T], [cells, np.diag(cells.sum(axis=1))]]
            )
            logs = np.append(by_age, by_section)
            gradient = np.append(slopes.sum(axis=0), slopes.sum(axis=1)) - precision @ logs
            step = np.linalg.solve(hessian, gradient)
            by_age, by_section = np.split(logs + step / max(np.abs(step).max(), 1), [count])
            # Each story's posterior second moment, less the prior's and what the mean explains.
            excess = slope**2 + (slope - curvature) * damping - variance * curvature**2 - 2 * slope
            change = excess.sum() + STORY_VARIANCE_WEIGHT * (STORY_VARIANCE - variance)
            change /= curvature @ curvature + STORY_VARIANCE_WEIGHT
            variance = float(np.clip(variance + np.clip(change / 2, -0.1, 0.1), 0.05, 3.0))
        uncertainty = 1 / (1 / LEVEL_VARIANCE + float(curvature.sum()))
        return ArchivePrior(usual, by_age, by_section, variance, uncertainty)
