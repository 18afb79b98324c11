"""Headline and image tests over REST."""

from django.db.models import QuerySet
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import exceptions
from rest_framework import serializers as s
from rest_framework.request import Request
from rest_framework.response import Response

from experiments.actions import headlines as actions
from experiments.api.base import SiteView, responses
from experiments.api.experiment_serializers import FiniteField
from experiments.models import HeadlineTest
from experiments.reports.headlines import headline_reports
from newsroom import limits
from newsroom.actions.base import CMS


class NewVariantSerializer(s.Serializer):
    title = s.CharField(required=False, allow_blank=True, max_length=limits.TITLE_LENGTH)
    image_url = s.CharField(required=False, allow_blank=True, max_length=limits.URL_LENGTH)


class NewHeadlineTestSerializer(s.Serializer):
    article = s.CharField()
    variants = s.ListField(
        child=NewVariantSerializer(), min_length=1, max_length=actions.MAX_VARIANTS
    )
    hours = FiniteField(
        default=actions.HOURS,
        min_value=actions.MIN_HOURS,
        max_value=actions.MAX_HOURS,
        help_text="A new test ends after this long at the latest.",
    )


class KeepSerializer(s.Serializer):
    keep = s.IntegerField(default=0, min_value=0, help_text="A variant's number; 0: the original.")


class HeadlineFilterSerializer(s.Serializer):
    article = s.CharField(required=False, source="article__cms_id")
    status = s.ChoiceField(HeadlineTest.Status.values, required=False)


class VariantSerializer(s.Serializer):
    id = s.CharField(help_text="A pick's `variant`.")
    number = s.IntegerField(help_text="0 is the original.")
    title = s.CharField()
    image_url = s.CharField(allow_blank=True)
    removed = s.BooleanField()
    share = s.FloatField()
    views = s.IntegerField()
    clicks = s.IntegerField()
    chance_best = s.FloatField(allow_null=True)
    lift = s.FloatField(allow_null=True)
    low = s.FloatField(allow_null=True)
    high = s.FloatField(allow_null=True)


class HeadlineTestSerializer(s.Serializer):
    id = s.IntegerField()
    article = s.CharField()
    status = s.CharField(help_text=", ".join(HeadlineTest.Status.values))
    text = s.CharField()
    started_at = s.DateTimeField()
    deadline = s.DateTimeField()
    ended_at = s.DateTimeField(allow_null=True)
    kept = s.IntegerField(allow_null=True, help_text="The number of the variant that stayed.")
    variants = VariantSerializer(many=True)


class HeadlineView(SiteView):
    serializer_class = HeadlineTestSerializer

    def get_queryset(self) -> QuerySet[HeadlineTest]:
        tests = HeadlineTest.objects.filter(article__site=self.site)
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
        wanted = self.validated(HeadlineFilterSerializer, request.query_params.dict())
        page = self.paginate_queryset(self.get_queryset().filter(**wanted))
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
