"""What is missing for readers: cards, the numbers behind them, demand and overlooked stories."""

from datetime import date

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path

from dashboard.audience import charts, tables
from dashboard.shell.forms import post_button
from dashboard.shell.pages import Request, back, page, url
from dashboard.shell.tables import Cell, PageColumn, PageTable
from experiments.core.segmentation_keys import GENERAL
from experiments.insights.actions import decide_insight
from experiments.insights.cards import card_rows, day_numbers, open_cards
from experiments.insights.overlooked_stories import overlooked_stories
from experiments.models import Insight, Segmentation, SegmentDay
from experiments.segments.reports import theme_report

WANTED_THEMES, SURPLUS_THEMES, EARLIER_CARDS = 6, 3, 50
OUTCOMES = {"done": "Done", "dismissed": "Dismissed", "lapsed": "No longer holds"}


@page("insights")
def insights(request: Request) -> HttpResponse:
    site = request.site
    cards, latest = open_cards(site), day_numbers(site)
    for card in cards:
        card["interests"] = card["description"].split(" | ")
        for story in card["articles"]:
            story["href"] = tables.article_link(site, story)
    report = theme_report(Segmentation.objects.filter(site=site, key=GENERAL).first())
    themes = report["themes"]
    themes = themes[:WANTED_THEMES] + themes[WANTED_THEMES:][-SURPLUS_THEMES:]
    context = {
        "cards": cards,
        "latest": latest,
        "report": report,
        "demand": charts.demand(themes) if report["published_articles"] else None,
        "overlooked": tables.overlooked(site, overlooked_stories(site)),
        "earlier": _earlier(request),
    }
    return render(request, "dashboard/insights/index.html", context)


def _earlier(request: Request) -> PageTable:
    site, rows = request.site, []
    for card in card_rows(
        site, Insight.objects.filter(site=site).exclude(status="open")[:EARLIER_CARDS]
    ):
        decided = card["status"] != "lapsed"
        reopen = url(site, "decide_insight", card["id"], "open")
        rows.append(
            (
                Cell(card["label"], href=f"{url(site, 'insight_numbers')}?day={card['day']}"),
                Cell(card["day"], shown=f"{card['day'].day} {card['day']:%b}"),
                Cell(OUTCOMES[card["status"]], note=card["decided_by"] if decided else ""),
                post_button(request, reopen, "Reopen", card["label"])
                if decided and request.may_edit
                else "",
            )
        )
    columns = [
        PageColumn("Segment", "title"),
        PageColumn("Day"),
        PageColumn("Outcome"),
        PageColumn("", "actions"),
    ]
    return PageTable("earlier", columns, rows, title="Earlier cards")


@page("insights")
def numbers(request: Request) -> HttpResponse:
    try:
        day = date.fromisoformat(request.GET["day"]) if request.GET.get("day") else None
    except ValueError:
        raise ValidationError("Give the day as 2025-03-31.") from None
    found = day_numbers(request.site, day)
    days = SegmentDay.objects.filter(site=request.site, segment__gt=0).order_by("-day")
    context = {
        "day": found["day"],
        "days": days.values_list("day", flat=True).distinct()[:60],
        "chart": charts.performance(found["segments"]) if found["segments"] else None,
        "standings": tables.standings(found["segments"]),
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
