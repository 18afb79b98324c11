"""Results over any period, against the period before."""

from datetime import date, timedelta
from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils import timezone

from dashboard.conversions.parts import with_total
from dashboard.performance.tables import bucket_cell, cut_table, group_tables, lift_table
from dashboard.shell import charts, figures, formats
from dashboard.shell.charts import Chart
from dashboard.shell.pages import Request, page
from dashboard.shell.tables import PageColumn, PageTable
from experiments.analytics import lift
from experiments.analytics.article_groups import ArticleGroups
from experiments.analytics.performance import Breakdown, TrafficReport
from experiments.analytics.sections import Sections
from experiments.analytics.totals import relative
from experiments.core.periods import Period
from experiments.core.served import Device
from experiments.segments.naming import segment_names
from newsroom.models import Site, Slot
from newsroom.time_zones import with_zone

RANGES = {
    "today": "Today",
    "yesterday": "Yesterday",
    "24h": "24 hours",
    "7": "7 days",
    "30": "30 days",
}
MEASURES = {"ctr": "CTR", "engaged_time": "Engaged time", "views": "Views", "clicks": "Clicks"}
MAX_DAYS = 1100


class DateRangeForm(forms.Form):
    first = forms.DateField(label="From", widget=forms.DateInput({"type": "date"}))
    last = forms.DateField(
        label="To", help_text=with_zone(), widget=forms.DateInput({"type": "date"})
    )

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


def _period(request: Request) -> tuple[Period, str, DateRangeForm]:
    zone, now, today = request.site.zone, timezone.now().timestamp(), timezone.localdate()
    form = DateRangeForm(request.GET) if "first" in request.GET else None
    if form and form.is_valid():
        first, last = form.cleaned_data["first"], min(form.cleaned_data["last"], today)
        return Period.of_days(first, last, zone, now), "", form
    chosen = request.GET.get("range", "")
    chosen = chosen if chosen in RANGES else "7"
    last = today - timedelta(chosen == "yesterday")
    first = last - timedelta(int(chosen) - 1 if chosen.isdigit() else 0)
    form = form or DateRangeForm(initial={"first": first.isoformat(), "last": last.isoformat()})
    if chosen == "24h":
        return Period.last_24_hours(zone, now), chosen, form
    return Period.of_days(first, last, zone, now), chosen, form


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


def _story_table(site: Site, cuts: Breakdown, most: int | None = None) -> PageTable:
    table = figures.story_table(site, cuts.by_story, most)
    return with_total(table, (cuts.by_story[row[1]].conversions for row in table.rows))


def _report(request: Request, slots: list[Slot], period: Period, measure: str) -> dict[str, object]:
    ids = [slot.pk for slot in slots]
    now = TrafficReport(ids, period)
    if not now.by_slot:
        return {}
    before = TrafficReport(ids, period.before(), period.daily)
    cuts, past = Breakdown(ids, period), Breakdown(ids, period.before())
    groups = ArticleGroups(request.site, [*cuts.by_story, *past.by_story])
    sections = Sections(request.site, ids, groups.sections)
    names = {slot.pk: slot.name for slot in slots}
    segments = segment_names(request.site, retired=True)
    total, earlier = now.total(), before.total()
    gains = lift.gains(slots, now.arms)
    gain = gains.page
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
        "lifts": lift_table(slots, gains),
        "stories": _story_table(request.site, cuts, 15),
        "guards": lift.conversion_guards(slots, period, gain),
        "cuts": [
            cut_table(
                "section",
                sections.totals(period, cuts.by_story),
                sections.totals(before.period, past.by_story),
            ),
            *group_tables(groups, cuts.by_story, past.by_story),
            cut_table(
                "segment",
                cuts.by_segment,
                past.by_segment,
                lambda n: segments.get(n, f"Segment {n}"),
            ),
            cut_table("slot", now.by_slot, before.by_slot, names.__getitem__),
            cut_table(
                "device", cuts.by_device, past.by_device, lambda n: Device(n).name.capitalize()
            ),
            cut_table("position", cuts.by_position, past.by_position, "Position {}".format),
            cut_table("bucket", now.by_bucket, before.by_bucket, bucket_cell),
        ],
    }


@page("performance")
def performance(request: Request) -> HttpResponse:
    period, chosen, form = _period(request)
    all_slots = list(request.site.slots.all())
    slots = [slot for slot in all_slots if slot.name == request.GET.get("slot")] or all_slots
    if request.GET.get("csv") == "stories":  # the longest file is spared the rest of the page
        cuts = Breakdown([slot.pk for slot in slots], period)
        request.export = _story_table(request.site, cuts)
        return HttpResponse()
    measure = request.GET.get("measure", "")
    measure = measure if measure in MEASURES else "ctr"
    context: dict[str, object] = {"period": period, "last": period.end - 1, "form": form}
    context |= {"ranges": RANGES, "range": chosen, "measures": MEASURES, "measure": measure}
    context |= {"all_slots": all_slots, **_report(request, slots, period, measure)}
    context["has_conversions"] = request.site.conversion_names.exists()
    return render(request, "dashboard/performance.html", context)


urlpatterns = [path("performance/", performance, name="performance")]
