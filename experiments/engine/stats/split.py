"""The sample-ratio check: did the units fall into the buckets as configured?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

ALARM = 0.001  # the probability of ever raising a false alarm
CONCENTRATIONS = (10.0, 300.0, 10_000.0)  # gross, plain and slight faults


@dataclass(frozen=True, slots=True)
class SplitCheck:
    p: float = 1.0  # valid however often one looks
    worst: int | None = None  # index of the phase that is furthest off

    @property
    def ok(self) -> bool:
        return self.p > ALARM


def check_split(phases: Sequence[tuple[Sequence[float], Sequence[float]]]) -> SplitCheck:
    """`phases` holds, for each, the units seen and the weights configured, bucket by bucket.

    The phases' evidence is averaged, not multiplied, because the same readers recur in them.
    """
    evidence = {
        index: _log_bayes_factor(units, weights)
        for index, (units, weights) in enumerate(phases)
        if sum(units) > 0
    }
    if not evidence:
        return SplitCheck()
    worst = max(evidence, key=evidence.__getitem__)
    if math.isinf(evidence[worst]):
        return SplitCheck(0.0, worst)
    return SplitCheck(math.exp(-max(0.0, _log_mean(list(evidence.values())))), worst)


def _log_bayes_factor(units: Sequence[float], weights: Sequence[float]) -> float:
    """The Bayes factor of a Dirichlet around the weights against the weights themselves."""
    if any(seen and not weight for seen, weight in zip(units, weights, strict=True)):
        return math.inf
    cells = [(n, w / sum(weights)) for n, w in zip(units, weights, strict=True) if w]
    return _log_mean(
        [
            math.lgamma(size)
            - math.lgamma(size + sum(units))
            + sum(
                math.lgamma(size * share + seen)
                - math.lgamma(size * share)
                - seen * math.log(share)
                for seen, share in cells
            )
            for size in CONCENTRATIONS
        ]
    )


def _log_mean(logs: Sequence[float]) -> float:
    top = max(logs)
    return top + math.log(sum(math.exp(value - top) for value in logs) / len(logs))
