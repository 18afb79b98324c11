"""Reading the file that `analyse` takes."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from experiments.abtests.total_rows import CountRow, Counts, no_totals_after_all, summing_periods
from experiments.engine.stats.period_counts import CONTROL, Periods
from newsroom.tables import Column, Row, RowError, Table, TableError
from newsroom.tables.errors import quoted
from newsroom.wording import counted

MAX_ENTRIES = 5_000_000  # periods times buckets, over all experiments
COLUMNS = [
    Column("experiment", aliases=("test",)),
    Column("period", aliases=("day", "date")),
    Column("bucket", aliases=("variant",)),
    Column("views", aliases=("impressions",)),
    Column("clicks"),
]
_DIGITS = re.compile(r"(\d{1,18})")
_NUMBER = re.compile(r"-?\d{1,18}(\.\d+)?")


def _count_rows(table: Table) -> Iterator[CountRow]:
    for number, row in enumerate(table.rows()):
        views, clicks = row.integer("views"), row.integer("clicks")
        if min(views, clicks) < 0:
            raise row.error(f"{'views' if views < 0 else 'clicks'} cannot be negative")
        if clicks > views:
            raise row.error(f"clicks ({clicks}) exceed views ({views})")
        if number >= MAX_ENTRIES:
            raise row.error(f"more than {MAX_ENTRIES:,} rows; split the file by experiment")
        bucket = CONTROL if row["bucket"].casefold() == CONTROL else row["bucket"]
        yield CountRow((row["experiment"], row["period"], bucket), (views, clicks), row)


def read_counts(
    path: str | Path, tell: Callable[[str], object] = lambda note: None, **options: Any
) -> dict[str, Periods]:
    """Rows of totals are left out, and `tell` hears of them."""
    table = Table(path, COLUMNS, **options)
    experiments: dict[str, Counts] = {}
    examples: dict[str, Row] = {}  # a row for each period

    def add(one: CountRow) -> None:
        row, bucket = one.row, one.labels[2]
        experiment, period, _ = row.text("experiment"), row.text("period"), row.text("bucket")
        counts = experiments.setdefault(experiment, {}).setdefault(period, {})
        if bucket in counts:
            raise row.error(
                f"a duplicate row for experiment {quoted(experiment)}, period {quoted(period)} "
                f"and bucket {quoted(bucket)}"
            )
        counts[bucket] = one.counts
        examples.setdefault(period, row)

    doubtful: list[CountRow] = []
    for one in _count_rows(table):
        (doubtful.append if any(one.summed_over()) else add)(one)
    for one in (kept := no_totals_after_all(doubtful, experiments)):
        add(one)
    totals = len(doubtful) - len(kept)
    for periods in experiments.values():
        totals += sum(len(periods.pop(period)) for period in list(summing_periods(periods)))
    if totals:
        tell(f"Left out {counted(totals, 'row')} of totals.")
    if not experiments:
        raise TableError(f"{table.name} has no rows.")
    entries = 0
    for experiment, periods in experiments.items():
        buckets = {bucket for counts in periods.values() for bucket in counts}
        where = f"{table.name}: experiment {quoted(experiment)}"
        if CONTROL not in buckets:
            found = ", ".join(quoted(bucket) for bucket in sorted(buckets)[:5])
            raise TableError(f"{where} has no bucket named {CONTROL!r}, only {found}.")
        entries += len(buckets) * len(periods)
        if entries > MAX_ENTRIES:
            raise TableError(f"{where} takes periods times buckets past {MAX_ENTRIES:,}.")
    sort_keys = {period: _sort_key(row) for period, row in examples.items()}
    return {
        experiment: {period: periods[period] for period in _in_order(list(periods), sort_keys)}
        for experiment, periods in experiments.items()
    }


def _sort_key(row: Row) -> float | None:
    if _NUMBER.fullmatch(row["period"]):
        return float(row["period"])
    try:
        return row.time("period").timestamp()
    except RowError:  # not a date; an ambiguous one is a TableError, and asks for --date-order
        return None


def _numbers_in(period: str) -> list[int]:
    """The year first, as in "week 3 2025"."""
    return sorted(map(int, _DIGITS.findall(period)), key=lambda number: not 1970 <= number <= 2200)


def _in_order(periods: list[str], sort_keys: dict[str, float | None]) -> list[str]:
    """Numbers, dates and labels such as "week 9" are sorted; others keep the file's order."""
    keys = {period: key for period in periods if (key := sort_keys[period]) is not None}
    if len(keys) == len(periods):
        return sorted(periods, key=keys.__getitem__)
    if len({_DIGITS.sub("0", period.casefold()) for period in periods}) == 1:
        return sorted(periods, key=_numbers_in)
    return periods
