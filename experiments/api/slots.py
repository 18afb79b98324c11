from datetime import timedelta

from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from experiments.actions.slots import put_slot
from experiments.api.base import SiteView, responses
from experiments.engine.goals import GOALS
from experiments.engine.policies import POLICIES
from experiments.reports.stats import slot_stats
from newsroom import limits
from newsroom.actions.base import CMS
from newsroom.models import Slot
from newsroom.validators import validate_moment


class SlotSerializer(serializers.ModelSerializer):
    name = serializers.CharField(read_only=True)
    policy = serializers.ChoiceField(POLICIES, required=False)
    policy_settings = serializers.DictField(required=False)
    goal = serializers.ChoiceField(GOALS, required=False)
    goal_settings = serializers.DictField(child=serializers.FloatField(), required=False)
    sections = serializers.ListField(
        child=serializers.CharField(max_length=limits.LABEL_LENGTH), max_length=200, required=False
    )

    class Meta:
        model = Slot
        exclude = ["id", "site"]


class Period(serializers.Serializer):
    since = serializers.DateTimeField(
        required=False,
        validators=[validate_moment],
        help_text="By default 24 hours before `until`.",
    )
    until = serializers.DateTimeField(required=False, validators=[validate_moment])


class Totals(serializers.Serializer):
    views = serializers.IntegerField()
    clicks = serializers.IntegerField()
    engaged = serializers.IntegerField()
    seconds = serializers.FloatField()
    pinned_views = serializers.IntegerField()
    pinned_clicks = serializers.IntegerField()


class ArticleTotals(Totals):
    id = serializers.CharField(allow_blank=True)


class BucketTotals(serializers.Serializer):
    """Pinned positions are left out."""

    name = serializers.CharField()
    views = serializers.IntegerField()
    clicks = serializers.IntegerField()


class Greedy(serializers.Serializer):
    article = serializers.CharField()
    computed_at = serializers.DateTimeField()


class Stats(Totals):
    articles = ArticleTotals(many=True)
    buckets = BucketTotals(many=True)
    greedy = Greedy(allow_null=True)


class SlotList(SiteView):
    @extend_schema(operation_id="slots_list", responses=responses(SlotSerializer(many=True)))
    def get(self, request: Request) -> Response:
        return self.listing(Slot.objects.filter(site=self.site), SlotSerializer)


class SlotDetail(SiteView):
    @extend_schema(responses=responses(SlotSerializer))
    def get(self, request: Request, name: str) -> Response:
        return Response(SlotSerializer(self.slot(name)).data)

    @extend_schema(request=SlotSerializer, responses=responses(SlotSerializer, 200, 201))
    def put(self, request: Request, name: str) -> Response:
        """Create or change a slot. Omitted settings keep their values."""
        slot, new = put_slot(CMS, self.site, name, **self.validated(SlotSerializer, request.data))
        return Response(SlotSerializer(slot).data, 201 if new else 200)


class SlotStats(SiteView):
    @extend_schema(parameters=[Period], responses=responses(Stats))
    def get(self, request: Request, name: str) -> Response:
        """Views and clicks, pinned ones included, by default of the last 24 hours."""
        period = self.validated(Period, request.query_params)
        until = period.get("until")
        since = period.get("since") or (until or timezone.now()) - timedelta(days=1)
        if until and until <= since:
            raise serializers.ValidationError({"until": ["This must be after `since`."]})
        return Response(slot_stats(self.slot(name), since, until))
