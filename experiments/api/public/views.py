"""The public endpoints as DRF views, for the OpenAPI schema and Django's own handler."""

from typing import Any

from django.http import HttpResponse
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.views import APIView

from experiments.api.public import dispatch, events
from experiments.core.served import Device, Reason
from newsroom import limits


class PickedArticle(serializers.Serializer):
    id = serializers.CharField()
    title = serializers.CharField(allow_blank=True)
    url = serializers.CharField(allow_blank=True)
    image_url = serializers.CharField(allow_blank=True)
    section = serializers.CharField(allow_blank=True)
    reason = serializers.ChoiceField([reason.name.lower() for reason in Reason])
    variant = serializers.CharField(required=False, help_text="In a headline test.")
    variant_image = serializers.BooleanField(required=False, help_text="It has its own image.")


class SlotPick(serializers.Serializer):
    token = serializers.CharField(help_text="Send it with every event. Keep it out of URLs.")
    ref = serializers.CharField(required=False, help_text="For reading time only.")
    bucket = serializers.CharField()
    articles = PickedArticle(many=True)
    withdrawn = serializers.ListField(child=serializers.CharField(), required=False)
    unknown = serializers.ListField(child=serializers.CharField(), required=False)


class Picks(serializers.Serializer):
    slots = serializers.DictField(child=SlotPick())
    unknown_slots = serializers.ListField(child=serializers.CharField(), required=False)
    observe = serializers.BooleanField(required=False)


class Event(serializers.Serializer):
    type = serializers.ChoiceField(events.TYPES)
    token = serializers.CharField(required=False)
    article = serializers.CharField(required=False)
    seconds = serializers.FloatField(required=False, min_value=0)
    ref = serializers.CharField(required=False)
    slot = serializers.CharField(required=False)
    cause = serializers.ChoiceField(events.FALLBACK_CAUSES, required=False)


class Events(serializers.Serializer):
    events = serializers.ListField(child=Event(), max_length=limits.EVENTS_PER_CALL)


class Receipt(serializers.Serializer):
    accepted = serializers.IntegerField()
    rejected = serializers.DictField(child=serializers.IntegerField())


class Visit(serializers.Serializer):
    token = serializers.CharField()
    article = serializers.CharField()


KEY = OpenApiParameter("key", str, description="The public key, unless the secret key is sent.")
READER = OpenApiParameter("reader", str, description="A consenting reader's id.")
PUBLIC: dict[str, Any] = {"tags": ["readers"], "auth": [{}, {"secretKey": []}]}
REFUSALS = {
    status: OpenApiResponse(dict, why)
    for status, why in {
        400: "Malformed; the reply names the field.",
        401: "No valid key.",
        403: "An origin that the site does not list.",
        429: "Too many requests from this client.",
        503: "Try again.",
    }.items()
}


class PublicView(APIView):
    authentication_classes = ()
    permission_classes = ()

    def relay(self, request: Request) -> HttpResponse:
        status, headers, body = dispatch.respond(request.META, request.path_info)
        return HttpResponse(body, status=status, headers=dict(headers))


class PicksView(PublicView):
    @extend_schema(
        operation_id="picks",
        parameters=[
            KEY,
            OpenApiParameter("slot", str, required=True, many=True, explode=True, style="form"),
            OpenApiParameter(
                "candidates",
                str,
                description="Ids in the editors' order, joined by commas. "
                "Use `candidates.NAME` for one of several slots.",
            ),
            READER,
            OpenApiParameter("device", str, enum=[device.name.lower() for device in Device]),
        ],
        responses={200: Picks, 404: OpenApiResponse(dict, "No such slot."), **REFUSALS},
        **PUBLIC,
    )
    def get(self, request: Request) -> HttpResponse:
        """Which stories to show in each of a page's slots."""
        return self.relay(request)


class EventsView(PublicView):
    @extend_schema(
        operation_id="events",
        parameters=[KEY],
        request=Events,
        responses={202: Receipt, 413: OpenApiResponse(dict, "Too large."), **REFUSALS},
        **PUBLIC,
    )
    def post(self, request: Request) -> HttpResponse:
        """Report what a reader did. The body may also come as `text/plain`."""
        return self.relay(request)


class VisitsView(PublicView):
    @extend_schema(
        operation_id="visits",
        parameters=[KEY, OpenApiParameter("article", str), OpenApiParameter("url", str), READER],
        responses={200: Visit, 404: OpenApiResponse(dict, "No such address."), **REFUSALS},
        **PUBLIC,
    )
    def get(self, request: Request) -> HttpResponse:
        """An article page's token. A `read` event with it enters the reader's history."""
        return self.relay(request)
