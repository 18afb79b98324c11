from collections import Counter

from dashboard.shell import charts, figures
from dashboard.shell.charts import Chart
from experiments.analytics.slot_history import Leads
from experiments.core.periods import Period

CHARTED = 7


def lead_chart(period: Period, leads: Leads, stories: figures.Stories) -> Chart:
    hours = period.steps()
    x, axis = charts.time_axis(hours)
    shares: dict[str, list[float]] = {}
    for n, hour in enumerate(hours):
        total = sum(counts.views for counts in leads.get(hour, {}).values())
        for article, counts in leads.get(hour, {}).items():
            shares.setdefault(article, [0.0] * len(hours))[n] = counts.views / total
    top = {a for a, _ in Counter({a: sum(s) for a, s in shares.items()}).most_common(CHARTED)}
    peaks = sorted(top, key=lambda article: shares[article].index(max(shares[article])))
    series = [
        (charts.shorten(stories[a].title, 34), shares[a], f"@{n}") for n, a in enumerate(peaks, 1)
    ]
    if rest := [share for article, share in shares.items() if article not in top]:
        series.append(("Others", list(map(sum, zip(*rest, strict=True))), "@muted/0.35"))
    bars = [
        {
            "type": "bar",
            "name": name,
            "x": x,
            "y": [v or None for v in y],
            "marker": {"color": colour},
        }
        for name, y, colour in series
    ]
    layout = {
        "barmode": "stack",
        "bargap": 0.12,
        "showlegend": True,
        "legend": {"y": -0.14, "yanchor": "top"},
        "xaxis": axis,
        "yaxis": {"tickformat": ".0%", "range": [0, 1]},
    }
    return Chart("Each story’s share of the lead, hour by hour", bars, layout, 360)
