"""The daily rise and fall of all stories' rates together, which is no news of any one of them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from experiments.engine.policies.auto import decay_curves
from experiments.engine.policies.auto.decay_curves import CURVES, HOUR, LOG_CURVES, age_steps
from experiments.engine.policies.auto.estimates import curve_weights, level_prior
from experiments.engine.policies.auto.priors import Priors
from experiments.engine.policies.auto.story_counts import StoryCounts
from experiments.engine.policies.base import Floats, Indices

WINDOW, LEARN_EVERY = 24, 6  # hours
KEEP = np.exp(-LEARN_EVERY / (30 * 24))
MOST_STORIES = 100
CELL_CLICKS = 300.0  # a story's hour counts for no more, since it also drifts on its own
_FREQUENCIES, _PHASES = np.array([1, 1, 2, 2]) * np.pi / 12, np.array([0, 1, 0, 1]) * np.pi / 2
_PRIOR_PRECISION = np.diag(np.array([0.12, 0.12, 0.04, 0.04]) ** -2)
_WAVES = np.cos((np.arange(1440)[:, None] + 0.5) / 60 * _FREQUENCIES - _PHASES)  # by minute


def _minutes(times: Floats) -> Indices:
    return (times // 60 % 1440).astype(np.intp)


class RateCycle:
    """A log factor of two harmonics. The table's rates are those at a factor of 1."""

    def __init__(self) -> None:
        self._precision, self._weighted = np.zeros((4, 4)), np.zeros(4)
        self._hour: int | None = None
        self._solve()

    def factors(self, times: Floats) -> Floats:
        return self._factors[_minutes(times)]

    def add(
        self, table: StoryCounts, rows: Indices, times: Floats, exposure: Floats, clicks: Floats
    ) -> None:
        """`exposure` includes the factor."""
        hours, seconds = np.divmod(times, HOUR)
        age = (self._hour or 0) - hours
        inside, cells = (age >= 0) & (age < WINDOW), (rows, (hours % WINDOW).astype(np.intp))
        exposure = exposure / self.factors(times) * inside
        np.add.at(table.hourly_exposure, cells, exposure)
        np.add.at(table.hourly_seconds, cells, exposure * seconds)
        np.add.at(table.hourly_clicks, cells, clicks * inside)

    def advance(self, table: StoryCounts, priors: Priors, now: float) -> None:
        before, self._hour = self._hour, int(now // HOUR)
        if before is None or before == self._hour:
            return
        if before // LEARN_EVERY != self._hour // LEARN_EVERY:
            known = KEEP * self._precision, KEEP * self._weighted
            for _ in range(3):  # the curves take up much of a cycle that is still unknown
                precision, weighted = self._evidence(table, priors, before)
                self._precision, self._weighted = known[0] + precision, known[1] + weighted
                self._solve()
        reused = (self._hour - np.arange(min(self._hour - before, WINDOW))) % WINDOW
        table.clear_hours(np.s_[:, reused])

    def _evidence(
        self, table: StoryCounts, priors: Priors, last_hour: int
    ) -> tuple[Floats, Floats]:
        """The last day's precision, and that times its estimate, with levels and curves open."""
        rows = (table.hourly_exposure > 0).sum(axis=1) > 1
        rows = rows.nonzero()[0][np.argsort(-table.hourly_clicks[rows].sum(axis=1))[:MOST_STORIES]]
        if not rows.size:
            return np.zeros((4, 4)), np.zeros(4)
        exposure = table.hourly_exposure[rows].clip(min=0)
        clicks = table.hourly_clicks[rows].clip(0, 2 * exposure)
        times = (last_hour - (last_hour - np.arange(WINDOW)) % WINDOW) * HOUR
        times = times + np.clip(table.hourly_seconds[rows] / (exposure + 1e-9), 0, HOUR)
        waves, steps = _WAVES[_minutes(times)], age_steps(times - table.origin[rows, None])
        median, variance = level_prior(table, priors, rows)
        weight = 1 / (1 + clicks / CELL_CLICKS)
        clicks, exposure = clicks * weight, exposure * weight * self.factors(times)
        expected = (exposure * median[:, None])[..., None] * CURVES[steps]  # [story, hour, curve]
        total, timing = clicks.sum(axis=1)[:, None], (clicks[:, None] @ LOG_CURVES[steps])[:, 0]
        fit = decay_curves.fit(total, expected.sum(axis=1), timing, variance[:, None])
        weights = curve_weights(table, priors, rows, fit)
        fitted = expected * np.exp(fit.offset + fit.variance / 2)[:, None]

        moments = fitted.swapaxes(1, 2) @ waves  # [story, curve, wave]
        mean = (weights[:, None] @ moments)[:, 0]
        slope = np.einsum("sh,shw->w", clicks, waves) - mean.sum(axis=0)
        # What is left once the stories' unknown levels and curves have taken their parts.
        apart = moments - mean[:, None]
        curvature = _outer_sum((fitted @ weights[..., None])[..., 0], waves)
        curvature -= _outer_sum(weights * fit.variance, moments) + _outer_sum(weights, apart)
        values, axes = np.linalg.eigh(curvature)
        curvature = (axes * np.abs(values)) @ axes.T
        share = LEARN_EVERY / WINDOW  # every hour is in several windows
        return share * curvature, share * (curvature @ self.amplitudes + slope)

    def _solve(self) -> None:
        best = np.linalg.solve(self._precision + _PRIOR_PRECISION, self._weighted)
        self.amplitudes: Floats = best.clip(-0.7, 0.7)
        self._factors: Floats = np.exp(_WAVES @ self.amplitudes)

    def state(self) -> dict[str, Any]:
        return {"precision": self._precision.copy(), "weighted": self._weighted.copy()}

    def restore(self, state: Mapping[str, Any]) -> None:
        self._precision, self._weighted = np.array(state["precision"]), np.array(state["weighted"])
        self._solve()


def _outer_sum(weights: Floats, vectors: Floats) -> Floats:
    vectors = vectors.reshape(weights.size, -1)
    return (vectors.T * weights.ravel()) @ vectors
