"""What the public views share. They are trimmed, since every page view of the site calls them."""

from collections.abc import Mapping
from typing import Any, NoReturn

import orjson
from django.http import HttpRequest, HttpResponse
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle
from rest_framework.views import APIView

from experiments.api.public import access
from experiments.api.public.errors import RequestRefused
from experiments.core import counters

KEY = OpenApiParameter("key", str, description="The public key, unless the secret key is sent.")
READER = OpenApiParameter("reader", str, description="A consenting reader's id.")
PUBLIC: Mapping[str, Any] = {"tags": ["readers"], "auth": [{}, {"secretKey": []}]}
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


class OnlyParser(BaseContentNegotiation):
    """A beacon cannot say that its body is JSON."""

    def select_parser(self, request: Request, parsers: Any) -> Any:
        return parsers[0]


class PublicView(APIView):
    authentication_classes = (access.SnapshotKeyAuthentication,)
    permission_classes = (access.FromSiteOrigin,)
    parser_classes: tuple[type[BaseParser], ...] = ()
    content_negotiation_class = OnlyParser
    method: str  # the one that it takes
    caller: access.Caller | None = None

    def get_throttles(self) -> list[BaseThrottle]:
        return [access.throttle]  # one for the whole worker, since it holds the counts

    @property
    def default_response_headers(self) -> dict[str, str]:
        return {}

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        """DRF's own, without the formats, renderers and versions that there is no choice of."""
        if request._request.method not in (self.method, "OPTIONS"):
            raise RequestRefused(405, "method", "detail", f"Use {self.method}.")
        self.caller = access.caller_of(request)
        self.check_permissions(request)
        self.check_throttles(request)

    def throttled(self, request: Request, wait: float) -> NoReturn:
        raise RequestRefused(429, "rate_limited", "detail", "Too many requests. Wait a minute.")

    def options(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        response = self.reply({})
        response["access-control-allow-methods"] = self.method
        response["access-control-allow-headers"] = "content-type"
        response["access-control-max-age"] = "7200"
        return response

    def handle_exception(self, exc: Exception) -> Any:
        if not isinstance(exc, RequestRefused):
            raise exc
        counters.add(self.caller.site.id if self.caller else 0, "refused", exc.reason)
        response = self.reply(exc.detail, exc.status_code)
        if exc.status_code == 405:
            response["allow"] = ", ".join((self.method, "OPTIONS"))
        elif exc.status_code in (429, 503):
            response["retry-after"] = "60" if exc.status_code == 429 else "1"
        return response

    def reply(self, data: object, status: int = 200) -> HttpResponse:
        """Not DRF's Response, whose deferred rendering costs as much as a third of a pick."""
        response = HttpResponse(orjson.dumps(data), "application/json", status)
        response["cache-control"] = "no-store"
        response["x-content-type-options"] = "nosniff"
        if (caller := self.caller) and caller.origin in caller.site.config.origins:
            # A beacon always sends credentials. Nothing here reads them.
            response["access-control-allow-origin"] = caller.origin
            response["access-control-allow-credentials"] = "true"
        return response
