"""Lift per page view, with variance by the unit randomised, from a ledger's sums."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from experiments.engine.policies.base import Floats
from experiments.engine.stats.confidence_sequence import (
    Lift,
    as_lifts,
    divide,
    lift_bounds,
    stratum_terms,
    stratum_weights,
)
from experiments.engine.stats.sufficient_stats import UnitSums

REWARD, PAGE_CLICKS = 1, 2  # columns of the totals
MIN_UNITS = 20  # effective units in each bucket; fewer cannot show their own variance
_PRODUCTS = {REWARD: [2, 3, 4, 5], PAGE_CLICKS: [2, 6, 7, 8]}

Key = tuple[int, int]  # phase, bucket


class Block(NamedTuple):
    """`Sums` as arrays, to add up and store."""

    totals: Floats
    products: Floats  # rows of the other phase, the other bucket and the seven products

    @classmethod
    def of(cls, sums: UnitSums) -> "Block":
        rows = [[*other, *products] for other, products in sums.products.items()]
        return cls(np.array(sums.totals), np.array(rows, dtype=float).reshape(-1, 9))

    @classmethod
    def parse(cls, data: bytes) -> "Block":
        numbers = np.frombuffer(data, "<f8")
        return cls(numbers[:4], numbers[4:].reshape(-1, 9))

    def dump(self) -> bytes:
        return np.concatenate([self.totals, self.products.ravel()]).astype("<f8").tobytes()

    def plus(self, other: "Block") -> "Block":
        rows: dict[tuple[float, float], Floats] = {}
        for row in (*self.products, *other.products):
            key = row[0], row[1]
            rows[key] = rows[key] + row[2:] if key in rows else row[2:]
        merged = [[*key, *products] for key, products in rows.items()]
        return Block(self.totals + other.totals, np.array(merged).reshape(-1, 9))


class Arm(NamedTuple):
    """The buckets that count as one side, and their totals by phase."""

    buckets: Collection[int]
    totals: Floats  # [phase, (n, y, z, units)]


class Moments:
    """The blocks of one cut, over the given phases."""

    def __init__(self, blocks: Mapping[Key, Block], phases: Sequence[int]) -> None:
        self._phases = np.array(sorted(phases))
        wanted = set(phases)
        kept = {key: block for key, block in blocks.items() if key[0] in wanted}
        self._keys = np.array(list(kept), dtype=int).reshape(-1, 2)
        self._totals = np.array([block.totals for block in kept.values()]).reshape(-1, 4)
        products = np.concatenate([np.zeros((0, 9)), *(b.products for b in kept.values())])
        first = np.repeat(self._keys, [len(block.products) for block in kept.values()], axis=0)
        inside = np.isin(products[:, 0].astype(int), self._phases)
        self._first, self._products = first[inside], products[inside]
        self._second = self._products[:, :2].astype(int)

    def arm(self, buckets: Collection[int]) -> Arm:
        totals = np.zeros((len(self._phases), 4))
        own = np.isin(self._keys[:, 1], list(buckets))
        np.add.at(totals, self._phases.searchsorted(self._keys[own, 0]), self._totals[own])
        return Arm(buckets, totals)

    def variance(self, arm: Arm, metric: int, weights: Floats) -> tuple[float, float]:
        """Of the arm's rates summed with `weights` by phase; and its effective number of units."""
        per_view = divide(weights, arm.totals[:, 0])
        rates = divide(arm.totals[:, metric], arm.totals[:, 0])
        buckets = list(arm.buckets)
        own = np.isin(self._first[:, 1], buckets) & np.isin(self._second[:, 1], buckets)
        first, second = self._first[own], self._second[own]
        i, j = self._phases.searchsorted(first[:, 0]), self._phases.searchsorted(second[:, 0])
        factor = per_view[i] * per_view[j] * np.where((first == second).all(1), 1, 2)
        nn, yn, ny, yy = self._products[own][:, _PRODUCTS[metric]].T
        variance = factor @ (yy - rates[j] * yn - rates[i] * ny + rates[i] * rates[j] * nn)
        return max(float(variance), 0.0), float(divide(weights.sum() ** 2, factor @ nn))

    def sides(self, bucket: Arm, control: Arm, metric: int) -> tuple[Floats, bool]:
        """The nine sums that `lift_bounds` needs, and whether both arms have units enough.

        A reader whom a ramp moved is on both sides. That makes the sides move together, so to
        take them as independent errs on the safe side.
        """
        sums = weighted_sums(bucket.totals, control.totals, metric)
        weights = stratum_weights(bucket.totals[:, 0], control.totals[:, 0])
        sums[1], units = self.variance(bucket, metric, weights)
        sums[5], control_units = self.variance(control, metric, weights)
        return sums, min(units, control_units) >= MIN_UNITS


def weighted_sums(bucket: Floats, control: Floats, metric: int) -> Floats:
    """The nine sums over phases, from totals by [..., phase, column]; replace the variances."""
    return stratum_terms(
        bucket[..., 0], bucket[..., metric], control[..., 0], control[..., metric]
    ).sum(-1)


def lifts(sides: Sequence[tuple[Floats, bool]], alphas: Sequence[float] | float) -> list[Lift]:
    if not sides:
        return []
    sums = np.stack([sums for sums, _ in sides], axis=1)
    found = as_lifts(lift_bounds(sums, np.array(alphas)))
    return [
        lift if enough else Lift(lift.estimate)
        for lift, (_, enough) in zip(found, sides, strict=True)
    ]
