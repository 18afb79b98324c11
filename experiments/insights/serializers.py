"""The bodies of the insight endpoints."""

from rest_framework import serializers as s

from experiments.models import Insight
from experiments.segments.serializers import Favourite


class InsightDecision(s.Serializer):
    status = s.ChoiceField(["open", "done", "dismissed"])


class InsightFilter(s.Serializer):
    status = s.ChoiceField([*Insight.Status.values, "all"], default="open")


class InsightCard(s.Serializer):
    id = s.IntegerField()
    status = s.CharField()
    segment = s.IntegerField()
    label = s.CharField()  # type: ignore[assignment]
    description = s.CharField()
    text = s.CharField()
    readers = s.IntegerField()
    first_day = s.DateField()
    day = s.DateField()
    performance = s.FloatField()
    average = s.FloatField()
    shortfall = s.FloatField(allow_null=True)
    articles = Favourite(many=True)
    numbers = s.CharField(help_text="The address of that day's comparison.")
    decided_by = s.CharField()
    decided_at = s.DateTimeField(allow_null=True)


class DayFilter(s.Serializer):
    day = s.DateField(required=False)


class SegmentStanding(s.Serializer):
    segment = s.IntegerField()
    label = s.CharField()  # type: ignore[assignment]
    readers = s.IntegerField()
    performance = s.FloatField(help_text="Mean reward per reader.")
    average = s.FloatField()
    threshold = s.FloatField(help_text="One standard deviation below the average.")
    noise = s.FloatField(help_text="The gap to the average that chance can explain.")
    below_threshold = s.BooleanField()
    underserved = s.BooleanField()


class DayNumbers(s.Serializer):
    day = s.DateField(allow_null=True)
    segments = SegmentStanding(many=True)


class HoursFilter(s.Serializer):
    hours = s.IntegerField(min_value=1, max_value=720, default=48)


class OverlookedStory(Favourite):
    views = s.IntegerField()
    clicks = s.IntegerField()
    typical_views = s.IntegerField()
