from collections.abc import Sequence
from datetime import date, datetime, time
from itertools import pairwise

from django.utils import timezone

from dashboard.shell.charts import Chart, line, time_axis
from experiments.engine.segmentation.stored_types import Demographics, Dendrogram, ThemeStats


def words(theme: ThemeStats) -> str:
    return ", ".join(theme["words"])


def trends(days: list[str], themes: list[ThemeStats]) -> Chart:
    known = [n for n in range(len(days)) if any(theme["trend"][n] is not None for theme in themes)]
    first, zone = min(known, default=0), timezone.get_current_timezone()
    noons = [datetime.combine(date.fromisoformat(day), time(12), zone) for day in days[first:]]
    x, axis = time_axis(noons, daily=True)
    traces = []
    for n, theme in enumerate(themes, 1):
        traces += line(words(theme), x, theme["trend"][first:], f"@{n}")
    y_axis = {"zeroline": True, "zerolinecolor": "@muted", "hoverformat": "+.2f"}
    label = "How much was published on each chosen theme, day by day"
    return Chart(label, traces, {"xaxis": axis, "yaxis": y_axis}, 320)


def perplexity(curve: list[list[float]]) -> Chart:
    counts, values = zip(*curve, strict=True)
    trace = {"type": "scatter", "mode": "lines+markers", "name": "Perplexity"}
    return Chart(
        "How badly unseen articles are predicted, for each number of themes",
        [{**trace, "x": counts, "y": values}],
        {"xaxis": {"title": {"text": "Themes"}}, "yaxis": {"title": {"text": "Perplexity"}}},
    )


def dendrogram(linkage: str, tree: Dendrogram, cutoff: float) -> Chart:
    x, y = ([v for link in links for v in (*link, None)] for links in (tree["x"], tree["y"]))
    heights = [cutoff, *(height for _, height, _, _ in tree["y"])]
    bottom, top = min(heights), max(heights)
    margin = max(0.02, (top - bottom) / 4)
    stroke = {"color": "@1", "width": 1.5}
    level = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": cutoff, "y1": cutoff}
    return Chart(
        f"Dendrogram of the last merges under {linkage} linkage",
        [{"type": "scatter", "mode": "lines", "x": x, "y": y, "line": stroke, "hoverinfo": "skip"}],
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


def ages(clusters: list[Demographics], edges: Sequence[int]) -> Chart | None:
    bands = [f"Under {edges[0]}", *(f"{a}–{b - 1}" for a, b in pairwise(edges)), f"{edges[-1]}+"]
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
