"""Plotly charts of simulated runs."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import plotly.graph_objects as go

from experiments.engine.policies.base import Floats
from experiments.engine.simulation.regret import Result


def run_charts(runs: Mapping[str, Sequence[Result]], warmup_hours: float) -> list[go.Figure]:
    """Hour by hour, for each policy's results over the same seeds."""
    rates = _chart("Clicks per page view", ".1%", warmup_hours)
    lost = _chart("Clicks lost against the oracle, so far", ",.0f", warmup_hours)
    best = _chart("Pages that lead with the best story", ".0%", warmup_hours)
    for name, results in runs.items():
        views = _total(results, None)
        regret = _total(results, "oracle_ctr") - _total(results, "ctr")
        rates.add_scatter(y=_per_view(results, "ctr"), name=name)
        lost.add_scatter(x=np.arange(len(views)) + 1, y=regret.cumsum() / len(results), name=name)
        best.add_scatter(y=_per_view(results, "best_share"), name=name)
    for figure, name, dash in (("oracle_ctr", "Oracle", "dash"), ("random_ctr", "Random", "dot")):
        line = {"color": "grey", "dash": dash}
        rates.add_scatter(y=_per_view(results, figure), name=name, line=line)
    return [rates, lost, best]


def write_charts(path: Path, charts: Sequence[go.Figure]) -> None:
    """One HTML file that needs no network."""
    parts = [
        chart.to_html(full_html=False, include_plotlyjs=not number, default_height=450)
        for number, chart in enumerate(charts)
    ]
    head = '<!doctype html><meta charset="utf-8"><title>Simulated results</title>'
    path.write_text(head + "".join(parts), "utf-8")


def _chart(title: str, ticks: str, warmup_hours: float) -> go.Figure:
    chart = go.Figure(
        layout={
            "title": f"{title} (simulated)",
            "template": "plotly_white",
            "showlegend": True,
            "xaxis_title": "Hours",
            "yaxis": {"tickformat": ticks, "rangemode": "tozero"},
        }
    )
    if warmup_hours:
        chart.add_vrect(
            0, warmup_hours, fillcolor="grey", opacity=0.1, line_width=0, annotation_text="Warm-up"
        )
    return chart


def _total(results: Sequence[Result], figure: str | None) -> Floats:
    parts = [r.hourly["views"] * (r.hourly[figure] if figure else 1) for r in results]
    return np.asarray(np.nansum(parts, 0))


def _per_view(results: Sequence[Result], figure: str) -> Floats:
    with np.errstate(invalid="ignore"):
        return _total(results, figure) / _total(results, None)
