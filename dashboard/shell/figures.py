"""The charts and cells that the desk and the reports share."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from django.utils.html import format_html

from dashboard.shell import charts, formats
from dashboard.shell.charts import PERCENT_AXIS, Chart
from dashboard.shell.pages import url
from dashboard.shell.tables import Cell, PageColumn, PageTable
from experiments.analytics.lift import ExtraClicks
from experiments.analytics.performance import CONTROL, FROZEN, MUTED, PINNED, TrafficReport
from experiments.analytics.totals import ArticleLabels, Totals, relative
from newsroom.models import Site, Slot

MIN_VIEWS = 20  # a point on fewer is noise, unless there is nothing else
MAX_LINES = 6
MEASURE_COLUMNS = [
    PageColumn("Views", "number"),
    PageColumn("Clicks", "number", wide_only=True),
    PageColumn("CTR", "percent"),
    PageColumn("Engaged time", "duration", wide_only=True),
]


def measures(totals: Totals) -> list[Any]:
    return [totals.views, totals.clicks, totals.ctr, totals.engaged_time]


class Stories(ArticleLabels):
    def __init__(self, site: Site, ids: Iterable[str]) -> None:
        super().__init__(site, ids)
        self._base = url(site, "articles")

    def href(self, cms_id: str) -> str:
        pk = self[cms_id].pk
        return f"{self._base}{pk}/" if pk else ""  # reversing thousands of URLs is slow

    def cell(self, cms_id: str, note: str = "") -> Cell:
        return Cell(self[cms_id].title, self.href(cms_id), note)


def rates(series: list[Totals], measure: str = "ctr") -> list[float | None]:
    least = min(MIN_VIEWS, max(totals.views for totals in series))
    return [getattr(totals, measure) if totals.views >= least else None for totals in series]


def bucket_chart(traffic: TrafficReport, slots: list[Slot], height: int = 260) -> dict[str, Any]:
    """Of the first slot with views: buckets compare fairly only within one."""
    period = traffic.period
    for slot in slots:
        series = traffic.series.get(slot.pk, {})
        views = {share: sum(t.views for t in steps) for share, steps in series.items()}
        shares = [
            s
            for s in sorted(views, key=lambda s: -views[s])
            if views[s] and s not in (PINNED, MUTED)
        ]
        if shares:
            break
    else:
        return {}
    shares = [s for s in shares if s != CONTROL][:MAX_LINES] + [CONTROL] * (CONTROL in shares)
    names = [share.name for share in shares]
    x, axis = charts.time_axis(traffic.steps, period.daily)
    data = []
    for n, share in enumerate(shares, 1):
        colour = {CONTROL: "@muted", FROZEN: "@ink"}.get(share, f"@{n}")
        label = share.name if names.count(share.name) == 1 else ", ".join(filter(None, share))
        data += charts.line(
            charts.shorten(label, 28), x, rates(series[share]), colour, period.running
        )
    layout = {"xaxis": axis, "yaxis": PERCENT_AXIS, "showlegend": True}
    chart = Chart(f"Click-through rate over time for {', '.join(names)}", data, layout, height)
    return {"bucket_chart": chart, "bucket_slot": slot}


def story_table(site: Site, totals: Mapping[str, Totals], most: int | None) -> PageTable:
    views = sum(counts.views for counts in totals.values()) or 1
    ranked = sorted(totals, key=lambda article: -totals[article].views)[:most]
    stories = Stories(site, ranked)
    columns = [PageColumn("Story", "title"), PageColumn("Id", csv_only=True), *MEASURE_COLUMNS]
    rows = [[stories.cell(a), a, *measures(totals[a]), totals[a].views / views] for a in ranked]
    share = PageColumn("Share of views", "percent", wide_only=True)
    return PageTable(
        "stories", [*columns, share], rows, "Stories", unlisted=len(totals) - len(rows)
    )


def story_chart(site: Site, totals: Mapping[str, Totals], count: int = 8) -> Chart | None:
    """Labels sit above the bars, which leaves a phone the whole width for both."""
    views = sum(counts.views for counts in totals.values())
    if not views:
        return None
    top = sorted(totals.items(), key=lambda item: -item[1].views)[:count]
    stories = ArticleLabels(site, dict(top))
    bars = {"type": "bar", "orientation": "h", "y": list(range(len(top))), "width": 0.26}
    hovers = [
        f"{c.views:,} views · {c.clicks:,} clicks · {formats.percent(c.views / views)} of views"
        for _, c in top
    ]
    bars |= {"hovertext": hovers, "hoverinfo": "text"}
    data = [
        {**bars, "name": "Views", "x": [c.views for _, c in top], "marker": {"color": "@1/0.4"}},
        {**bars, "name": "Clicks", "x": [c.clicks for _, c in top], "marker": {"color": "@1"}},
    ]
    label = {"xref": "paper", "showarrow": False, "yshift": 14, "borderpad": 0}
    notes = [
        {**label, "y": n, "x": side, "xanchor": anchor, "text": text, "font": {"color": colour}}
        for n, (article, counts) in enumerate(top)
        for side, anchor, text, colour in (
            (0, "left", charts.shorten(stories[article].title, 38), "@ink"),
            (1, "right", formats.percent(counts.views / views, 0), "@text"),
        )
    ]
    layout = {
        "barmode": "overlay",
        "hovermode": "y",
        "annotations": notes,
        "margin": {"l": 0, "r": 0},
        "xaxis": {"nticks": 5},
        "yaxis": {"visible": False, "range": [len(top) - 0.6, -0.7]},
    }
    return Chart(
        "Views, clicks and share of the most seen stories", data, layout, 64 + 38 * len(top)
    )


def between(low: Any, high: Any, shown: Any = formats.change) -> str:
    return "" if low is None or high is None else f"{shown(low)} to {shown(high)}"


def lift_tile(gain: ExtraClicks | None) -> dict[str, str]:
    if not gain:
        return {"value": formats.NOTHING, "note": "Too little data yet"}
    lift = gain.lift
    note = between(lift.low, lift.high, lambda value: formats.change(value, 0))
    return {
        "value": formats.change(lift.estimate, 0),
        "note": f"Range {note}",
    }


def changed(measure: str, now: Totals, before: Totals) -> Cell:
    """A rate with its change since the period before, in colour if chance does not explain it."""
    value = getattr(now, measure)
    delta = relative(value, getattr(before, measure))
    events = (now.clicks, before.clicks) if measure == "ctr" else (now.reads, before.reads)
    if delta is None:
        return Cell(value)
    clear = all(events) and abs(delta) > max(2 * math.sqrt(sum(1 / n for n in events)), 0.005)
    shown = formats.percent(value) if measure == "ctr" else formats.duration(value)
    way = ("up" if delta > 0 else "down") if clear else ""
    beside = '{}<span class="delta beside {}">{}</span>'
    return Cell(value, shown=format_html(beside, shown, way, formats.change(delta, 0)))
