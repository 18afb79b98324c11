"""POST /events."""

from collections.abc import Mapping
from typing import IO, Any

import orjson
from django.http import HttpResponse
from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework.parsers import BaseParser
from rest_framework.request import Request

from experiments.api.public.access import caller_of
from experiments.api.public.base import KEY, PUBLIC, REFUSALS, PublicView
from experiments.api.public.errors import RequestRefused, malformed
from experiments.api.public.event_reports import CallReport
from experiments.api.public.event_types import EVENT_TYPES
from experiments.api.public.serializers import (
    EventsSerializer,
    ReceiptSerializer,
)
from experiments.core import counters, spool
from experiments.serving.tokens import BadToken
from newsroom import limits


class EventsParser(BaseParser):
    media_type = "application/json"

    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Any:
        if len(body := stream.read(limits.EVENTS_BYTES + 1)) > limits.EVENTS_BYTES:
            message = f"At most {limits.EVENTS_BYTES // 2**20} MB."
            raise RequestRefused(413, "too_large", "body", message)
        try:
            return orjson.loads(body)  # it refuses deep nesting by itself
        except orjson.JSONDecodeError as error:
            raise malformed("body", f"This is not JSON: {error}") from None


def _events(body: object) -> list[object]:
    events = body.get("events") if isinstance(body, dict) else None
    if not isinstance(events, list):
        raise malformed("events", "This must be a list of events.")
    if len(events) > limits.EVENTS_PER_CALL:
        raise malformed("events", f"At most {limits.EVENTS_PER_CALL} in one call.")
    return events


def _add(event: object, call: CallReport) -> str:
    """Returns the event's type."""
    if not isinstance(event, dict):
        raise malformed("type", "An event is an object with a type.")
    kind = event.get("type")
    if not isinstance(kind, str) or kind not in EVENT_TYPES:
        raise malformed("type", f"Choose one of: {', '.join(EVENT_TYPES)}.")
    if call.caller.crawler:
        raise BadToken("crawler")
    EVENT_TYPES[kind](event, call)
    return kind


class EventsView(PublicView):
    method = "POST"
    parser_classes = (EventsParser,)

    @extend_schema(
        operation_id="events",
        parameters=[KEY],
        request=EventsSerializer,
        responses={202: ReceiptSerializer, 413: OpenApiResponse(dict, "Too large."), **REFUSALS},
        **PUBLIC,
    )
    def post(self, request: Request) -> HttpResponse:
        """Report what a reader did. The body may also come as `text/plain`."""
        if request.stream is None:
            raise malformed("body", "It is empty.")
        events, call = _events(request.data), CallReport(caller_of(request))
        accepted: list[str] = []
        rejected = {"bad_token": 0}
        errors: dict[str, list[str]] = {}
        for index, event in enumerate(events):
            try:
                accepted.append(_add(event, call))
            except (BadToken, RequestRefused) as refusal:
                rejected[refusal.reason] = rejected.get(refusal.reason, 0) + 1
                if isinstance(refusal, RequestRefused):
                    errors[f"events[{index}].{refusal.field}"] = [refusal.message]

        if entries := call.entries():
            try:
                spool.writer.append(entries)
            except OSError:
                message = "The events could not be kept. Try again."
                raise RequestRefused(503, "not_kept", "detail", message) from None
        site = call.caller.site.id
        for kind in accepted:
            counters.add(site, "event", kind)
        for reason, count in rejected.items():
            if count:
                counters.add(site, "refused", reason, count)
        # One bad event does not cost a batch its good ones.
        if errors and len(errors) == len(events):
            return self.reply(errors, 400)
        receipt = {"accepted": len(accepted), "rejected": rejected}
        return self.reply(receipt | {"errors": errors} if errors else receipt, 202)
