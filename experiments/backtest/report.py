"""How well each ranking predicted the log, with intervals."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from experiments.engine.policies.base import Floats

RANKINGS = {"abovefold": "Abovefold", "one_ranking": "One ranking", "most_read": "Most read"}
WARM_UP = 0.2  # the share of the log that is only learned from
BLOCKS = 24
LEAST_BLOCK = 10
RESAMPLES = 2000
BAR = 30
CAVEAT = (
    "This measures prediction, not lift: how well each ranking foresaw what readers chose from"
    " the pages that they really got. Only a live test shows how many more clicks it would bring."
)


def auc(scores: Floats, clicked: list[bool]) -> Floats:
    """For each ranking, the chance that it puts a clicked story above another. Ties count half."""
    chosen = np.array(clicked)
    areas = []
    for row in scores:
        others = np.sort(row[~chosen])
        below = others.searchsorted(row[chosen]) + others.searchsorted(row[chosen], "right")
        areas.append(below.mean() / (2 * len(others)))
    return np.array(areas)


def top_clicked(scores: Floats, clicked: list[bool]) -> Floats:
    best = scores == scores.max(axis=1, keepdims=True)
    return np.asarray(best @ np.array(clicked, float) / best.sum(axis=1))


@dataclass
class Measure:
    name: str
    title: str
    unit: str
    times: Floats
    values: Floats  # [case, ranking]

    def blocks(self) -> list[tuple[float, Floats]]:
        """Neighbouring cases share stories and readers, so stretches of time are resampled."""
        count = max(min(BLOCKS, len(self.times) // LEAST_BLOCK), 1)
        parts = np.array_split(np.arange(len(self.times)), count)
        return [(self.times[p].mean(), self.values[p].mean(axis=0)) for p in parts if len(p)]

    def summary(self, seed: int) -> dict[str, Any]:
        found: dict[str, Any] = {"cases": len(self.times)}
        if not len(self.times):
            return found
        means = self.values.mean(axis=0)
        blocks = np.array([values for _, values in self.blocks()])
        draws = np.random.default_rng(seed).integers(len(blocks), size=(RESAMPLES, len(blocks)))
        samples = blocks[draws].mean(axis=1) if len(blocks) >= BLOCKS / 3 else blocks[:0]
        for column, name in enumerate(RANKINGS):
            found[name] = _estimate(means[column], samples[:, column])
            if column and means[column]:
                ratios = samples[:, 0] / samples[:, column] if samples[:, column].all() else []
                found[f"over_{name}"] = _estimate(means[0] / means[column], np.array(ratios))
        return found

    def text(self, summary: dict[str, Any]) -> str:
        if not summary["cases"]:
            return f"{self.title}: no {self.unit} to measure it on."
        lines = [f"{self.title}, on {summary['cases']:,} {self.unit}"]
        longest = max(summary[name]["value"] for name in RANKINGS) or 1
        for name, label in RANKINGS.items():
            bar = "#" * round(BAR * summary[name]["value"] / longest)
            lines.append(f"  {label:12} {bar:{BAR}} {_worded(summary[name], '.3f')}")
        for name, label in RANKINGS.items():
            if ratio := summary.get(f"over_{name}"):
                lines.append(f"  Abovefold over {label.lower()}: {_worded(ratio, '.2f')}")
        return "\n".join(lines)


def _estimate(value: float, samples: Floats) -> dict[str, float | None]:
    low, high = np.quantile(samples, [0.025, 0.975]).tolist() if len(samples) else (None, None)
    return {"value": float(value), "low": low, "high": high}


def _worded(estimate: dict[str, Any], style: str) -> str:
    value, low, high = estimate.values()
    span = "too few for an interval" if low is None else f"{low:{style}} to {high:{style}}"
    return f"{value:{style}} ({span})"


def write_charts(path: Path, measures: list[Measure]) -> None:
    """One HTML file that needs no network."""
    import plotly.graph_objects as go

    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>Backtest</title>',
        f'<body style="font-family: sans-serif"><h1>Backtest</h1><p>{CAVEAT}</p>',
    ]
    for number, measure in enumerate(measures):
        blocks = measure.blocks()
        layout = {"title": measure.title, "template": "plotly_white", "xaxis_title": "Time, UTC"}
        chart = go.Figure(layout=layout)
        times = [datetime.fromtimestamp(time, UTC) for time, _ in blocks]
        for column, label in enumerate(RANKINGS.values()):
            values = [float(values[column]) for _, values in blocks]
            chart.add_scatter(x=times, y=values, name=label, mode="lines+markers")
        options = {"include_plotlyjs": not number, "div_id": measure.name, "default_height": 450}
        parts.append(chart.to_html(full_html=False, **options))
    path.write_text("".join(parts), "utf-8")
