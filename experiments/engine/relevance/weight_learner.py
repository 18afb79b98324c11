"""One bucket's weights: a Poisson regression of its clicks on the features.

The offset is what the policy expected at the pick, so a feature counts only for what the policy
did not know. Each view's likelihood is expanded around the weights that served it, which makes the
sums additive. Each group of positions has a free intercept: it takes up the position's effect, and
the share of clicks that are yet to come.
"""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from experiments.engine.policies.base import Floats
from experiments.engine.relevance.features import FEATURES, SHARED, Feature, Gain, Weights
from experiments.engine.relevance.story_prior import Appeal, StoryPrior
from experiments.engine.relevance.traces import CLICKS, FACTOR, ONE, SHAPE, TERMS, TOTALS, unpacked
from experiments.engine.relevance.vectors import VectorIndex

VERSION = 3  # of the state; any other is dropped
MEMORY_CLICKS = 20_000.0
FIRST_MEMORY = 1000.0  # the first views were served with weights far from the right ones
# The prior: a feature is as likely useless as useful. A useful one is expected to help, or a story
# that only it would bring up would never be shown, and the weight never learned.
SPREAD = 0.5
EXPECTED = np.full(FEATURES, 0.5)
EXPECTED[[Feature.PRIOR, Feature.READ_BEFORE]] = 0.0
MAX_WEIGHT = 1.3
# The policy's error on one story recurs in many views, so a story's own features need more proof.
DISPERSION = [3.0] * SHARED + [1.0] * (FEATURES - SHARED)
# More visits or a closer taste never count against a story.
LOWEST = np.zeros(FEATURES)
LOWEST[[Feature.LIKE_PAGE, Feature.SECTION, Feature.READ_BEFORE]] = -MAX_WEIGHT
REFIT_SECONDS, PRIOR_SECONDS = 2.0, 300.0
LEAST_INFORMATION = 50.0
LEAST_CLICKS = 300  # for a gain
MODEL_ERROR = 0.2  # of a gain


class WeightLearner:
    def __init__(self) -> None:
        self._sums = np.zeros(SHAPE)
        self._clicks = 0.0
        self._prior, self._appeal = StoryPrior(), Appeal()
        self._weights = Weights()
        self._changed = self._prior_changed = False
        self._fitted_at = self._prior_at = -math.inf
        self._edition: int | None = None

    def observe(self, sums: bytes | Floats, now: float) -> None:
        added = unpacked(sums) if isinstance(sums, bytes) else sums
        clicks = max(added[:, CLICKS, ONE].sum(), 0.0)
        memory = min(FIRST_MEMORY + self._clicks / 2, MEMORY_CLICKS)
        self._sums = self._sums * math.exp(-clicks / memory) + added
        self._clicks += clicks
        self._changed = True

    def observe_articles(self, rows: Iterable[tuple[str, int, float, float]], now: float) -> None:
        self._prior.observe(rows)
        self._prior_changed = True

    def weights(self, now: float, index: VectorIndex) -> Weights:
        wait = PRIOR_SECONDS * (1 if self._clicks < MEMORY_CLICKS / 2 else 12)  # it settles
        due = self._prior_changed and abs(now - self._prior_at) >= wait
        if renewed := due or index.edition != self._edition:
            self._appeal, self._edition = self._prior.fit(index), index.edition
            self._prior_at, self._prior_changed = now, False
        if renewed or (self._changed and abs(now - self._fitted_at) >= REFIT_SECONDS):
            self._fitted_at, self._changed = now, False
            information, score = self._likelihood()
            weights = _shrunk(information, score, self._weights.features)
            gain = self._gain(information, score, weights)
            untested = frozenset(f for f in Feature if information[f, f] < LEAST_INFORMATION)
            self._weights = Weights(weights, self._appeal, gain, untested)
        return self._weights

    def gain(self) -> Gain | None:
        information, score = self._likelihood()
        return self._gain(information, score, _shrunk(information, score, self._weights.features))

    def state(self) -> dict[str, Any]:
        return {
            "version": VERSION,
            "sums": self._sums.copy(),
            "clicks": self._clicks,
            "weights": self._weights.features,
            "prior": self._prior.state(),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        if state.get("version") == VERSION:
            self._sums, self._clicks = np.array(state["sums"]).reshape(SHAPE), state["clicks"]
            self._weights, self._edition = Weights(np.array(state["weights"])), None
            self._prior.restore(state["prior"])

    def _likelihood(self) -> tuple[Floats, Floats]:
        """The log likelihood of weights w is w·score − w·information·w / 2."""
        information, score = np.zeros((FEATURES, FEATURES)), np.zeros(FEATURES)
        for sums in self._sums:
            if (clicks := sums[CLICKS, ONE]) >= 1 and sums[ONE, ONE] > 1e-9:
                moments = sums[:TERMS] / sums[ONE, ONE]
                spread = clicks * (moments - np.outer(moments[ONE], moments[ONE]))
                information += spread[:FEATURES, :FEATURES]
                score += (sums[CLICKS] - clicks * moments[ONE] + spread[FACTOR])[:FEATURES]
        return information, score

    def _gain(self, information: Floats, score: Floats, weights: Floats) -> Gain | None:
        """What the weights expected of the lists, corrected by how far the clicks bore them out."""
        clicks, expected = self._sums[:, CLICKS, ONE], self._sums[:, ONE, ONE]
        seen = (clicks >= 1) & (expected > 1e-9)
        if clicks.sum() < LEAST_CLICKS or not seen.any():
            return None
        for_all = clicks[seen] @ (self._sums[seen, TOTALS, 0] / expected[seen])
        claimed = max(math.log(clicks[seen].sum() / max(for_all, 1e-9)), 0.0)
        personal = np.append(np.zeros(SHARED), weights[SHARED:])
        evidence = max(float(personal @ information @ personal), 0.0) + 1
        slope = 1 + float(personal @ (score - information @ weights)) / evidence
        # A list gives up about as much in popularity as it wins on balance, hence the 2.
        middle = claimed * (2 * slope - 1) * (1 - 1 / evidence)
        reach = 1.96 * claimed * math.hypot(2 / math.sqrt(evidence), MODEL_ERROR)
        return Gain(*(math.expm1(min(middle + side * reach, 10)) for side in (0, -1, 1)))


def _shrunk(information: Floats, score: Floats, start: Floats) -> Floats:
    """Posterior means under a spike-and-slab prior, one weight at a time."""
    weights = start.copy()
    own = np.maximum(information.diagonal(), 0.0)
    for _ in range(20):
        before = weights.copy()
        for j in range(FEATURES):
            pull = score[j] - information[j] @ weights + own[j] * weights[j]
            weights[j] = min(max(_mean(j, pull, own[j]), LOWEST[j]), MAX_WEIGHT)
        if np.abs(weights - before).max() < 1e-3:
            break
    return weights


def _mean(feature: int, score: float, information: float) -> float:
    precision, expected = information + SPREAD**-2, EXPECTED[feature]
    useful = (score + expected * SPREAD**-2) / precision
    evidence = (useful**2 * precision - (expected / SPREAD) ** 2) / DISPERSION[feature]
    odds_against = SPREAD * math.sqrt(precision) * math.exp(-evidence / 2)
    return float(useful / (1 + odds_against))
