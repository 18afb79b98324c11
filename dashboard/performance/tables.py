from collections.abc import Callable, Mapping
from typing import Any

from dashboard.shell import figures, formats
from dashboard.shell.tables import Cell, PageColumn, PageTable
from experiments.analytics import lift
from experiments.analytics.performance import BucketLabel
from experiments.analytics.totals import Totals
from experiments.engine.stats.verdict import LABELS, MARGIN, kind_of
from newsroom.models import Slot


def cut_table(
    name: str,
    now: Mapping[Any, Totals],
    before: Mapping[Any, Totals],
    label: Callable[[Any], str | Cell] = str,
) -> PageTable:
    keys = sorted(now) if name == "position" else sorted(now, key=lambda key: -now[key].views)
    rows = []
    for key in keys:
        totals, past = now[key], before.get(key, Totals())
        cells = [label(key), totals.views, totals.clicks]
        for measure in ("ctr", "engaged_time"):
            cells += [figures.changed(measure, totals, past), getattr(past, measure)]
        rows.append(cells)
    views, _, ctr, engaged = figures.MEASURE_COLUMNS
    columns = [
        PageColumn(name.capitalize()),
        views,
        PageColumn("Clicks", "number", csv_only=True),
        ctr,
        PageColumn("CTR before", "percent", csv_only=True),
        engaged,
        PageColumn("Engaged time before", "duration", csv_only=True),
    ]
    return PageTable(f"{name}s", columns, rows, f"By {name}", limit=12)


def bucket_cell(bucket: BucketLabel) -> Cell:
    return Cell(", ".join(filter(None, bucket)), note=bucket.experiment, shown=bucket.name)


def lift_table(slots: list[Slot], gains: Mapping[int, lift.ExtraClicks]) -> PageTable:
    def verdict(gain: lift.ExtraClicks) -> Cell:
        kind = kind_of(gain.lift, MARGIN)
        return Cell(LABELS[kind], badge={"better": "good", "worse": "bad"}.get(kind, "plain"))

    rows = [
        [
            slot.name,
            verdict(gain),
            Cell(gain.lift.estimate, note=figures.between(gain.lift.low, gain.lift.high)),
            gain.lift.low,
            gain.lift.high,
            Cell(gain.extra, note=figures.between(gain.extra_low, gain.extra_high, formats.signed)),
        ]
        for slot in slots
        if (gain := gains.get(slot.pk))
    ]
    columns = [
        PageColumn("Slot"),
        PageColumn("Verdict", wide_only=True),
        PageColumn("Lift", "change"),
        PageColumn("Lift, low", "change", csv_only=True),
        PageColumn("Lift, high", "change", csv_only=True),
        PageColumn("Extra clicks", "signed"),
    ]
    note = "Clicks per page view against the holdout, with 95% ranges."
    if len(rows) > 1:
        note += " A lower slot can lose because the one above now takes the best stories."
    empty = "No slot had a holdout in this period. Set one under Slots to measure the lift."
    return PageTable("lift", columns, rows, "Lift over the editors’ order", note, empty)
