"""The bodies of the insight endpoints."""

from datetime import UTC
from typing import Any

from django.urls import reverse
from drf_spectacular.utils import extend_schema_serializer
from rest_framework import serializers as s

from experiments.models import Insight
from experiments.segments.serializers import FavouriteSerializer


class InsightDecisionSerializer(s.Serializer[Any]):
    status = s.ChoiceField(["open", "done", "dismissed"])


class InsightFilterSerializer(s.Serializer[Any]):
    status = s.ChoiceField([*Insight.Status.values, "all"], default="open")


class _ComparisonLink(s.CharField):
    def to_representation(self, value: object) -> str:
        return f"{reverse('insight-numbers')}?day={value}"


class InsightCardSerializer(s.Serializer[Any]):
    id = s.IntegerField(source="insight.pk")
    status = s.CharField(source="insight.status")
    segment = s.IntegerField(source="insight.segment")
    label = s.CharField()  # type: ignore[assignment]
    description = s.CharField(source="insight.description")
    text = s.CharField(source="insight.text")
    readers = s.IntegerField(source="insight.readers")
    first_day = s.DateField(source="insight.first_day")
    day = s.DateField(source="insight.day")
    performance = s.FloatField(source="insight.performance")
    average = s.FloatField(source="insight.average")
    shortfall = s.FloatField(source="insight.shortfall", allow_null=True)
    articles = FavouriteSerializer(many=True)
    numbers = _ComparisonLink(
        source="insight.day", help_text="The address of that day's comparison."
    )
    decided_by = s.CharField(source="insight.decided_by")
    decided_at = s.DateTimeField(source="insight.decided_at", allow_null=True, default_timezone=UTC)


class DayFilterSerializer(s.Serializer[Any]):
    day = s.DateField(required=False)


@extend_schema_serializer(component_name="SegmentStanding")
class SegmentScoreSerializer(s.Serializer[Any]):
    segment = s.IntegerField()
    label = s.CharField()  # type: ignore[assignment]
    readers = s.IntegerField()
    performance = s.FloatField(help_text="Mean reward per reader.")
    average = s.FloatField()
    threshold = s.FloatField(help_text="One standard deviation below the average.")
    noise = s.FloatField(help_text="The gap to the average that chance can explain.")
    below_threshold = s.BooleanField()
    underserved = s.BooleanField()


class DayNumbersSerializer(s.Serializer[Any]):
    day = s.DateField(allow_null=True)
    segments = SegmentScoreSerializer(many=True)


class HoursFilterSerializer(s.Serializer[Any]):
    hours = s.IntegerField(min_value=1, max_value=720, default=48)


class OverlookedStorySerializer(FavouriteSerializer):
    views = s.IntegerField()
    clicks = s.IntegerField()
    typical_views = s.IntegerField()
