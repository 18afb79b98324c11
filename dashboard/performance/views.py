"""Results over any period, against the period before."""

from collections.abc import Callable, Mapping
from datetime import date, timedelta
from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils import timezone

from dashboard.shell import charts, figures, formats
from dashboard.shell.charts import Chart
from dashboard.shell.pages import Request, page
from dashboard.shell.tables import Cell, PageColumn, PageTable
from experiments.analytics import lift
from experiments.analytics.performance import (
    Breakdown,
    BucketLabel,
    TrafficReport,
    articles_seen,
    as_totals,
)
from experiments.analytics.totals import Totals, relative
from experiments.core.bulk import Sums
from experiments.core.periods import Period
from experiments.core.served import Device
from experiments.engine.stats.verdict import LABELS, MARGIN, kind_of
from experiments.segments.naming import segment_names
from newsroom.models import Slot

RANGES = {"today": "Today", "24h": "24 hours", "7": "7 days", "30": "30 days"}
MEASURES = {"ctr": "CTR", "engaged_time": "Engaged time", "views": "Views", "clicks": "Clicks"}
MAX_DAYS = 1100


class Days(forms.Form):
    first = forms.DateField(label="From", widget=forms.DateInput({"type": "date"}))
    last = forms.DateField(label="To", widget=forms.DateInput({"type": "date"}))

    def clean(self) -> None:
        first, last = self.cleaned_data.get("first"), self.cleaned_data.get("last")
        if not (first and last):
            return
        if last < first:
            self.add_error("last", "The last day is before the first.")
        elif not date(2000, 1, 1) <= first <= timezone.localdate():
            self.add_error("first", "Choose a day from 2000 up to today.")
        elif (min(last, timezone.localdate()) - first).days >= MAX_DAYS:
            self.add_error("first", f"Choose at most {MAX_DAYS:,} days.")


def _period(request: Request) -> tuple[Period, str, Days]:
    zone, now, today = request.site.zone, timezone.now().timestamp(), timezone.localdate()
    form = Days(request.GET) if "first" in request.GET else None
    if form and form.is_valid():
        first, last = form.cleaned_data["first"], min(form.cleaned_data["last"], today)
        return Period.of_days(first, last, zone, now), "", form
    chosen = request.GET.get("range", "")
    chosen = chosen if chosen in RANGES else "7"
    first = today - timedelta(int(chosen) - 1 if chosen.isdigit() else 0)
    form = form or Days(initial={"first": first.isoformat(), "last": today.isoformat()})
    if chosen == "24h":
        return Period.last_24_hours(zone, now), chosen, form
    return Period.of_days(first, today, zone, now), chosen, form


def _trend_chart(now: TrafficReport, before: TrafficReport, measure: str) -> Chart:
    x, axis = charts.time_axis(now.steps, now.period.daily)

    def values(traffic: TrafficReport) -> list[Any]:
        if measure in ("views", "clicks"):
            return [getattr(totals, measure) for totals in traffic.by_step]
        return figures.rates(traffic.by_step, measure)

    data = charts.line("This period", x, values(now), unfinished=now.period.running)
    if before.by_slot:
        past = values(before)[: len(x)]
        data = charts.line("The period before", x[: len(past)], past, "@muted/0.7") + data
    plain = {"rangemode": "tozero", "hoverformat": ",.0f"}
    y = {"ctr": charts.PERCENT_AXIS, "engaged_time": {**plain, "ticksuffix": " s"}}
    layout = {"xaxis": axis, "yaxis": y.get(measure, plain), "showlegend": True}
    return Chart(f"{MEASURES[measure]} over time, against the period before", data, layout)


def _cut(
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


def _bucket_cell(share: BucketLabel) -> Cell:
    return Cell(", ".join(filter(None, share)), note=share.experiment, shown=share.name)


def _sections(stories: figures.Stories, totals: Mapping[str, Totals]) -> dict[str, Totals]:
    sums = Sums()
    for article, counts in totals.items():
        sums.add((stories[article].section or "No section",), counts)
    return as_totals(sums)


def _lift_table(slots: list[Slot], gains: Mapping[int, lift.ExtraClicks]) -> PageTable:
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


def _report(request: Request, slots: list[Slot], period: Period, measure: str) -> dict[str, Any]:
    ids = [slot.pk for slot in slots]
    now = TrafficReport(ids, period)
    if not now.by_slot:
        return {}
    before = TrafficReport(ids, period.before(), period.daily)
    cuts, past = Breakdown(ids, period), Breakdown(ids, period.before())
    stories = figures.Stories(request.site, articles_seen(ids, before.period.start, period.end))
    names = {slot.pk: slot.name for slot in slots}
    segments = segment_names(request.site, retired=True)
    total, earlier = now.total(), before.total()
    gains = lift.slot_gains(slots, now.arms)
    gain = lift.site_gain(gains)
    steps = [
        [t, *figures.measures(totals)] for t, totals in zip(now.steps, now.by_step, strict=True)
    ]
    return {
        "total": total,
        "change": {
            name: relative(getattr(total, name), getattr(earlier, name)) for name in MEASURES
        },
        "lift": figures.lift_tile(gain),
        "gain": gain,
        "extra_range": gain
        and "Range " + figures.between(gain.extra_low, gain.extra_high, formats.compact),
        "trend_chart": _trend_chart(now, before, measure),
        "steps": PageTable(
            "over-time", [PageColumn("From", "time"), *figures.MEASURE_COLUMNS], steps
        ),
        **figures.bucket_chart(now, slots),
        "lifts": _lift_table(slots, gains),
        "stories": figures.story_table(stories, cuts.by_story, 15),
        "cuts": [
            _cut("section", _sections(stories, cuts.by_story), _sections(stories, past.by_story)),
            _cut(
                "segment",
                cuts.by_segment,
                past.by_segment,
                lambda n: segments.get(n, f"Segment {n}"),
            ),
            _cut("slot", now.by_slot, before.by_slot, names.__getitem__),
            _cut("device", cuts.by_device, past.by_device, lambda n: Device(n).name.capitalize()),
            _cut("position", cuts.by_position, past.by_position, "Position {}".format),
            _cut("bucket", now.by_bucket, before.by_bucket, _bucket_cell),
        ],
    }


@page("performance")
def performance(request: Request) -> HttpResponse:
    period, chosen, form = _period(request)
    all_slots = list(request.site.slots.all())
    slots = [slot for slot in all_slots if slot.name == request.GET.get("slot")] or all_slots
    measure = request.GET.get("measure", "")
    measure = measure if measure in MEASURES else "ctr"
    context: dict[str, Any] = {
        "period": period,
        "before": period.before(),
        "last": period.end - 1,
        "form": form,
    }
    context |= {"ranges": RANGES, "range": chosen, "measures": MEASURES, "measure": measure}
    context |= {"all_slots": all_slots, **_report(request, slots, period, measure)}
    return render(request, "dashboard/performance.html", context)


urlpatterns = [path("performance/", performance, name="performance")]
