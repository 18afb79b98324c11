"""Headline and image tests over REST."""

from django.db.models import Exists, OuterRef, QuerySet
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import exceptions
from rest_framework.request import Request
from rest_framework.response import Response

from experiments.core.rest import SiteView, responses
from experiments.engine.headlines.bandit import RUNNING
from experiments.headlines import actions
from experiments.headlines.reports import PAUSED, headline_reports
from experiments.headlines.serializers import (
    HeadlineFilterSerializer,
    HeadlineTestSerializer,
    KeepSerializer,
    NewHeadlineTestSerializer,
)
from experiments.models import HeadlineTest
from newsroom.actions.base import CMS
from newsroom.models import Article
from newsroom.models.articles import SERVABLE


class HeadlineView(SiteView):
    serializer_class = HeadlineTestSerializer

    def get_queryset(self) -> QuerySet[HeadlineTest]:
        tests = HeadlineTest.of_site(self.site.pk)
        return tests.select_related("article__site").defer("article__text")

    def test(self, id: int) -> HeadlineTest:
        if test := self.get_queryset().filter(pk=id).first():
            return test
        raise exceptions.NotFound({"id": [f"There is no headline test {id}."]})

    def reply(self, id: int, status: int = 200) -> Response:
        return Response(HeadlineTestSerializer(headline_reports([self.test(id)])[0]).data, status)


class HeadlineTestList(HeadlineView):
    @extend_schema(
        operation_id="headline_tests_list",
        parameters=[HeadlineFilterSerializer],
        responses=responses(HeadlineTestSerializer(many=True)),
    )
    def get(self, request: Request) -> Response:
        """Headline and image tests, newest first."""
        wanted = self.validated(HeadlineFilterSerializer, request.query_params.dict())
        tests = self.get_queryset()
        if (status := wanted.get("status")) in (RUNNING, PAUSED):
            wanted["status"] = RUNNING
            shown = Exists(Article.objects.filter(SERVABLE, pk=OuterRef("article")))
            tests = tests.filter(shown if status == RUNNING else ~shown)
        page = self.paginate_queryset(tests.filter(**wanted))
        reports = headline_reports(page or [])
        return self.get_paginated_response(HeadlineTestSerializer(reports, many=True).data)

    @extend_schema(
        request=NewHeadlineTestSerializer, responses=responses(HeadlineTestSerializer, 201)
    )
    def post(self, request: Request) -> Response:
        """Start a test, or add variants to the article's running one."""
        body = self.validated(NewHeadlineTestSerializer, request.data)
        return self.reply(
            actions.add_variants(CMS, self.article(body.pop("article")), **body).pk, 201
        )


class HeadlineTestDetail(HeadlineView):
    @extend_schema(responses=responses(HeadlineTestSerializer))
    def get(self, request: Request, id: int) -> Response:
        """A test's verdict, and each variant's share, counts and lift."""
        return self.reply(id)


class HeadlineTestStop(HeadlineView):
    @extend_schema(request=KeepSerializer, responses=responses(HeadlineTestSerializer))
    def post(self, request: Request, id: int) -> Response:
        """End the test, or overrule how it ended."""
        actions.stop_test(CMS, self.test(id), **self.validated(KeepSerializer, request.data))
        return self.reply(id)


class VariantDetail(HeadlineView):
    @extend_schema(responses=responses(None, 204))
    def delete(self, request: Request, id: int, number: int) -> Response:
        """Take one variant out of a running test."""
        actions.remove_variant(CMS, self.test(id), number)
        return Response(status=204)


urlpatterns = [
    path("headline-tests", HeadlineTestList.as_view()),
    path("headline-tests/<int:id>", HeadlineTestDetail.as_view()),
    path("headline-tests/<int:id>/stop", HeadlineTestStop.as_view()),
    path("headline-tests/<int:id>/variants/<int:number>", VariantDetail.as_view()),
]
