"""Experiments over REST."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import exceptions
from rest_framework.request import Request
from rest_framework.response import Response

from experiments.actions import experiments as actions
from experiments.actions.presets import PRESETS
from experiments.api import experiment_serializers as shapes
from experiments.api.base import SiteView
from experiments.models import Experiment
from experiments.reports.forecasts import forecast_slot
from experiments.reports.results import results
from newsroom.actions.base import CMS

TAGS = ["Experiments"]


class ExperimentView(SiteView):
    serializer_class = shapes.ExperimentSerializer

    def get_queryset(self) -> QuerySet[Experiment]:
        found = Experiment.objects.filter(slot__site=self.site).order_by("-pk")
        return found.select_related("slot__site", "winner").prefetch_related("buckets__learns_from")

    def experiment(self, pk: int) -> Experiment:
        if experiment := self.get_queryset().filter(pk=pk).first():
            return experiment
        raise exceptions.NotFound({"id": [f"There is no experiment {pk}."]})

    def reply(self, pk: int, status: int = 200) -> Response:
        return Response(shapes.ExperimentSerializer(self.experiment(pk)).data, status)


@extend_schema(tags=TAGS)
class ExperimentList(ExperimentView):
    @extend_schema(
        operation_id="experiments_list",
        parameters=[shapes.ExperimentFilterSerializer],
        responses=shapes.ExperimentSerializer(many=True),
    )
    def get(self, request: Request) -> Response:
        """Newest first, with each slot's standing holdout."""
        wanted = self.validated(shapes.ExperimentFilterSerializer, request.query_params.dict())
        page = self.paginate_queryset(self.get_queryset().filter(**wanted))
        return self.get_paginated_response(shapes.ExperimentSerializer(page, many=True).data)

    @extend_schema(request=shapes.DraftSerializer, responses={201: shapes.ExperimentSerializer})
    def post(self, request: Request) -> Response:
        """Draft an experiment from buckets or a preset."""
        draft = self.validated(shapes.DraftSerializer, request.data)
        return self.reply(
            actions.create_experiment(CMS, self.slot(draft.pop("slot")), **draft).pk, 201
        )


@extend_schema(tags=TAGS)
class ExperimentDetail(ExperimentView):
    def get(self, request: Request, pk: int) -> Response:
        return self.reply(pk)

    @extend_schema(request=shapes.DesignSerializer)
    def patch(self, request: Request, pk: int) -> Response:
        """Rename it, or redesign a draft."""
        changes = self.validated(shapes.DesignSerializer, request.data)
        actions.edit_experiment(CMS, self.experiment(pk), **changes)
        return self.reply(pk)

    def delete(self, request: Request, pk: int) -> Response:
        """Delete a draft."""
        actions.delete_draft(CMS, self.experiment(pk))
        return Response(status=204)


class ExperimentStart(ExperimentView):
    @extend_schema(tags=TAGS, request=None)
    def post(self, request: Request, pk: int) -> Response:
        """Start a draft, or resume a stopped experiment."""
        actions.start_experiment(CMS, self.experiment(pk))
        return self.reply(pk)


class ExperimentRamp(ExperimentView):
    @extend_schema(tags=TAGS, request=shapes.RampSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Change the split. As few readers as possible change buckets."""
        actions.ramp(
            CMS, self.experiment(pk), **self.validated(shapes.RampSerializer, request.data)
        )
        return self.reply(pk)


class ExperimentStop(ExperimentView):
    @extend_schema(tags=TAGS, request=None)
    def post(self, request: Request, pk: int) -> Response:
        """Give the traffic back to the slot's own policy."""
        actions.stop_experiment(CMS, self.experiment(pk))
        return self.reply(pk)


class ExperimentDecide(ExperimentView):
    @extend_schema(tags=TAGS, request=shapes.DecisionSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """End it, and make the winner's policy the slot's own."""
        decision = self.validated(shapes.DecisionSerializer, request.data)
        actions.decide(CMS, self.experiment(pk), **decision)
        return self.reply(pk)


class ExperimentResults(ExperimentView):
    @extend_schema(tags=TAGS, responses=shapes.ResultsSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """Each bucket against the control. The intervals are valid however often you ask."""
        return Response(shapes.ResultsSerializer(results(self.experiment(pk))).data)


class HoldoutResults(ExperimentView):
    @extend_schema(tags=TAGS, responses=shapes.ResultsSerializer)
    def get(self, request: Request, name: str) -> Response:
        """The slot against the editors' order."""
        standing = self.get_queryset().get(slot=self.slot(name), standing=True)
        return Response(shapes.ResultsSerializer(results(standing)).data)


class SlotForecast(SiteView):
    @extend_schema(
        tags=TAGS, parameters=[shapes.PlanSerializer], responses=shapes.ForecastSerializer
    )
    def get(self, request: Request, name: str) -> Response:
        """Is the traffic enough?"""
        plan = self.validated(shapes.PlanSerializer, request.query_params.dict())
        return Response(shapes.ForecastSerializer(forecast_slot(self.slot(name), **plan)).data)


class PresetList(SiteView):
    pagination_class: Any = None

    @extend_schema(tags=TAGS, responses=shapes.PresetSerializer(many=True))
    def get(self, request: Request) -> Response:
        presets = [{"name": name, **preset._asdict()} for name, preset in PRESETS.items()]
        return Response(shapes.PresetSerializer(presets, many=True).data)


urlpatterns: list = []
