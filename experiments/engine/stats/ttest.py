"""The thesis's second view: Student's unpaired t-test on daily rates. Valid for one look only."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import NamedTuple


class SampleSummary(NamedTuple):
    size: int
    mean: float
    deviation: float


@dataclass(frozen=True, slots=True)
class TTest:
    t: float
    degrees_of_freedom: int
    p: float  # two-sided
    p_one_sided: float  # for "the bucket is better", as in the thesis


def t_test(bucket: SampleSummary, control: SampleSummary) -> TTest | None:
    """None where the rates do not vary."""
    degrees = bucket.size + control.size - 2
    pooled = sum((sample.size - 1) * sample.deviation**2 for sample in (bucket, control)) / degrees
    if pooled <= 0:
        return None
    t = (bucket.mean - control.mean) / math.sqrt(pooled * (1 / bucket.size + 1 / control.size))
    p = _two_tails(abs(t), degrees)
    return TTest(t, degrees, p, p / 2 if t > 0 else 1 - p / 2)


def daily_t_test(bucket: Sequence[float], control: Sequence[float]) -> TTest | None:
    if min(len(bucket), len(control)) < 2:
        return None
    return t_test(
        *(SampleSummary(len(days), fmean(days), stdev(days)) for days in (bucket, control))
    )


def _two_tails(t: float, degrees: int) -> float:
    """The finite series for whole degrees of freedom, which keeps SciPy out of web workers."""
    angle = math.atan(t / math.sqrt(degrees))
    odd = degrees % 2
    term, series = math.cos(angle) if odd else 1.0, 0.0
    for power in range(odd, degrees - 1, 2):
        series += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    inside = math.sin(angle) * series
    return max(0.0, 1 - ((angle + inside) * 2 / math.pi if odd else inside))
