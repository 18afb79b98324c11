"""An experiment's phases and running sums, loaded in a time that does not grow with its events."""

from collections import defaultdict
from collections.abc import Collection
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

import numpy as np

from experiments.engine.stats.moments import (
    TOTALS_WIDTH,
    ArmTotals,
    Moments,
    PhaseBucket,
    StoredSums,
)
from experiments.engine.stats.sufficient_stats import DAY, WHOLE
from experiments.models import Experiment, Phase, ResultSums
from experiments.models.results import PHASES_ANALYSED
from newsroom.models import Slot

RECENT_DAYS = 7


class ComparedGroup(NamedTuple):
    """What is compared: one bucket, or for the holdout all that the slot served besides."""

    name: str
    buckets: frozenset[int]
    policy: str

    def share(self, phase: Phase) -> float:
        return sum(share for pk, share in phase.shares().items() if pk in self.buckets)


def latest_phases(slot: Slot, experiment: Experiment | None = None) -> list[Phase]:
    """Oldest first. Rewards under different goals do not add up, so only the last goal's count."""
    phases = Phase.objects.filter(slot=slot)
    if experiment:
        phases = phases.filter(experiment=experiment)
    found = list(phases.order_by("-pk")[:PHASES_ANALYSED])[::-1]
    return [phase for phase in found if phase.goal == found[-1].goal]


class ExperimentSums:
    def __init__(self, slot: Slot, phases: list[Phase], cuts: Collection[int]) -> None:
        self.phases, self._zone = phases, slot.site.zone
        ids = [phase.pk for phase in phases]
        blocks: dict[tuple[int, int], dict[PhaseBucket, StoredSums]] = defaultdict(dict)
        rows = ResultSums.objects.filter(phase_id__in=ids, cut__in={WHOLE, *cuts})
        for (cut, value, phase, bucket), block in ResultSums.blocks(rows).items():
            blocks[cut, value][phase, bucket] = block
        self.whole = Moments(blocks.pop((WHOLE, 0), {}), ids)
        self.slices: dict[int, dict[int, Moments]] = defaultdict(dict)  # by cut, then value
        self._days = {}
        for cut, value in sorted(blocks):
            if cut == DAY:
                self._days[value] = blocks[cut, value]
            else:
                self.slices[cut][value] = Moments(blocks[cut, value], ids)
        self.days = [date.fromordinal(value) for value in self._days]

    def daily(self, buckets: Collection[int]) -> ArmTotals:
        """By day and phase."""
        index_of = {phase.pk: index for index, phase in enumerate(self.phases)}
        totals = np.zeros((len(self.days), len(self.phases), TOTALS_WIDTH))
        for day, blocks in enumerate(self._days.values()):
            for (phase, bucket), block in blocks.items():
                if bucket in buckets:
                    totals[day, index_of[phase]] += block.totals
        return ArmTotals.of(totals)

    def recent_daily_mean(self, now: datetime) -> ArmTotals:
        """The slot's totals a day, over the last week of these phases."""
        first = now.astimezone(self._zone).date() - timedelta(days=RECENT_DAYS)
        since = datetime.combine(first, time(), self._zone)
        spans = ((p.ended_at or now) - max(p.started_at, since) for p in self.phases)
        days = sum(max(span / timedelta(days=1), 0.0) for span in spans)
        totals = np.zeros(TOTALS_WIDTH)
        for value, blocks in self._days.items():
            if value >= first.toordinal():
                totals += sum(block.totals for block in blocks.values())
        return ArmTotals.of(totals / max(days, 1 / 1440))
