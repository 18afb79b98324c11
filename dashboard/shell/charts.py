"""Plotly figures as plain data; charts.js draws them in the reader's light or dark colours.

Importing plotly's own classes would cost each web worker time and memory, and adds only checks.
A colour is "@1" to "@8" (a colour-blind-safe series), "@muted", "@ink", "@good" or "@bad",
optionally with an opacity: "@1/0.15".
"""

import html
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import orjson
from django.utils.safestring import SafeString

from dashboard.shell import formats

Trace = dict[str, Any]
_MARKUP = ("hovertemplate", "texttemplate")
_TICK_STEPS = (1, 2, 3, 6, 12, 24)


def _as_text(value: Any) -> Any:
    """Plotly reads tags in any string, so all are escaped but templates and SafeStrings."""
    if isinstance(value, str):
        return str(value) + "" if isinstance(value, SafeString) else html.escape(value, quote=False)
    if isinstance(value, dict):
        return {key: item if key in _MARKUP else _as_text(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_as_text(item) for item in value]
    return _as_text(value.tolist()) if hasattr(value, "tolist") else value


@dataclass
class Chart:
    """`label` says in words what it shows. Never put people's text in a hovertemplate."""

    label: str
    data: list[Trace]
    layout: dict[str, Any] = field(default_factory=dict)
    height: int = 260

    @property
    def json(self) -> str:
        return orjson.dumps(_as_text({"data": self.data, "layout": self.layout})).decode()


def shorten(title: str, length: int = 44) -> str:
    return title if len(title) <= length else title[: length - 1].rstrip() + "…"


def time_axis(times: Sequence[formats.Time], daily: bool = False) -> tuple[list[str], Trace]:
    """The x values and the axis for evenly spaced times, in the newsroom's time zone.

    Plotly's date axes know no zones, and would fold a 25-hour day onto itself.
    """
    moments = [formats.local(time) for time in times]
    days = [f"{moment:%a} {formats.day(moment)}" for moment in moments]
    labels = (
        days if daily else [f"{d} {formats.clock(m)}" for d, m in zip(days, moments, strict=True)]
    )
    hours = (moments[-1].timestamp() - moments[0].timestamp()) / 3600 if moments else 0
    firsts = [n for n, m in enumerate(moments) if n and m.date() != moments[n - 1].date()]
    if daily or hours > 60:
        ticks = [0, *firsts] if daily and moments else firsts
    else:
        step = next(step for step in _TICK_STEPS if hours / step <= 6)
        ticks = [
            n
            for n, moment in enumerate(moments)
            if hours < 2 or (moment.hour % step == 0 and moment.minute == 0 and not moment.fold)
        ]
    ticks = ticks[:: math.ceil(len(ticks) / 8) or 1]
    texts = [
        formats.day(moments[n]) if daily or n in firsts else formats.clock(moments[n])
        for n in ticks
    ]
    return labels, {
        "type": "category",
        "categoryorder": "array",
        "categoryarray": labels,
        "tickvals": ticks,
        "ticktext": texts,
        "tickangle": 0,
    }


def line(
    name: str, x: Sequence[Any], y: Sequence[Any], colour: str = "@1", unfinished: bool = False
) -> list[Trace]:
    """A line; with `unfinished`, its last stretch is dashed."""
    x, y = list(x), list(y)
    known = [not formats.missing(value) for value in y]
    # A point without neighbours would be invisible.
    alone = [
        k and not any(known[max(n - 1, 0) : n] + known[n + 1 : n + 2]) for n, k in enumerate(known)
    ]
    trace: Trace = {
        "type": "scatter",
        "mode": "lines",
        "name": name,
        "legendgroup": name,
        "line": {"color": colour, "width": 2},
    }
    if any(alone):
        sizes = [7 if point else 0 for point in alone]
        trace |= {
            "mode": "lines+markers",
            "marker": {"color": colour, "size": sizes, "opacity": 1, "line": {"width": 0}},
        }
    if not unfinished or len(x) < 2 or not (known[-1] and known[-2]):
        return [{**trace, "x": x, "y": y}]
    rest = {**trace, "mode": "lines", "showlegend": False}
    return [
        {**trace, "x": x[:-1], "y": y[:-1]},
        {
            **rest,
            "x": x[-2:],
            "y": y[-2:],
            "hoverinfo": "skip",
            "line": {**trace["line"], "dash": "dot"},
        },
        {**rest, "x": x[-1:], "y": y[-1:], "mode": "markers", "marker": {"color": colour}},
    ]


def band(
    x: Sequence[Any], low: Sequence[Any], high: Sequence[Any], colour: str = "@1"
) -> list[Trace]:
    """A shaded range, to go before its line."""
    edge: Trace = {"type": "scatter", "mode": "lines", "x": list(x), "line": {"width": 0}}
    edge |= {"showlegend": False, "hoverinfo": "skip"}
    return [
        {**edge, "y": low},
        {**edge, "y": high, "fill": "tonexty", "fillcolor": f"{colour}/0.16"},
    ]


PERCENT_AXIS = {"tickformat": ".1~%", "hoverformat": ".2%", "rangemode": "tozero"}
