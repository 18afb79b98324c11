"""Keeping a web worker's threads free for picks while forwarded requests hang."""

import threading
import time
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

THREADS = 16  # in a web worker
MAX_INSIDE = 12  # of those, how many may wait for a dashboard worker
STALL_SECONDS = 1.0  # without any request getting a place, after which newcomers get 503


def unavailable(start_response: StartResponse) -> list[bytes]:
    headers = [("content-type", "application/json"), ("retry-after", "2")]
    start_response("503 Service Unavailable", headers)
    return [b'{"detail":"The server is busy, or its database is not answering. Try again."}']


def limit_concurrency(slow: WSGIApplication) -> WSGIApplication:
    """A request waits for a place only while places keep coming free."""
    places, moved = threading.Semaphore(MAX_INSIDE), 0.0

    def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        nonlocal moved
        while not places.acquire(timeout=max(moved + STALL_SECONDS - time.monotonic(), 0)):
            if time.monotonic() >= moved + STALL_SECONDS:
                return unavailable(start_response)
        moved = time.monotonic()
        try:
            return slow(environ, start_response)
        finally:
            places.release()

    return application
