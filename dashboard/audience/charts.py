from datetime import date, datetime, time
from itertools import pairwise
from typing import Any

from django.utils import timezone

from dashboard.shell.charts import Chart, line, shorten, time_axis

Row = dict[str, Any]
BAR_HEIGHT = 30


def words(theme: Row) -> str:
    return ", ".join(theme["words"])


def _bars(label: str, names: list[str], traces: list[Row], axis: Row, **layout: Any) -> Chart:
    """Rows are numbered, not named, since two may have the same name."""
    rows = list(range(len(names)))
    ticks = {"tickvals": rows, "ticktext": [shorten(name, 30) for name in names]}
    return Chart(
        label,
        [{"type": "bar", "orientation": "h", "y": rows, "customdata": names, **t} for t in traces],
        {
            "xaxis": {"showgrid": True, "showline": False, "nticks": 5, "tickangle": 0, **axis},
            "yaxis": {"autorange": "reversed", "showgrid": False, **ticks},
            "hovermode": "closest",
            **layout,
        },
        70 + BAR_HEIGHT * len(names),
    )


def trends(days: list[str], themes: list[Row]) -> Chart:
    known = [n for n in range(len(days)) if any(theme["trend"][n] is not None for theme in themes)]
    first, zone = min(known, default=0), timezone.get_current_timezone()
    noons = [datetime.combine(date.fromisoformat(day), time(12), zone) for day in days[first:]]
    x, axis = time_axis(noons, daily=True)
    return Chart(
        "How much was published on each chosen theme, day by day",
        [
            trace
            for n, theme in enumerate(themes, 1)
            for trace in line(words(theme), x, theme["trend"][first:], f"@{n}")
        ],
        {
            "xaxis": axis,
            "yaxis": {"zeroline": True, "zerolinecolor": "@muted", "hoverformat": "+.2f"},
        },
        320,
    )


def demand(themes: list[Row]) -> Chart:
    series = (("demand", "Share of reading", "@1"), ("supply", "Share of articles", "@muted"))
    return _bars(
        "Each theme's share of reading against its share of published articles",
        [", ".join(theme["words"][:3]) for theme in themes],
        [
            {
                "name": name,
                "x": [theme[key] for theme in themes],
                "marker": {"color": colour},
                "hovertemplate": "%{customdata}: %{x:.1%}",
            }
            for key, name, colour in series
        ],
        {"tickformat": ".0%"},
    )


def perplexity(curve: list[list[float]]) -> Chart:
    counts, values = zip(*curve, strict=True)
    return Chart(
        "How badly unseen articles are predicted, for each number of themes",
        [
            {
                "type": "scatter",
                "mode": "lines+markers",
                "name": "Perplexity",
                "x": counts,
                "y": values,
            }
        ],
        {"xaxis": {"title": {"text": "Themes"}}, "yaxis": {"title": {"text": "Perplexity"}}},
    )


def dendrogram(linkage: str, tree: Row, cutoff: float) -> Chart:
    x, y = ([v for link in tree[axis] for v in (*link, None)] for axis in "xy")
    lowest = min(link[1] for link in tree["y"])
    top = max(max(link[1] for link in tree["y"]), cutoff)
    bottom = min(lowest, cutoff)
    margin = max(0.02, (top - bottom) / 4)
    level = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": cutoff, "y1": cutoff}
    return Chart(
        f"Dendrogram of the last merges under {linkage} linkage",
        [
            {
                "type": "scatter",
                "mode": "lines",
                "x": x,
                "y": y,
                "line": {"color": "@1", "width": 1.5},
                "hoverinfo": "skip",
            }
        ],
        {
            "xaxis": {
                "tickvals": list(range(5, 10 * len(tree["sizes"]), 10)),
                "ticktext": tree["sizes"],
                "range": [0, 10 * len(tree["sizes"])],
                "tickangle": -90,
                "title": {"text": "Readers in each branch"},
            },
            "yaxis": {
                "range": [max(0, bottom - margin), top + margin / 4],
                "title": {"text": "Distance"},
            },
            "shapes": [{**level, "line": {"color": "@2", "dash": "dot", "width": 1.5}}],
        },
        240,
    )


def ages(clusters: list[Row], edges: list[int]) -> Chart | None:
    bands = [
        f"Under {edges[0]}",
        *(f"{a}–{b - 1}" for a, b in pairwise(edges)),
        f"{edges[-1]}+",
    ]
    traces = [
        {
            "type": "bar",
            "name": f"Cluster {n}",
            "x": bands,
            "y": [count / sum(cluster["ages"]) for count in cluster["ages"]],
            "marker": {"color": f"@{n}"},
        }
        for n, cluster in enumerate(clusters, 1)
        if cluster["ages"]
    ]
    layout = {"xaxis": {"type": "category"}, "yaxis": {"tickformat": ".0%"}}
    return (
        Chart("The ages of the biggest clusters' readers", traces, layout, 220) if traces else None
    )


def performance(segments: list[Row]) -> Chart:
    def upright(x: float, dash: str) -> Row:
        line = {"color": "@ink", "width": 1, "dash": dash}
        return {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "x0": x, "x1": x, "line": line}

    return _bars(
        "Each segment's clicks per reader, against the average of the segments",
        [segment["label"] for segment in segments],
        [
            {
                "x": [segment["performance"] for segment in segments],
                "marker": {"color": ["@bad" if s["underserved"] else "@1/0.55" for s in segments]},
                "hovertemplate": "%{customdata}: %{x:.2f}<extra></extra>",
            }
        ],
        {},
        shapes=[upright(segments[0]["average"], "solid"), upright(segments[0]["threshold"], "dot")],
    )
