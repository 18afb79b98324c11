from typing import Any

from dashboard.shell.charts import Chart, Trace, shorten
from experiments.engine.insights.underserved import SegmentScore
from experiments.engine.segmentation.stored_types import ThemeStats

BAR_HEIGHT = 30


def _bars(label: str, names: list[str], traces: list[Trace], axis: Trace, **layout: Any) -> Chart:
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


def demand(themes: list[ThemeStats]) -> Chart:
    series = (
        ([theme["demand"] for theme in themes], "Share of reading", "@1"),
        ([theme["supply"] for theme in themes], "Share of articles", "@muted"),
    )
    return _bars(
        "Each theme's share of reading against its share of published articles",
        [", ".join(theme["words"][:3]) for theme in themes],
        [
            {
                "name": name,
                "x": shares,
                "marker": {"color": colour},
                "hovertemplate": "%{customdata}: %{x:.1%}",
            }
            for shares, name, colour in series
        ],
        {"tickformat": ".0%"},
    )


def performance(segments: list[SegmentScore]) -> Chart:
    def upright(x: float, dash: str) -> Trace:
        line = {"color": "@ink", "width": 1, "dash": dash}
        return {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "x0": x, "x1": x, "line": line}

    return _bars(
        "Each segment's clicks per reader, against the average of the segments",
        [segment.label for segment in segments],
        [
            {
                "x": [segment.performance for segment in segments],
                "marker": {"color": ["@bad" if s.underserved else "@1/0.55" for s in segments]},
                "hovertemplate": "%{customdata}: %{x:.2f}<extra></extra>",
            }
        ],
        {},
        shapes=[upright(segments[0].average, "solid"), upright(segments[0].threshold, "dot")],
    )
