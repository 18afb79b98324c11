"""Keeping threads free for picks while requests that need the database hang."""

import io
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from django.conf import settings
from django.core.handlers.wsgi import WSGIRequest

from experiments.runtime import health
from newsroom import limits

THREADS = 8  # in a web worker
PLACES = 6  # of those, how many may be inside Django
PATIENCE = 1.0  # seconds without any request leaving Django, after which newcomers get 503

Application = Callable[[dict[str, Any], Callable[..., Any]], Iterable[bytes]]

_PROBES = {f"/{route.pattern}": route.callback for route in health.urlpatterns}
_NO_DATABASE = (settings.STATIC_URL, "/abovefold")
_BUSY = b'{"detail":"The server is busy, or its database is not answering. Try again."}'


class ConcurrencyLimit:
    """A request waits for a place only while places keep coming free."""

    def __init__(self) -> None:
        self._turn = threading.Condition()
        self._inside = 0
        self._moved = 0.0

    def enter(self) -> bool:
        with self._turn:
            while self._inside >= PLACES:
                left = self._moved + PATIENCE - time.monotonic()
                if left <= 0:
                    return False
                self._turn.wait(left)
            self._inside += 1
            self._moved = time.monotonic()
            return True

    def leave(self) -> None:
        with self._turn:
            self._inside -= 1
            self._turn.notify()


class _Stream:
    """A streamed response reads the database as it goes, so it keeps its place until closed."""

    def __init__(self, response: Any, gate: ConcurrencyLimit) -> None:
        self._response = response
        self._gate: ConcurrencyLimit | None = gate

    def __iter__(self) -> Iterator[bytes]:
        try:
            yield from self._response
        finally:
            self._leave()

    def _leave(self) -> None:
        gate, self._gate = self._gate, None
        if gate:
            gate.leave()

    def close(self) -> None:
        self._leave()
        self._response.close()

    __del__ = _leave


def _measure_body(environ: dict[str, Any]) -> None:
    """Django would take a chunked body for an empty one, and a PUT would quietly change nothing."""
    if environ.get("HTTP_TRANSFER_ENCODING") and not environ.get("CONTENT_LENGTH"):
        body = environ["wsgi.input"].read(limits.CMS_BYTES + 1)
        environ |= {"wsgi.input": io.BytesIO(body), "CONTENT_LENGTH": str(len(body))}


def limit_concurrency(django: Application) -> Application:
    gate = ConcurrencyLimit()

    def application(environ: dict[str, Any], start_response: Callable[..., Any]) -> Iterable[bytes]:
        path = environ["PATH_INFO"]
        if probe := _PROBES.get(path):  # past the middleware, so that any Host header will do
            reply = probe(WSGIRequest(environ))
            start_response(f"{reply.status_code} {reply.reason_phrase}", list(reply.items()))
            return [reply.content]
        if path.startswith(_NO_DATABASE):
            return django(environ, start_response)
        if not gate.enter():
            headers = [("content-type", "application/json"), ("retry-after", "2")]
            start_response("503 Service Unavailable", headers)
            return [_BUSY]
        try:
            _measure_body(environ)
            response = django(environ, start_response)
        except BaseException:
            gate.leave()
            raise
        if getattr(response, "streaming", False):
            return _Stream(response, gate)
        gate.leave()
        return response

    return application
