"""Answering the public endpoints straight from WSGI.

Django's middleware and DRF's request handling cost more than a whole pick, and these endpoints use
none of it. The DRF views in `views` describe them and call the same functions.
"""

import time
from collections.abc import Callable, Iterable
from http import HTTPStatus
from typing import Any

import orjson

from experiments.api.public import events, picks, visits
from experiments.api.public.calls import Call, Environ, RequestRefused, parameters
from experiments.core import counters
from newsroom import proxies

Headers = list[tuple[str, str]]
Application = Callable[[Environ, Callable[..., Any]], Iterable[bytes]]

ROUTES: dict[str, tuple[str, Callable[[Call], tuple[int, Any]]]] = {
    "/api/v1/picks": ("GET", picks.answer),
    "/api/v1/events": ("POST", events.answer),
    "/api/v1/visits": ("GET", visits.answer),
}
_STATUS = {status.value: f"{status.value} {status.phrase}" for status in HTTPStatus}
_HEADERS = [
    ("content-type", "application/json"),
    ("cache-control", "no-store"),
    ("x-content-type-options", "nosniff"),
]


def respond(environ: Environ, path: str) -> tuple[int, Headers, bytes]:
    method, answer = ROUTES[path]
    call = Call(environ, time.time())
    headers = _HEADERS
    try:
        if environ["REQUEST_METHOD"] == method:
            status, reply = answer(call)
        elif environ["REQUEST_METHOD"] == "OPTIONS":
            call.admit(parameters(environ.get("QUERY_STRING", "")).get("key", ""))
            status, reply = 200, {}
            headers = [
                *headers,
                ("access-control-allow-methods", method),
                ("access-control-allow-headers", "content-type"),
                ("access-control-max-age", "7200"),
            ]
        else:
            headers = [*headers, ("allow", f"{method}, OPTIONS")]
            raise RequestRefused(405, "method", "detail", f"Use {method}.")
    except RequestRefused as refusal:
        site = getattr(call, "site", None)
        counters.add(site.id if site else 0, "refused", refusal.reason)
        status, reply = refusal.status, refusal.body
        if status in (429, 503):
            headers = [*headers, ("retry-after", "60" if status == 429 else "1")]
    if call.origin:
        # A beacon always sends credentials. Nothing here reads them.
        headers = [
            *headers,
            ("access-control-allow-origin", call.origin),
            ("access-control-allow-credentials", "true"),
        ]
    return status, headers, orjson.dumps(reply)


def in_front_of(django: Application) -> Application:
    def application(environ: Environ, start_response: Callable[..., Any]) -> Iterable[bytes]:
        if "HTTP_X_FORWARDED_FOR" in environ or "HTTP_X_FORWARDED_PROTO" in environ:
            proxies.unwrap(environ)
        path = environ["PATH_INFO"]
        if path not in ROUTES:
            return django(environ, start_response)
        status, headers, body = respond(environ, path)
        start_response(_STATUS[status], [*headers, ("content-length", str(len(body)))])
        return [body]

    return application
