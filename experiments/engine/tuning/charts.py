"""Plotly charts of a sweep."""

import plotly.graph_objects as go

from experiments.engine.policies import POLICY_SETTINGS
from experiments.engine.tuning.sweep import Tuning


def sweep_charts(tuning: Tuning) -> list[go.Figure]:
    """One chart for each swept number, with a line for each policy that takes it."""
    charts: dict[str, go.Figure] = {}
    for sweep in tuning.sweeps:
        if POLICY_SETTINGS[setting := sweep.setting].is_switch:
            continue
        if setting not in charts:
            charts[setting] = go.Figure(
                layout={
                    "title": f"Clicks per page view by {setting} (simulated)",
                    "template": "plotly_white",
                    "showlegend": True,
                    "xaxis": {"title": setting, "type": "category"},
                    "yaxis_tickformat": ".2%",
                }
            )
        values, ctrs = [p.value for p in sweep.points], [p.ctr for p in sweep.points]
        charts[setting].add_scatter(x=values, y=ctrs, name=sweep.policy)
    for chart in charts.values():
        values = chart.data[0].x
        level = [tuning.auto_in_sweep] * len(values)
        chart.add_scatter(x=values, y=level, name="auto", mode="lines", line_dash="dash")
    return list(charts.values())
