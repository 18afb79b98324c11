"""Conversions beside a verdict: one guard for each name that either side has had."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from experiments.conversions.names import USUAL_NAMES, in_order, plural
from experiments.core.conversion_window import window_days
from experiments.core.periods import DAY
from experiments.core.queries import Total
from experiments.engine.policies.base import Floats
from experiments.engine.stats import conversion_guard
from experiments.engine.stats.confidence_sequence import ALPHA, Lift
from experiments.models import BucketConversions, Phase, VariantConversions, VariantRound
from newsroom.wording import counted

_END_OF_TIME = 2**40


@dataclass(frozen=True)
class Guard:
    name: str
    conversions: int
    control_conversions: int
    share: float  # of these conversions, that its share of the readers would give this side
    lift: Lift
    complete: bool  # the window has closed for every reader who was compared
    lead: str = ""  # what the verdict found

    @property
    def kind(self) -> str:
        return conversion_guard.kind_of(self.lift)

    @property
    def brief(self) -> str:
        things = plural(self.name)
        if self.kind == "too_few":
            return f"Too few {things} to say"
        return f"{conversion_guard.LABELS[self.kind]} {things}"

    @property
    def finding(self) -> str:
        return conversion_guard.sentence(self.lift, plural(self.name), self.lead, self.complete)

    @property
    def pending(self) -> str:
        days = window_days()
        late = f"Conversions count for {counted(days, 'day')} after a visit: more may come."
        return "" if self.complete else late

    @property
    def text(self) -> str:
        return f"{self.finding} {self.pending}".strip()


def foremost(guards: Sequence[Guard]) -> Guard | None:
    """Where there is room for one: a loss, or else the first name."""
    return min(guards, key=lambda guard: guard.kind != "fewer", default=None)


class Counts:
    """Conversions and their squares, by name, stratum and the bucket or variant."""

    def __init__(self, rows: Iterable[tuple[str, int, int, int, int]], ended: float | None) -> None:
        self._cells: dict[str, list[tuple[int, int, int, int]]] = defaultdict(list)
        for name, stratum, member, count, squares in rows:
            self._cells[name].append((stratum, member, count, squares))
        self._complete = ended is not None and time.time() > ended + window_days() * DAY

    def _side(self, name: str, members: Collection[int], exposure: dict[int, float]) -> Floats:
        side, index = np.zeros((3, len(exposure))), {key: n for n, key in enumerate(exposure)}
        side[0] = list(exposure.values())
        for stratum, member, *counts in self._cells[name]:
            if member in members and stratum in index:
                side[1:, index[stratum]] += counts
        return side

    def totals(self, members: Collection[int]) -> dict[str, int]:
        totals = {
            name: sum(count for _, member, count, _ in self._cells[name] if member in members)
            for name in in_order(self._cells)
        }
        return {name: count for name, count in totals.items() if count}

    def guards(
        self,
        members: tuple[Collection[int], Collection[int]],
        exposures: dict[int, tuple[float, float]],
        lead: str = "",
        alpha: float = ALPHA,
    ) -> list[Guard]:
        """Both pairs have the control second. `exposures` is by stratum."""
        guards, shared = [], {key: pair for key, pair in exposures.items() if all(pair)}
        for name in in_order(self._cells):
            own, control = (
                self._side(name, members[n], {key: pair[n] for key, pair in shared.items()})
                for n in (0, 1)
            )
            if any(counts := (int(own[1].sum()), int(control[1].sum()))):
                (lift,) = conversion_guard.conversion_lift(own, control, alpha).lifts()
                share = np.average(own[0] / (own[0] + control[0]), weights=own[1] + control[1])
                guards.append(Guard(name, *counts, float(share), lift, self._complete, lead))
        usual = [guard for guard in guards if guard.name in USUAL_NAMES]
        others = [guard for guard in guards if guard.name not in USUAL_NAMES]
        return usual + sorted(others, key=lambda g: -g.conversions - g.control_conversions)


class BucketCounts(Counts):
    """Against the configured shares, not page views: a bucket that is clicked more has more."""

    def __init__(self, phases: Sequence[Phase], start: int = 0, end: int = _END_OF_TIME) -> None:
        self._shares = {phase.pk: phase.shares() for phase in phases}
        ends = [phase.ended_at.timestamp() if phase.ended_at else _END_OF_TIME for phase in phases]
        rows = BucketConversions.objects.filter(
            time__gte=start,
            time__lt=end,
            phase_id__in=list(self._shares),
        ).values_list("phase_id", "bucket_id", "name")  # in the order of its index
        sums = rows.annotate(Total("count"), Total("squares"))
        cells = (
            (name, phase, bucket, count, squares) for phase, bucket, name, count, squares in sums
        )
        super().__init__(cells, min(max(ends, default=0), end))

    def between(
        self, own: Collection[int], control: Collection[int], lead: str = "", alpha: float = ALPHA
    ) -> list[Guard]:
        exposures = {
            phase: (sum(shares.get(b, 0) for b in own), sum(shares.get(b, 0) for b in control))
            for phase, shares in self._shares.items()
        }
        return self.guards((own, control), exposures, lead, alpha)


class VariantCounts(Counts):
    """Against the views of each round, since a test's shares change from round to round."""

    def __init__(self, variants: Sequence[int], ended: float | None) -> None:
        tested = {"variant__in": variants, "round__gte": 0}
        rows = VariantConversions.objects.filter(**tested)
        super().__init__(rows.values_list("name", "round", "variant", "count", "squares"), ended)
        self._views: dict[int, dict[int, int]] = defaultdict(dict)
        views = VariantRound.objects.filter(**tested).values_list("round", "variant", "views")
        for number, variant, count in views if self._cells else ():
            self._views[number][variant] = count

    def between(self, own: int, original: int, lead: str, alpha: float) -> list[Guard]:
        exposures: dict[int, tuple[float, float]] = {
            number: (views.get(own, 0), views.get(original, 0))
            for number, views in self._views.items()
        }
        return self.guards(([own], [original]), exposures, lead, alpha)
