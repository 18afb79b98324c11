"""Lift in clicks over the editors' order within a period, and the extra clicks that it means."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from experiments.abtests.result_sums import ExperimentSums, latest_phases
from experiments.engine.stats.confidence_sequence import Lift, as_lifts, divide, lift_bounds
from experiments.engine.stats.moments import REWARD, weighted_sums
from experiments.models import Phase
from newsroom.models import Slot

Arms = Mapping[tuple[int, int], tuple[int, int]]  # page views and clicks by phase and bucket


class ExtraClicks(NamedTuple):
    """`clicks` were made outside the holdout; `lift` is over what its order would have had."""

    clicks: int
    lift: Lift

    def _extra(self, lift: float | None) -> float | None:
        return None if lift is None or lift <= -1 else self.clicks * lift / (1 + lift)

    @property
    def extra(self) -> float | None:
        return self._extra(self.lift.estimate)

    @property
    def extra_low(self) -> float | None:
        return self._extra(self.lift.low)

    @property
    def extra_high(self) -> float | None:
        return self._extra(self.lift.high)


def _dispersions(slot: Slot) -> tuple[float, float] | None:
    """How much more each side varies than independent clicks would, from readers' totals."""
    phases = latest_phases(slot)
    whole = ExperimentSums(slot, phases, ()).whole
    ours = whole.arm({pk for phase in phases for pk, _ in phase.ranges})
    sums, enough = whole.sides(ours, whole.arm({p.holdout_bucket_id for p in phases}), REWARD)
    if not enough:
        return None
    own, other = np.maximum(divide(sums[[1, 5]], sums[[2, 6]]), 1).tolist()
    return own, other


def slot_gains(slots: Sequence[Slot], arms: Mapping[int, Arms]) -> dict[int, ExtraClicks]:
    """By slot, for those that had both a holdout and other traffic."""
    phases = {phase for cells in arms.values() for phase, _ in cells}
    holdouts = dict(Phase.objects.filter(pk__in=phases).values_list("pk", "holdout_bucket_id"))
    clicks, columns, ranged = {}, [], []
    for slot in slots:
        cells = {key: cell for key, cell in arms.get(slot.pk, {}).items() if key[0] in holdouts}
        order = sorted({phase for phase, _ in cells})
        sides = np.zeros((2, len(order), 2))
        for (phase, bucket), cell in cells.items():
            sides[int(bucket == holdouts[phase]), order.index(phase)] += cell
        compared = (sides[:, :, 0] > 0).all(0)
        if compared.any():
            sums = weighted_sums(sides[0], sides[1], 1)
            dispersions = _dispersions(slot)
            sums[[1, 5]] = sums[[2, 6]] * (dispersions or 1)
            clicks[slot.pk] = int(sides[0, compared, 1].sum())
            columns.append(sums)
            ranged.append(bool(dispersions))
    lifts = as_lifts(lift_bounds(np.stack(columns, axis=1))) if columns else []
    return {
        pk: ExtraClicks(count, lift if known else Lift(lift.estimate))
        for (pk, count), lift, known in zip(clicks.items(), lifts, ranged, strict=True)
    }


def site_gain(gains: Mapping[int, ExtraClicks]) -> ExtraClicks | None:
    """Of the slots that have a range. They share their holdout, so the ranges are added whole."""
    known = [
        (gain.clicks, gain.extra, gain.extra_low, gain.extra_high)
        for gain in gains.values()
        if None not in (gain.extra, gain.extra_low, gain.extra_high)
    ]
    if not known:
        return None
    clicks, *extras = np.sum(np.array(known, dtype=float), axis=0).tolist()
    return ExtraClicks(int(clicks), Lift(*(extra / (clicks - extra) for extra in extras)))
