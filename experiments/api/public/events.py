"""POST /events."""

from wsgiref.types import WSGIEnvironment

import orjson
from django.http import HttpResponse
from drf_spectacular.utils import OpenApiResponse, extend_schema
from rest_framework.request import Request

from experiments.api.public.base import KEY, PUBLIC, REFUSALS, PublicView, read_body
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


def _events(environ: WSGIEnvironment) -> list[object]:
    """The body is JSON whatever its content type, which a beacon cannot choose."""
    text = read_body(environ, limits.EVENTS_BYTES)
    try:
        body = orjson.loads(text)  # it refuses deep nesting by itself
    except orjson.JSONDecodeError as error:
        raise malformed("body", f"This is not JSON: {error}") from None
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
    methods = ("POST",)

    @extend_schema(
        operation_id="events",
        parameters=[KEY],
        request=EventsSerializer,
        responses={202: ReceiptSerializer, 413: OpenApiResponse(dict, "Too large."), **REFUSALS},
        **PUBLIC,
    )
    def post(self, request: Request) -> HttpResponse:
        """Report what a reader did. The body may also come as `text/plain`."""
        events, call = _events(self.caller.environ), CallReport(self.caller)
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
