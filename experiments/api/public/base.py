"""What the public views share. They are trimmed, since every page view of the site calls them."""

from collections.abc import Mapping
from typing import Any, NoReturn
from wsgiref.types import WSGIEnvironment

import orjson
from django.http import HttpRequest, HttpResponse
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle
from rest_framework.views import APIView

from experiments.api.public.access import (
    Caller,
    FromSiteOrigin,
    SnapshotKeyAuthentication,
    throttle,
)
from experiments.api.public.errors import RequestRefused
from experiments.core import counters

KEY = OpenApiParameter("key", str, description="The public key, unless the secret key is sent.")
READER = [
    OpenApiParameter(
        "reader",
        str,
        description="A consenting reader's id. With the public key it must be random or have a "
        "`signature`; otherwise the reader is anonymous.",
    ),
    OpenApiParameter(
        "signature",
        str,
        description="HMAC-SHA256 of `reader`, keyed with the SHA-256 of the secret key. "
        "Both are in hexadecimal.",
    ),
]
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


Headers = list[tuple[str, str]]
_HEADERS = [
    ("content-type", "application/json"),
    ("cache-control", "no-store"),
    ("x-content-type-options", "nosniff"),
]


def read_body(environ: WSGIEnvironment, most: int) -> bytes:
    length = environ.get("CONTENT_LENGTH", "")
    size = int(length) if length.isdecimal() else most + 1  # a chunked body has no length
    if (length.isdecimal() and size > most) or len(body := environ["wsgi.input"].read(size)) > most:
        raise RequestRefused(413, "too_large", "body", f"At most {most // 2**20} MB.")
    return bytes(body)


class JsonReply(HttpResponse):
    """Setting up Django's response costs a tenth of a pick, so that waits until it is needed.

    `runtime.application` reads only the three attributes.
    """

    def __init__(self, data: object, status: int, headers: Headers) -> None:
        self.body, self.status_code, self.header_list = orjson.dumps(data), status, headers

    def __getattr__(self, name: str) -> Any:
        if "headers" not in vars(self):
            super().__init__(self.body, status=self.status_code, headers=dict(self.header_list))
        return object.__getattribute__(self, name)


class PublicView(APIView):
    methods: tuple[str, ...]
    caller: Caller  # once it is authenticated
    default_response_headers = {}

    # DRF makes these anew for each request. The throttle holds the worker's counts.
    _authenticator = SnapshotKeyAuthentication()
    _permissions = [FromSiteOrigin()]
    _throttles: list[BaseThrottle] = [throttle]
    _negotiator = BaseContentNegotiation()

    def get_permissions(self) -> list[FromSiteOrigin]:
        return self._permissions

    def get_throttles(self) -> list[BaseThrottle]:
        return self._throttles

    def setup(self, request: HttpRequest, *args: Any, **kwargs: Any) -> None:
        self.request = request  # type: ignore[assignment]

    def initialize_request(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Request:
        wrapped = Request(request, (), (), self._negotiator)
        wrapped.parser_context = {}  # it held a cycle, which only the collector could free
        wrapped.method = request.method  # its proxy to Django's request is slow
        return wrapped

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        """DRF's own, without the formats, renderers and versions that there is no choice of."""
        if request.method not in self.methods and request.method != "OPTIONS":
            raise RequestRefused(405, "method", "detail", f"Use {self.methods[0]}.")
        # Left to `request.auth`, this would take a fifth of a plain pick.
        _, self.caller = self._authenticator.authenticate(request)
        self.check_permissions(request)
        self.check_throttles(request)

    def finalize_response(self, request: Request, response: Any, *args: Any, **kwargs: Any) -> Any:
        return response

    def throttled(self, request: Request, wait: float) -> NoReturn:
        raise RequestRefused(429, "rate_limited", "detail", "Too many requests. Wait a minute.")

    def options(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        methods = ", ".join(self.methods)
        allowed = {"allow-methods": methods, "allow-headers": "content-type", "max-age": "7200"}
        return self.reply({}, 200, *((f"access-control-{k}", v) for k, v in allowed.items()))

    def handle_exception(self, exc: Exception) -> Any:
        if not isinstance(exc, RequestRefused):
            raise exc
        counters.add(self.caller.site.id if hasattr(self, "caller") else 0, "refused", exc.reason)
        advice = {
            405: [("allow", ", ".join([*self.methods, "OPTIONS"]))],
            429: [("retry-after", "60")],
            503: [("retry-after", "1")],
        }
        return self.reply(exc.detail, exc.status_code, *advice.get(exc.status_code, ()))

    def reply(self, data: object, status: int = 200, *more: tuple[str, str]) -> JsonReply:
        headers = [*_HEADERS, *more]
        caller = getattr(self, "caller", None)
        # Without a key no site's origins are known, and the page must be able to read why.
        if not caller or caller.is_from_site():
            origin = caller.origin if caller else self.request.META.get("HTTP_ORIGIN", "*")
            headers.append(("access-control-allow-origin", origin))
            # The snippet may send them, to share the script's connection. Nothing here reads them.
            headers.append(("access-control-allow-credentials", "true"))
        return JsonReply(data, status, headers)
