"""Telling totals from counts in the file that `analyse` takes, so that nothing counts twice."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from experiments.core.bulk import Sums
from newsroom.tables import Row
from newsroom.tables.totals import is_total, mentions_total

Counts = dict[str, dict[str, tuple[int, int]]]  # period, bucket: views and clicks
TOLERANCE = 0.02  # analytics tools estimate their totals apart from their rows


class CountRow(NamedTuple):
    labels: tuple[str, str, str]  # experiment, period, bucket
    counts: tuple[int, int]
    row: Row

    def summed_over(self) -> tuple[bool, bool, bool]:
        """Which of its labels may stand for all."""
        experiment, period, bucket = self.labels
        named = is_total if all(self.labels) else mentions_total
        return (
            not experiment or named(experiment),
            not period or mentions_total(period),
            not bucket or named(bucket),
        )


def _key(labels: tuple[str, ...], over: tuple[bool, ...]) -> tuple[str, ...]:
    return tuple(label for label, summed in zip(labels, over, strict=True) if not summed)


def _sums(experiments: dict[str, Counts], over: tuple[bool, ...]) -> Sums:
    sums = Sums()
    for experiment, periods in experiments.items():
        for period, buckets in periods.items():
            for bucket, counts in buckets.items():
                sums.add(_key((experiment, period, bucket), over), counts)
    return sums


def _is_sum(one: CountRow, parts: list[int] | None) -> bool:
    labels = one.labels
    if not any(labels) or (not all(labels) and any(map(mentions_total, labels))):
        return True
    if not parts:
        return False
    # A variant may well be called "All", and a label may be missing by mistake.
    pairs = zip(one.counts, parts, strict=True)
    return mentions_total(labels[1]) or all(math.isclose(a, b, rel_tol=TOLERANCE) for a, b in pairs)


def no_totals_after_all(doubtful: list[CountRow], plain: dict[str, Counts]) -> list[CountRow]:
    """Those of the rows that look like totals which the plain rows do not bear out."""
    sums = {over: _sums(plain, over) for over in {one.summed_over() for one in doubtful}}
    alike: dict[object, list[tuple[CountRow, bool]]] = defaultdict(list)
    for one in doubtful:
        over = one.summed_over()
        adds_up = _is_sum(one, sums[over].get(_key(one.labels, over)))
        # A variant or an experiment is a total in all its rows, or in none.
        named = all(one.labels) and not over[1]
        alike[(one.labels[0], over) if named else one.row.line].append((one, adds_up))
    return [one for rows in alike.values() if not all(ok for _, ok in rows) for one, _ in rows]


def summing_periods(periods: Counts) -> Iterator[str]:
    """Under whatever word: a period without a number that is exactly the sum of several others."""
    if len(periods) > 2 and (words := [p for p in periods if not any(map(str.isdigit, p))]):
        whole = _sums({"": periods}, (True, True, False))
        for period in words:
            doubled = {(name,): [2 * n for n in counts] for name, counts in periods[period].items()}
            if doubled == whole and any(clicks for _, clicks in periods[period].values()):
                yield period
                return
