"""Lift per page view, with variance by the unit randomised, from the sufficient statistics."""

from collections.abc import Collection, Mapping, Sequence
from operator import add
from typing import Final, Literal, NamedTuple

import numpy as np

from experiments.engine.policies.base import Floats
from experiments.engine.stats.confidence_sequence import (
    ALPHA,
    Lift,
    LiftSums,
    divide,
    lift_bounds,
    stratum_weights,
)
from experiments.engine.stats.sufficient_stats import PRODUCTS, UnitSums

Metric = Literal["reward", "clicks"]
REWARD: Final = "reward"
PAGE_CLICKS: Final = "clicks"
MIN_UNITS = 20  # effective units in each bucket; fewer cannot show their own variance

PhaseBucket = tuple[int, int]


class ArmTotals(NamedTuple):
    """`UnitTotals` as arrays: by phase, or by day and phase."""

    views: Floats
    reward: Floats
    clicks: Floats
    units: Floats

    @classmethod
    def of(cls, rows: Floats) -> "ArmTotals":
        """From an array whose last axis holds the totals of `StoredSums`."""
        return cls(*(rows[..., column] for column in range(TOTALS_WIDTH)))

    def over_phases(self) -> "ArmTotals":
        return ArmTotals.of(np.stack(self, -1).sum(-2))

    def up_to_each_day(self) -> "ArmTotals":
        return ArmTotals(*(daily.cumsum(0) for daily in self))


TOTALS_WIDTH, _ROW_WIDTH = len(ArmTotals._fields), 2 + len(PRODUCTS)


class StoredSums(NamedTuple):
    """`UnitSums` as arrays, to add up and store."""

    totals: Floats
    products: Floats  # rows of the other phase, the other bucket and the `CrossProducts`

    @classmethod
    def of(cls, sums: UnitSums) -> "StoredSums":
        rows = [[*other, *products] for other, products in sums.products.items()]
        return cls(np.array(sums.totals), np.array(rows, dtype=float).reshape(-1, _ROW_WIDTH))

    @classmethod
    def parse(cls, data: bytes) -> "StoredSums":
        numbers = np.frombuffer(data, "<f8")
        return cls(numbers[:TOTALS_WIDTH], numbers[TOTALS_WIDTH:].reshape(-1, _ROW_WIDTH))

    def dump(self) -> bytes:
        return np.concatenate([self.totals, self.products.ravel()]).astype("<f8").tobytes()

    def plus(self, other: "StoredSums") -> "StoredSums":
        rows: dict[PhaseBucket, list[float]] = {}
        for phase, bucket, *products in self.products.tolist() + other.products.tolist():
            if earlier := rows.get((phase, bucket)):
                products = list(map(add, earlier, products))
            rows[phase, bucket] = products
        return StoredSums.of(UnitSums((self.totals + other.totals).tolist(), rows))


class Arm(NamedTuple):
    """The buckets that count as one side of a comparison, and their totals by phase."""

    buckets: Collection[int]
    totals: ArmTotals


class ArmVariance(NamedTuple):
    variance: float
    effective_units: float


class Contrast(NamedTuple):
    """One arm against another."""

    sums: LiftSums
    enough_units: bool  # in both, for an interval


class Moments:
    """The blocks of one cut, over the given phases."""

    def __init__(self, blocks: Mapping[PhaseBucket, StoredSums], phases: Sequence[int]) -> None:
        self._phases = np.array(sorted(phases))
        wanted = set(phases)
        kept = {key: block for key, block in blocks.items() if key[0] in wanted}
        self._phase, self._bucket = keys = np.array(list(kept), dtype=int).reshape(-1, 2).T
        self._totals = np.array([b.totals for b in kept.values()]).reshape(-1, TOTALS_WIDTH)
        rows = np.concatenate([np.zeros((0, _ROW_WIDTH)), *(b.products for b in kept.values())])
        phase, bucket = np.repeat(keys, [len(block.products) for block in kept.values()], axis=1)
        other_phase, other_bucket, *products = rows.T
        # One entry for each pair of (phase, bucket)s that has products.
        self._pair_phases = phase, other_phase.astype(int)
        self._pair_buckets = bucket, other_bucket.astype(int)
        self._analysed = np.isin(other_phase.astype(int), self._phases)
        self._products = dict(zip(PRODUCTS, products, strict=True))

    def arm(self, buckets: Collection[int]) -> Arm:
        totals = np.zeros((len(self._phases), TOTALS_WIDTH))
        own = np.isin(self._bucket, list(buckets))
        np.add.at(totals, self._phases.searchsorted(self._phase[own]), self._totals[own])
        return Arm(buckets, ArmTotals.of(totals))

    def variance(self, arm: Arm, metric: Metric, weights: Floats) -> ArmVariance:
        """Of the arm's rates summed with `weights` by phase, by the delta method."""
        per_view = divide(weights, arm.totals.views)
        rates = divide(getattr(arm.totals, metric), arm.totals.views)
        (bucket, other), buckets = self._pair_buckets, list(arm.buckets)
        own = np.flatnonzero(self._analysed & np.isin(bucket, buckets) & np.isin(other, buckets))
        i, j = (self._phases.searchsorted(phase[own]) for phase in self._pair_phases)
        # A pair of different cells is stored once, and counts twice.
        factor = per_view[i] * per_view[j] * np.where((i == j) & (bucket[own] == other[own]), 1, 2)
        nn, yn, ny, yy = (
            self._products[name][own]
            for name in ("views_views", f"{metric}_views", f"views_{metric}", f"{metric}_{metric}")
        )
        variance = factor @ (yy - rates[j] * yn - rates[i] * ny + rates[i] * rates[j] * nn)
        units = divide(weights.sum() ** 2, factor @ nn)
        return ArmVariance(max(float(variance), 0.0), float(units))

    def contrast(self, bucket: Arm, control: Arm, metric: Metric) -> Contrast:
        """A reader whom a ramp moved is in both arms, so taking them as independent is cautious."""
        weights = stratum_weights(bucket.totals.views, control.totals.views)
        own, other = (self.variance(arm, metric, weights) for arm in (bucket, control))
        sums = page_view_sums(bucket.totals, control.totals, metric)
        return Contrast(
            sums.with_variances(np.array(own.variance), np.array(other.variance)),
            min(own.effective_units, other.effective_units) >= MIN_UNITS,
        )


def page_view_sums(bucket: ArmTotals, control: ArmTotals, metric: Metric) -> LiftSums:
    """Summed over phases, with the variances of independent page views."""
    events, control_events = getattr(bucket, metric), getattr(control, metric)
    terms = LiftSums.by_stratum(bucket.views, events, control.views, control_events)
    return terms.map(lambda by_phase: by_phase.sum(-1))


def lifts(contrasts: Sequence[Contrast], alpha: float = ALPHA) -> list[Lift]:
    if not contrasts:
        return []
    found = lift_bounds(LiftSums.join([contrast.sums for contrast in contrasts]), alpha).lifts()
    return [
        lift if contrast.enough_units else Lift(lift.estimate)
        for lift, contrast in zip(found, contrasts, strict=True)
    ]
