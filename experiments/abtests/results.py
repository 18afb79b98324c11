"""An experiment's results, for the pages and the API alike."""

from dataclasses import dataclass, field
from datetime import date, datetime

import numpy as np
from django.utils import timezone

from experiments.abtests.result_sums import ComparedGroup, ExperimentSums, latest_phases
from experiments.core.served import Device
from experiments.engine.stats.confidence_sequence import (
    ALPHA,
    Lift,
    as_lifts,
    divide,
    lift_bounds,
    stratum_weights,
)
from experiments.engine.stats.moments import PAGE_CLICKS, REWARD, Moments, lifts, weighted_sums
from experiments.engine.stats.planning import days_to_go
from experiments.engine.stats.split import check_split
from experiments.engine.stats.sufficient_stats import DAY, DEVICE, SEGMENT
from experiments.engine.stats.ttest import TTest, daily_t_test
from experiments.engine.stats.verdict import Verdict, judge
from experiments.models import Experiment, Phase
from experiments.segments.naming import segment_names

_DEVICES = {device.value: device.name.capitalize() for device in Device}
_LEARNS_NOTHING = ("editorial", "latest", "random")


@dataclass(frozen=True)
class BucketTotals:
    name: str
    control: bool
    share: float  # of all the slot's traffic, in the latest phase
    page_views: int
    reward: float
    page_clicks: int


@dataclass(frozen=True)
class Day:
    date: date
    page_views: int
    control_page_views: int
    rate: float | None  # the goal per page view
    control_rate: float | None
    lift: float | None
    so_far: Lift


@dataclass(frozen=True)
class Slice:
    key: int
    name: str
    page_views: int
    control_page_views: int
    lift: Lift


@dataclass
class Comparison:
    bucket: str
    goal: Lift
    page_clicks: Lift
    verdict: Verdict
    share: float  # of the slot's traffic that the bucket had, which the verdict holds for
    t_test: TTest | None = None
    days: list[Day] = field(default_factory=list)
    segments: list[Slice] = field(default_factory=list)
    devices: list[Slice] = field(default_factory=list)


@dataclass(frozen=True)
class PhaseSplit:
    started_at: datetime
    ended_at: datetime | None
    weights: dict[str, float]
    units: dict[str, int]  # known readers, and page views of the others


@dataclass(frozen=True)
class Split:
    ok: bool
    p: float
    phases: list[PhaseSplit]


@dataclass(frozen=True)
class Results:
    goal: str
    since: datetime | None
    control: str
    buckets: list[BucketTotals]
    comparisons: list[Comparison]
    split: Split


def _sides(experiment: Experiment, phases: list[Phase]) -> list[ComparedGroup]:
    """The control first."""
    buckets = sorted(experiment.buckets.all(), key=lambda bucket: not bucket.control)
    if not experiment.standing:
        return [
            ComparedGroup(bucket.name, frozenset([bucket.pk]), bucket.policy) for bucket in buckets
        ]
    served = frozenset(pk for phase in phases for pk, _ in phase.ranges)
    return [
        ComparedGroup("the editors' order", frozenset([buckets[0].pk]), "editorial"),
        ComparedGroup("Abovefold", served, experiment.slot.policy),
    ]


def results(experiment: Experiment, detail: bool = True) -> Results:
    """With `detail`: also by day, segment and device, the t-test, and the time to go."""
    slot, now = experiment.slot, timezone.now()
    phases = latest_phases(slot, None if experiment.standing else experiment)
    sums = ExperimentSums(slot, phases, (DAY, SEGMENT, DEVICE) if detail else ())
    sides = control, *others = _sides(experiment, phases)
    arms = [sums.whole.arm(side.buckets) for side in sides]
    split = _split(sums, sides)
    alpha = ALPHA / len(others)
    found = lifts(
        [sums.whole.sides(arm, arms[0], m) for arm in arms[1:] for m in (REWARD, PAGE_CLICKS)],
        alpha,
    )
    segments = segment_names(slot.site, retired=True) if detail else {}
    comparisons = []
    for side, arm, goal, clicks in zip(others, arms[1:], found[::2], found[1::2], strict=True):
        weights = stratum_weights(arm.totals[:, 0], arms[0].totals[:, 0])
        share = float(divide(weights @ [side.share(phase) for phase in phases], weights.sum()))
        days = None
        if detail and weights.any() and not phases[-1].ended_at:
            pair = np.array([[side.share(phases[-1])], [control.share(phases[-1])]])
            growth = sums.recent(now)[0] * stratum_weights(*pair)[0] / weights.sum()
            days = days_to_go(goal, experiment.margin, alpha, float(growth))
        verdict = judge(
            goal,
            bucket=side.name if experiment.standing else f"“{side.name}”",
            control=control.name if experiment.standing else f"“{control.name}”",
            margin=experiment.margin,
            share=share,
            learns=side.policy not in _LEARNS_NOTHING,
            days=days,
            split_ok=split.ok,
        )
        comparison = Comparison(side.name, goal, clicks, verdict, share)
        if detail and phases:
            _add_days(comparison, sums, side, control, alpha)
            span = phases[0].started_at, phases[-1].ended_at or now
            _add_t_test(comparison, *(end.astimezone(slot.site.zone).date() for end in span))
            comparison.segments = _slices(sums, SEGMENT, segments, side, control, alpha)
            comparison.devices = _slices(sums, DEVICE, _DEVICES, side, control, alpha)
        comparisons.append(comparison)
    buckets = []
    for side, arm in zip(sides, arms, strict=True):
        pages, reward, clicks, _ = arm.totals.sum(0).tolist()
        share = side.share(phases[-1]) if phases else 0.0
        buckets.append(
            BucketTotals(side.name, side is control, share, round(pages), reward, round(clicks))
        )
    kind, since = (phases[-1].goal["kind"], phases[0].started_at) if phases else (slot.goal, None)
    return Results(kind, since, control.name, buckets, comparisons, split)


def _split(sums: ExperimentSums, sides: list[ComparedGroup]) -> Split:
    units = {side.name: sums.whole.arm(side.buckets).totals[:, 3].tolist() for side in sides}
    phases = []
    for index, phase in enumerate(sums.phases):
        shares = {side.name: side.share(phase) for side in sides}
        total = sum(shares.values()) or 1.0
        weights = {name: share / total for name, share in shares.items()}
        seen = {name: round(counts[index]) for name, counts in units.items()}
        phases.append(PhaseSplit(phase.started_at, phase.ended_at, weights, seen))
    check = check_split([(list(p.units.values()), list(p.weights.values())) for p in phases])
    return Split(check.ok, check.p, phases)


def _add_days(
    comparison: Comparison,
    sums: ExperimentSums,
    side: ComparedGroup,
    control: ComparedGroup,
    alpha: float,
) -> None:
    ours, theirs = sums.daily(side.buckets), sums.daily(control.buckets)
    alone = weighted_sums(ours, theirs, REWARD)
    running = weighted_sums(ours.cumsum(0), theirs.cumsum(0), REWARD)
    # Readers' totals are not kept by day, so earlier days borrow today's dispersion.
    whole = sums.whole
    final, enough = whole.sides(whole.arm(side.buckets), whole.arm(control.buckets), REWARD)
    running[[1, 5]] = running[[2, 6]] * divide(final[[1, 5]], final[[2, 6]])[:, None] * enough
    for day, (pages, reward, *_), (base_pages, base, *_), lift, so_far in zip(
        sums.days,
        ours.sum(1).tolist(),
        theirs.sum(1).tolist(),
        (divide(alone[0], alone[4]) - 1).tolist(),
        as_lifts(lift_bounds(running, alpha)),
        strict=True,
    ):
        comparison.days.append(
            Day(
                day,
                round(pages),
                round(base_pages),
                reward / pages if pages else None,
                base / base_pages if base_pages else None,
                lift if pages and base > 0 else None,
                so_far,
            )
        )


def _add_t_test(comparison: Comparison, first: date, last: date) -> None:
    """On whole days only."""
    rates = [
        (day.rate, day.control_rate)
        for day in comparison.days
        if first < day.date < last and day.rate is not None and day.control_rate is not None
    ]
    comparison.t_test = daily_t_test([rate for rate, _ in rates], [rate for _, rate in rates])


def _slices(
    sums: ExperimentSums,
    cut: int,
    names: dict[int, str],
    side: ComparedGroup,
    control: ComparedGroup,
    alpha: float,
) -> list[Slice]:
    """Their intervals share the error, so that searching the slices finds no false winner."""
    cuts: dict[int, Moments] = {key[1]: found for key, found in sums.cuts.items() if key[0] == cut}
    arms = {key: (m.arm(side.buckets), m.arm(control.buckets)) for key, m in cuts.items()}
    found = lifts([cuts[key].sides(*arms[key], REWARD) for key in cuts], alpha / max(len(cuts), 1))
    return [
        Slice(
            key,
            names.get(key, f"Segment {key}"),
            round(ours.totals[:, 0].sum()),
            round(theirs.totals[:, 0].sum()),
            lift,
        )
        for (key, (ours, theirs)), lift in zip(arms.items(), found, strict=True)
    ]
