"""Whether a slot's traffic is enough for an experiment."""

from datetime import timedelta

from django.core.exceptions import ValidationError
from django.utils import timezone

from experiments.abtests.result_sums import RECENT_DAYS, ExperimentSums, latest_phases
from experiments.engine.stats.confidence_sequence import MIN_EVENTS
from experiments.engine.stats.moments import REWARD
from experiments.engine.stats.planning import Forecast, PlannedTraffic, forecast
from experiments.engine.stats.sufficient_stats import DAY
from experiments.models import Experiment
from newsroom.models import Slot

LIFT = 0.1


def forecast_slot(
    slot: Slot,
    lift: float = LIFT,
    buckets: int = 2,
    share: float | None = None,
    daily_views: float | None = None,
    ctr: float | None = None,
) -> Forecast:
    """The buckets besides the control divide `share` of the traffic outside the holdout.

    Traffic, click rate and how often readers return come from the slot's last week, unless given.
    """
    now = timezone.now()
    since = now - timedelta(days=RECENT_DAYS)
    phases = [phase for phase in latest_phases(slot) if (phase.ended_at or now) > since]
    sums = ExperimentSums(slot, phases, [DAY])
    daily = sums.recent_daily_mean(now)
    pages, reward = float(daily.views), float(daily.reward)
    everyone = sums.whole.arm({pk for phase in phases for pk in phase.shares()})
    total = float(everyone.totals.reward.sum())
    known = total >= MIN_EVENTS and reward > 0
    rate, daily_views = ctr or (reward / pages if known else 0), daily_views or pages
    missing = [name for name, value in (("daily_views", daily_views), ("ctr", rate)) if not value]
    if missing:
        message = f"{slot} has had too few clicks this week to tell. Give your own estimate."
        raise ValidationError(dict.fromkeys(missing, message))
    dispersion = max(1 - rate, 0.1)
    if known:
        variance = sums.whole.variance(everyone, REWARD, everyone.totals.views).variance
        dispersion = max(variance / total, 0.1)
    share = share or 1 - 1 / buckets
    outside = max(1 - slot.holdout, 1e-6)
    each, control = outside * share / (buckets - 1), outside * (1 - share)
    traffic = PlannedTraffic(daily_views, rate, dispersion, each, control, buckets - 1)
    return forecast(traffic, lift)


def forecast_experiment(experiment: Experiment, lift: float = LIFT) -> Forecast | None:
    """None while the slot has too little traffic to tell."""
    others = [share for bucket, share in experiment.split().items() if not bucket.control]
    try:
        return forecast_slot(experiment.slot, lift, len(others) + 1, sum(others))
    except ValidationError:
        return None
