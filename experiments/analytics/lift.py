"""Lift in clicks over the editors' order within a period, and the extra clicks that it means."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from experiments.abtests.result_sums import ExperimentSums, latest_phases
from experiments.analytics.performance import PageClicks
from experiments.engine.stats.confidence_sequence import Lift, LiftSums
from experiments.engine.stats.moments import REWARD, Contrast, PhaseBucket, lifts
from experiments.models import Phase
from newsroom.models import Slot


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


def _by_reader(slot: Slot, sums: LiftSums) -> Contrast:
    """Widen the variances of independent clicks by the dispersion that readers' totals show."""
    phases = latest_phases(slot)
    whole = ExperimentSums(slot, phases, ()).whole
    served = whole.arm({pk for phase in phases for pk, _ in phase.ranges})
    known, enough = whole.contrast(served, whole.arm({p.holdout_bucket_id for p in phases}), REWARD)
    dispersions = (max(float(arm.dispersion), 1) for arm in (known.bucket, known.control))
    return Contrast(sums.with_dispersions(*dispersions), enough)


def slot_gains(
    slots: Sequence[Slot], arms: Mapping[int, Mapping[PhaseBucket, PageClicks]]
) -> dict[int, ExtraClicks]:
    """By slot, for those that had both a holdout and other traffic."""
    phases = {phase for cells in arms.values() for phase, _ in cells}
    holdouts = dict(Phase.objects.filter(pk__in=phases).values_list("pk", "holdout_bucket_id"))
    compared_clicks, contrasts = {}, []
    for slot in slots:
        cells = arms.get(slot.pk, {})
        order = sorted({phase for phase, _ in cells} & holdouts.keys())
        served, held_out = np.zeros((2, len(order), len(PageClicks._fields)))
        for (phase, bucket), cell in cells.items():
            if phase in holdouts:
                (held_out if bucket == holdouts[phase] else served)[order.index(phase)] += cell
        (views, clicks), (holdout_views, holdout_clicks) = served.T, held_out.T
        if (compared := (views > 0) & (holdout_views > 0)).any():
            terms = LiftSums.by_stratum(views, clicks, holdout_views, holdout_clicks)
            contrasts.append(_by_reader(slot, terms.map(np.sum)))
            compared_clicks[slot.pk] = int(clicks[compared].sum())
    return {
        pk: ExtraClicks(count, lift)
        for (pk, count), lift in zip(compared_clicks.items(), lifts(contrasts), strict=True)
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
