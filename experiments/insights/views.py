"""Insight cards and the numbers behind them, for the CMS."""

from collections.abc import Iterable
from typing import Any

from django.urls import path, reverse
from drf_spectacular.utils import extend_schema
from rest_framework import exceptions
from rest_framework.request import Request
from rest_framework.response import Response

from experiments.core.rest import SiteView, responses
from experiments.insights import serializers as bodies
from experiments.insights.actions import decide_insight
from experiments.insights.cards import card_rows, day_numbers
from experiments.insights.overlooked_stories import overlooked_stories
from experiments.models import Insight
from newsroom.actions.base import CMS
from newsroom.models import Site

TAGS = ["insights"]


def _cards(site: Site, cards: Iterable[Insight]) -> list[dict[str, Any]]:
    numbers = reverse("insight-numbers")
    return [row | {"numbers": f"{numbers}?day={row['day']}"} for row in card_rows(site, cards)]


class Insights(SiteView):
    @extend_schema(
        tags=TAGS,
        parameters=[bodies.InsightFilter],
        responses=responses(bodies.InsightCard(many=True)),
    )
    def get(self, request: Request) -> Response:
        """Cards about under-served segments, the latest first."""
        status = self.validated(bodies.InsightFilter, request.query_params)["status"]
        cards = Insight.objects.filter(site=self.site)
        page = self.paginate_queryset(cards if status == "all" else cards.filter(status=status))
        return self.get_paginated_response(_cards(self.site, page or ()))


class OneInsight(SiteView):
    @extend_schema(
        tags=TAGS, request=bodies.InsightDecision, responses=responses(bodies.InsightCard)
    )
    def patch(self, request: Request, id: int) -> Response:
        if not (card := Insight.objects.filter(site=self.site, pk=id).first()):
            raise exceptions.NotFound({"id": [f"There is no insight {id}."]})
        decide_insight(CMS, card, self.validated(bodies.InsightDecision, request.data)["status"])
        return Response(_cards(self.site, [card])[0])


class Numbers(SiteView):
    @extend_schema(tags=TAGS, parameters=[bodies.DayFilter], responses=responses(bodies.DayNumbers))
    def get(self, request: Request) -> Response:
        """Each segment's reward per reader on a day, by default the latest."""
        return Response(
            day_numbers(self.site, **self.validated(bodies.DayFilter, request.query_params))
        )


class OverlookedList(SiteView):
    pagination_class = None

    @extend_schema(
        tags=TAGS,
        parameters=[bodies.HoursFilter],
        responses=responses(bodies.OverlookedStory(many=True)),
    )
    def get(self, request: Request) -> Response:
        """Strong stories that got little exposure."""
        hours = self.validated(bodies.HoursFilter, request.query_params)["hours"]
        return Response(overlooked_stories(self.site, hours))


urlpatterns = [
    path("insights", Insights.as_view()),
    path("insights/numbers", Numbers.as_view(), name="insight-numbers"),
    path("insights/overlooked", OverlookedList.as_view()),
    path("insights/<int:id>", OneInsight.as_view()),
]
