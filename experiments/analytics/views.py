"""A slot's counts over REST."""

from datetime import UTC, timedelta
from typing import Any

from django.urls import path
from django.utils import timezone
from drf_spectacular.utils import extend_schema, extend_schema_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from experiments.analytics.slot_stats import slot_stats
from experiments.core.rest import SiteView, responses
from newsroom.validators import validate_moment


class StatsPeriodSerializer(serializers.Serializer[Any]):
    since = serializers.DateTimeField(
        required=False,
        validators=[validate_moment],
        help_text="By default 24 hours before `until`.",
    )
    until = serializers.DateTimeField(required=False, validators=[validate_moment])


class StatsTotalsSerializer(serializers.Serializer[Any]):
    views = serializers.IntegerField()
    clicks = serializers.IntegerField()
    engaged = serializers.IntegerField()
    seconds = serializers.FloatField()
    pinned_views = serializers.IntegerField()
    pinned_clicks = serializers.IntegerField()


@extend_schema_serializer(component_name="ArticleTotals")
class ArticleStatsSerializer(StatsTotalsSerializer):
    id = serializers.CharField(allow_blank=True)


@extend_schema_serializer(component_name="GroupTotals")
class GroupStatsSerializer(StatsTotalsSerializer):
    """An article counts in full for each of its authors and tags."""

    name = serializers.CharField(source="id")


@extend_schema_serializer(component_name="BucketTotals")
class BucketStatsSerializer(serializers.Serializer[Any]):
    """Pinned positions are left out."""

    name = serializers.CharField(source="id")
    views = serializers.IntegerField()
    clicks = serializers.IntegerField()


class _FirstRanked(serializers.CharField):
    def to_representation(self, value: Any) -> str:
        return str(value[0]["article"])


class GreedySerializer(serializers.Serializer[Any]):
    article = _FirstRanked(source="ranking")
    computed_at = serializers.DateTimeField(default_timezone=UTC)


@extend_schema_serializer(component_name="Stats")
class SlotStatsSerializer(StatsTotalsSerializer):
    articles = ArticleStatsSerializer(many=True)
    buckets = BucketStatsSerializer(many=True)
    authors = GroupStatsSerializer(many=True)
    tags = GroupStatsSerializer(many=True)
    paywall = GroupStatsSerializer(many=True, help_text="Named Paywalled and Free.")
    greedy = GreedySerializer(allow_null=True)


class SlotStatsDetail(SiteView):
    @extend_schema(parameters=[StatsPeriodSerializer], responses=responses(SlotStatsSerializer))
    def get(self, request: Request, name: str) -> Response:
        """Views and clicks, pinned ones included, by default of the last 24 hours."""
        period = self.validated(StatsPeriodSerializer, request.query_params)
        until = period.get("until")
        since = period.get("since") or (until or timezone.now()) - timedelta(days=1)
        if until and until <= since:
            raise serializers.ValidationError({"until": ["This must be after `since`."]})
        return Response(SlotStatsSerializer(slot_stats(self.slot(name), since, until)).data)


urlpatterns = [path("slots/<str:name>/stats", SlotStatsDetail.as_view())]
