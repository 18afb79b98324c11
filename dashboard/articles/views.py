"""Finding an article, why it shows or not, and its life."""

import re
from typing import Any

from django.db import connection
from django.db.models import F, Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path
from django.utils import timezone

from dashboard.desk.explanations import Explainer
from dashboard.desk.views import standing_orders
from dashboard.shell import charts, figures
from dashboard.shell.charts import Chart
from dashboard.shell.forms import dialog_link, frame
from dashboard.shell.pages import Request, go, page, url
from dashboard.shell.paging import ListPage
from dashboard.shell.tables import Cell, PageColumn, PageTable
from experiments.analytics.article_history import ArticleHistory, article_history, lifetime_totals
from experiments.analytics.totals import Totals
from experiments.core.periods import HOUR
from experiments.headlines.reports import headline_reports
from experiments.segments.naming import segment_names
from experiments.serving import previews
from newsroom.models import Article, Role, Slot

MAX_WORDS = 10
EXPLAINED = 12  # slots on an article's page; the desk explains any other
POSITIONS_CHARTED = 3
SHADES = {"1": "@1", "2": "@1/0.55", "3": "@1/0.28"}


def search(request: Request) -> QuerySet[Article]:
    """Every word in the headline or section, or the whole of the id or address."""
    text = request.GET.get("q", "").strip()[:2000]
    found = request.site.articles.defer("text")
    if not text:
        found = found.filter(published_at__isnull=request.GET.get("show") == "undated")
        return found.order_by("-published_at", "-pk")
    words = Q()
    for word in text.split()[:MAX_WORDS]:
        if word.isascii() or connection.vendor != "sqlite":
            words &= Q(title__icontains=word) | Q(section__iexact=word)
        else:  # SQLite's LIKE knows the case of ASCII letters only
            words &= Q(title__iregex=re.escape(word)) | Q(section=word)
    found = found.filter(words | Q(cms_id=text) | Q(url=text))
    return found.order_by(F("published_at").desc(nulls_last=True), "-pk")


def _status(article: Article) -> Cell:
    if article.withdrawn_at:
        return Cell("Withdrawn", badge="bad")
    if article.published_at and article.published_at > timezone.now():
        return Cell("Embargo", badge="warn")
    return Cell("")


@page("articles")
def articles(request: Request) -> HttpResponse:
    found, show = search(request), request.GET.get("show", "")
    if show == "withdrawn":
        found = found.exclude(withdrawn_at=None)
    elif show == "embargo":
        found = found.filter(published_at__gt=timezone.now())
    elif show == "undated":
        found = found.filter(published_at=None)
    leaf = ListPage(request, found)
    slots = list(request.site.slots.values_list("pk", flat=True))
    totals = lifetime_totals([article.cms_id for article in leaf.items], slots)
    base = url(request.site, "articles")
    columns = [
        PageColumn("Story", "title"),
        PageColumn("Id", csv_only=True),
        PageColumn("Status", wide_only=True),
        PageColumn("Published", "time", wide_only=True),
        PageColumn("Views", "number", wide_only=True),
        *figures.MEASURE_COLUMNS[1:3],
        PageColumn("", "actions"),
    ]
    rows = [
        [
            Cell(article.title, f"{base}{article.pk}/", article.section),
            article.cms_id,
            _status(article),
            article.published_at,
            *figures.measures(totals.get(article.cms_id, Totals()))[:3],
            dialog_link(f"{base}{article.pk}/pin/", "Pin", article.title)
            if request.may_edit and not article.withdrawn_at
            else "",
        ]
        for article in leaf.items
    ]
    empty = "No article matches. Try fewer words, or the CMS’s id."
    table = PageTable("articles", columns, rows, "Newest first", "Counts are of all time.", empty)
    bare = not rows and not request.site.articles.exists()
    context = {"table": table, "leaf": leaf, "show": show, "bare": bare}
    return render(request, "dashboard/articles/list.html", context)


@page("desk", Role.EDITOR)
def choose(request: Request) -> HttpResponse:
    """The search inside the Pin dialog."""
    found = search(request).filter(withdrawn_at=None)[:8]
    context = {
        "title": "Pin a story",
        "frame": frame(request),
        "found": found,
        "now": timezone.now(),
    }
    return render(request, "dashboard/articles/choose.html", context)


def _explained(request: Request, article: Article, slots: list[Slot]) -> dict[str, Any]:
    now = timezone.now()
    live = previews.live_site(request.site)
    wanted = {slot.pk for slot in slots}
    drawn = previews.draw_pages(live, wanted, previews.PreviewAudience(), now.timestamp())
    explainer = Explainer(article, drawn, now)
    barred = explainer.everywhere()
    same_story = {"article__topic": article.topic} if article.topic else {"article": article}
    return {
        "article": article,
        "barred": barred,
        "whys": [] if barred else [explainer.why(slot) for slot in slots],
        "orders": standing_orders(request, **same_story),
    }


@page("desk")
def why(request: Request, pk: int, slot: int) -> HttpResponse:
    article = get_object_or_404(request.site.articles, pk=pk)
    place = get_object_or_404(request.site.slots, pk=slot)
    context = _explained(request, article, [place])
    context |= {"title": article.title, "frame": frame(request), "slot": place}
    return render(request, "dashboard/articles/why.html", context)


def _life_charts(life: ArticleHistory) -> dict[str, Chart]:
    x, axis = charts.time_axis(life.hours)
    running = life.hours[-1] > timezone.now().timestamp() - HOUR
    series = {f"Position {n}": v for n, v in life.by_position.items() if n <= POSITIONS_CHARTED}
    if lower := [views for n, views in life.by_position.items() if n > POSITIONS_CHARTED]:
        series["Lower"] = list(map(sum, zip(*lower, strict=True)))
    bars = [
        {"type": "bar", "name": name, "x": x, "y": views}
        | {"marker": {"color": "@muted/0.6" if name == "Lower" else SHADES[name[-1]]}}
        for name, views in series.items()
    ]
    line = charts.line("CTR", x, figures.rates(life.hourly), unfinished=running)
    stacked = {"xaxis": axis, "barmode": "stack", "showlegend": True}
    plain = {"xaxis": axis, "yaxis": charts.PERCENT_AXIS, "showlegend": False}
    return {
        "exposure": Chart("Views in each hour, by position", bars, stacked),
        "ctr": Chart("Click-through rate in each hour", line, plain),
    }


def _life_tables(request: Request, life: ArticleHistory, slots: list[Slot]) -> dict[str, PageTable]:
    names = {slot.pk: slot.name for slot in slots}
    segments = segment_names(request.site, retired=True)
    by_views = sorted(life.by_segment.items(), key=lambda item: -item[1].views)
    cuts: dict[str, tuple[PageColumn, list[tuple[Any, Totals]]]] = {
        "positions": (
            PageColumn("Place"),
            [(f"{names[s]}, position {n}", t) for (s, n), t in sorted(life.by_place.items())],
        ),
        "segments": (
            PageColumn("Segment"),
            [(segments.get(n, f"Segment {n}"), t) for n, t in by_views],
        ),
        "hours": (PageColumn("Hour", "time"), list(zip(life.hours, life.hourly, strict=True))),
    }
    return {
        name: PageTable(
            name,
            [first, *figures.MEASURE_COLUMNS],
            [[label, *figures.measures(totals)] for label, totals in rows],
            name.capitalize(),
            limit=12,
        )
        for name, (first, rows) in cuts.items()
    }


def _variants(article: Article) -> dict[str, Any]:
    tests = list(article.headline_tests.all()[:1])
    if not tests:
        return {}
    report = headline_reports(tests)[0]
    columns = [PageColumn("Headline", "title"), *figures.MEASURE_COLUMNS[:3]]
    rows = [
        [
            Cell(
                v.title, note="Kept" if v.number == report.kept else "" if v.number else "Original"
            ),
            *figures.measures(Totals(v.views, v.clicks))[:3],
            v.chance_best,
        ]
        for v in report.variants
    ]
    columns.append(PageColumn("Chance of being best", "share", wide_only=True))
    return {
        "test": report,
        "variants": PageTable("variants", columns, rows, "Headline variants", report.text),
    }


@page("articles")
def article(request: Request, pk: int) -> HttpResponse:
    found = get_object_or_404(request.site.articles, pk=pk)
    slots = list(request.site.slots.all())
    life = article_history(found, [slot.pk for slot in slots])
    context = _explained(request, found, slots[:EXPLAINED]) | _variants(found) | {"life": life}
    context["other_slots"] = slots[EXPLAINED:]
    if life:
        context |= _life_charts(life) | _life_tables(request, life, slots)
    return render(request, "dashboard/articles/article.html", context)


@page("articles")
def by_id(request: Request) -> HttpResponse:
    found = get_object_or_404(request.site.articles, cms_id=request.GET.get("id", ""))
    return go(request, "article", found.pk)


urlpatterns = [
    path("articles/", articles, name="articles"),
    path("articles/by-id/", by_id, name="article_id"),
    path("articles/choose/", choose, name="choose"),
    path("articles/<int:pk>/", article, name="article"),
    path("articles/<int:pk>/why/<int:slot>/", why, name="why"),
]
