"""What is missing for readers: cards, the numbers behind them, demand and overlooked stories."""

from datetime import date

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path

from dashboard.insights import charts, tables
from dashboard.shell.pages import Request, back, page
from experiments.core.segmentation_keys import GENERAL
from experiments.insights.actions import decide_insight
from experiments.insights.cards import compare_segments, insight_cards
from experiments.insights.overlooked_stories import overlooked_stories
from experiments.models import Insight, Segmentation, SegmentDay
from experiments.segments.reports import theme_report

WANTED_THEMES, SURPLUS_THEMES, EARLIER_CARDS = 6, 3, 50


@page("insights")
def insights(request: Request) -> HttpResponse:
    site = request.site
    report = theme_report(Segmentation.objects.filter(site=site, key=GENERAL).first())
    themes = report.themes[:WANTED_THEMES] + report.themes[WANTED_THEMES:][-SURPLUS_THEMES:]
    earlier = insight_cards(site, site.insights.exclude(status="open")[:EARLIER_CARDS])
    context = {
        "cards": insight_cards(site, site.insights.filter(status="open")),
        "latest": compare_segments(site),
        "report": report,
        "demand": charts.demand(themes) if report.published_articles else None,
        "overlooked": tables.overlooked(site, overlooked_stories(site)),
        "earlier": tables.earlier_cards(request, earlier),
    }
    return render(request, "dashboard/insights/index.html", context)


@page("insights")
def numbers(request: Request) -> HttpResponse:
    try:
        day = date.fromisoformat(request.GET["day"]) if request.GET.get("day") else None
    except ValueError:
        raise ValidationError("Give the day as 2025-03-31.") from None
    found = compare_segments(request.site, day)
    days = SegmentDay.objects.filter(site=request.site, segment__gt=0).order_by("-day")
    context = {
        "day": found.day,
        "days": days.values_list("day", flat=True).distinct()[:60],
        "chart": charts.performance(found.segments) if found.segments else None,
        "scores": tables.segment_scores(found.segments),
    }
    return render(request, "dashboard/insights/numbers.html", context)


@page("insights", get=False)
def decide(request: Request, pk: int, status: str) -> HttpResponse:
    decide_insight(request.actor, get_object_or_404(Insight, site=request.site, pk=pk), status)
    if status != "open":
        messages.success(request, "This segment gets no new card for a week.")
    return back(request)


urlpatterns = [
    path("insights/", insights, name="insights"),
    path("insights/numbers/", numbers, name="insight_numbers"),
    path("insights/<int:pk>/<slug:status>/", decide, name="decide_insight"),
]
