"""The dashboard's components, for `{% load dashboard %}`."""

import time
from collections.abc import Sequence
from functools import cache
from typing import Any

from django import template
from django.conf import settings
from django.template.context import Context
from django.templatetags.static import static
from django.utils.html import conditional_escape, format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe

from dashboard.shell import assets, formats, navigation, pages
from dashboard.shell.charts import Chart
from dashboard.shell.tables import FORMATS, Cell, PageColumn, PageTable
from experiments.analytics.freshness import delays
from newsroom.models import Identity

register = template.Library()
for _name in ("number", "signed", "compact", "percent", "change", "duration"):
    register.filter(_name, getattr(formats, _name))
for _name in ("clock", "day", "when", "age", "ago", "person"):
    register.filter(_name, getattr(formats, _name))


@register.simple_tag(takes_context=True)
def page_url(context: Context, name: str, *args: object) -> str:
    return pages.url(context["request"].site, name, *args)


@register.simple_tag(takes_context=True)
def menu(context: Context) -> dict[str, list[navigation.MenuItem]]:
    return navigation.menu(context["request"])


@register.simple_tag
@cache
def icon(name: str) -> SafeString:
    sprite = static("dashboard/icons.svg")
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', sprite, name
    )


@register.simple_tag
def chart(figure: Chart) -> SafeString:
    return format_html(
        '<div class="chart" role="img" aria-label="{}" style="height:{}px" data-plotly="{}" '
        'data-figure="{}"></div>',
        *(figure.label, figure.height, assets.plotly_url(), figure.json),
    )


def _cell(column: PageColumn, cell: Cell) -> SafeString:
    if column.kind == "actions":
        return conditional_escape(cell.value or "")
    shown = conditional_escape(cell.shown or FORMATS[column.kind](cell.value))
    if column.kind == "share" and not formats.missing(cell.value):
        shown = format_html(
            '{}<span class="bar" style="--share:{}"></span>', shown, f"{cell.value:.3f}"
        )
    if cell.badge:
        shown = format_html('<span class="badge {}">{}</span>', cell.badge, shown)
    if cell.href:
        shown = format_html('<a href="{}">{}</a>', cell.href, shown)
    return format_html("{}<small>{}</small>", shown, cell.note) if cell.note else shown


@register.simple_tag(takes_context=True)
def csv_link(context: Context, source: PageTable) -> SafeString:
    """The link to a table's CSV. When that link was followed, `page` answers with the file."""
    request = context["request"]
    if request.GET.get("csv") == source.name:
        request.export = source
    query = request.GET.copy()
    query["csv"] = source.name
    return format_html(
        '<a class="csv" id="csv-{}" href="{}?{}" download aria-label="CSV of {}">{}CSV</a>',
        *(source.name, request.path, query.urlencode(), source.title or source.name),
        icon("download"),
    )


@register.inclusion_tag("dashboard/parts/table.html", takes_context=True)
def table(context: Context, source: PageTable, bare: bool = False) -> dict[str, object]:
    # Built here because a template loop over thousands of cells is several times slower.
    rows = (
        format_html_join(
            "",
            '<td class="{}">{}</td>',
            ((c.classes, _cell(c, cell)) for c, cell in source.cells(row) if not c.csv_only),
        )
        for row in source.rows[: source.limit]
    )
    body = mark_safe("".join(f"<tr>{row}</tr>" for row in rows))
    return {"request": context["request"], "table": source, "body": body, "bare": bare}


@register.inclusion_tag("dashboard/parts/tile.html")
def tile(label: str, value: str, note: str = "", delta: float | None = None) -> dict[str, object]:
    return {"label": label, "value": value, "note": note, "delta": delta}


@register.inclusion_tag("dashboard/parts/fields.html")
def fields(form: Any) -> dict[str, object]:
    return {"form": form}


@register.inclusion_tag("dashboard/parts/field.html")
def field(bound: Any) -> dict[str, object]:
    return {"field": bound}


@register.inclusion_tag("dashboard/parts/stale.html")
def stale_notices() -> dict[str, object]:
    return {"late": delays(time.time())}


@register.simple_tag(takes_context=True)
def ways_in(context: Context) -> dict[str, object]:
    """What the operator has set up. `connected` is only looked up if a template asks."""
    return {
        "provider": settings.OIDC and settings.OIDC.name,
        "passwords": settings.PASSWORDS,
        "mail": bool(settings.SMTP),
        "connected": lambda: Identity.current().filter(user=context["user"]).exists(),
    }


@register.simple_tag
def is_demo() -> bool:
    return bool(settings.DEMO)


@register.simple_tag
def sparkline(values: Sequence[float | None]) -> SafeString:
    """From zero up, so that noise does not look like a collapse."""
    known = [(n, value) for n, value in enumerate(values) if value is not None]
    if len(known) < 2:
        return mark_safe("")
    first, top = known[0][0], max(value for _, value in known) or 1
    span = len(values) - 1 - first
    points = [f"{2 + 60 * (n - first) / span:.0f},{22 - 20 * v / top:.1f}" for n, v in known]
    area = ["2,24", *points, points[-1].split(",")[0] + ",24"]
    return format_html(
        '<svg class="spark" viewBox="0 0 64 24" aria-hidden="true"><polygon points="{}"/>'
        '<polyline points="{}"/></svg>',
        *(" ".join(area), " ".join(points)),
    )
