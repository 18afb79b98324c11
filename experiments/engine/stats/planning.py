"""Is the traffic enough, before an experiment; and how much longer, during one."""

import math
from dataclasses import dataclass
from statistics import NormalDist

from experiments.engine.stats.confidence_sequence import (
    ALPHA,
    TYPICAL_LIFT,
    Lift,
    boundary,
    information_needed,
)

POWER = 0.8
HORIZONS = (7, 14, 28)
LONGEST_DAYS = 28
_Z_POWER = NormalDist().inv_cdf(POWER)


@dataclass(frozen=True, slots=True)
class PlannedTraffic:
    daily_views: float
    rate: float  # the goal per page view, in the control
    dispersion: float  # variance over mean per page view: 1 - rate for independent clicks
    share: float = 0.5
    control_share: float = 0.5
    comparisons: int = 1

    def daily_information(self, lift: float) -> float:
        spread = 1 / (self.share * (1 + lift)) + 1 / self.control_share
        return self.daily_views * self.rate / (self.dispersion * spread)


@dataclass(frozen=True, slots=True)
class Forecast:
    lift: float
    days: float
    views: int
    enough: bool
    detectable: dict[int, float]  # days to the smallest lift that is found by then
    text: str


def forecast(traffic: PlannedTraffic, lift: float) -> Forecast:
    """How long until a true `lift` is found four times in five."""
    alpha = ALPHA / traffic.comparisons
    days = information_needed(math.log1p(lift), alpha, _Z_POWER) / traffic.daily_information(lift)
    detectable = {}
    for horizon in HORIZONS:
        information = horizon * traffic.daily_information(0.0)
        width = (float(boundary(information, alpha)) + _Z_POWER * information**0.5) / information
        if width < math.log(10):
            detectable[horizon] = math.expm1(width)
    enough = days <= LONGEST_DAYS
    text = f"{'Yes' if enough else 'Hardly'}: finding a lift of {lift:.0%} takes {duration(days)}."
    if not enough:
        if LONGEST_DAYS in detectable:
            text += f" Four weeks would find one of {detectable[LONGEST_DAYS]:.0%}."
        text += " An even split of two buckets on a busy slot is the quickest."
    return Forecast(lift, days, math.ceil(days * traffic.daily_views), enough, detectable, text)


def days_to_go(lift: Lift, margin: float, alpha: float, daily_growth: float) -> float | None:
    """Until the interval clears zero or fits the margin, if the lift is what it seems to be.

    `daily_growth` is what a day at today's traffic adds, as a fraction of the evidence so far.
    """
    if lift.estimate is None or lift.estimate <= -1 or not lift.information or daily_growth <= 0:
        return None
    # Early estimates overshoot, and would promise a verdict too soon.
    shrinkage = lift.information / (lift.information + TYPICAL_LIFT**-2)
    size = abs(math.log1p(lift.estimate)) * shrinkage
    needed = information_needed(max(size, math.log1p(margin) - size), alpha)
    return max(needed / lift.information - 1, 0.05) / daily_growth


def duration(days: float) -> str:
    if days > 365:
        return "more than a year"
    for unit, length in (("months", 30.0), ("weeks", 7.0), ("days", 1.0), ("hours", 1 / 24)):
        if days >= 2 * length:
            return f"about {round(days / length)} {unit}"
    return "an hour or two"
