"""Passing a request from a web worker to a dashboard worker, and its reply back.

A page takes as long as hundreds of picks, which would wait for it in the same process. Each
request gets a socket pair of its own, and one end travels over the node's channel. So there is no
address that anybody else could reach, and requests wait for a dashboard worker that is restarting.
"""

import io
import logging
import socket
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from experiments.runtime.concurrency_limit import unavailable

THREADS = 12  # in a dashboard worker, each with a connection to the database
_PIECE = 2**18  # bytes of a request's body

log = logging.getLogger(__name__)


def open_channel() -> tuple[socket.socket, socket.socket]:
    """The end for `forwarder`, and the one for `answer_forwarded`."""
    return socket.socketpair(type=socket.SOCK_DGRAM)


def forwarder(channel: socket.socket) -> WSGIApplication:
    def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        own, other = socket.socketpair()
        with Connection(own.detach()) as dashboard:
            try:
                with other:
                    socket.send_fds(channel, [b"."], [other.fileno()])
                dashboard.send({k: v for k, v in environ.items() if isinstance(v, str)})
                # The body is sent only when asked for, since Django may refuse it unread.
                while isinstance(asked := dashboard.recv(), int):
                    dashboard.send_bytes(environ["wsgi.input"].read(asked))
                body = dashboard.recv_bytes()
            except (EOFError, OSError):
                return unavailable(start_response)
        start_response(*asked)
        return [body]

    return application


class _Body(io.RawIOBase):
    def __init__(self, web: Connection) -> None:
        self._web = web

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._web.send(min(len(buffer), _PIECE))
        try:
            return self._web.recv_bytes_into(buffer)
        except EOFError:
            raise ConnectionResetError from None  # which Django takes for a client that has left


def _answer(web: Connection, application: WSGIApplication) -> None:
    head: list[Any] = []
    environ = web.recv() | {"wsgi.input": io.BufferedReader(_Body(web)), "wsgi.errors": sys.stderr}
    response: Any = application(environ, lambda *parts: head.extend(parts))  # type: ignore[arg-type]
    try:
        body = b"".join(response)
        web.send(head)
        web.send_bytes(body)
    finally:
        if hasattr(response, "close"):
            response.close()


def answer_forwarded(channel: socket.socket, application: WSGIApplication) -> None:
    """For ever."""

    def answer(descriptor: int) -> None:
        try:
            with Connection(descriptor) as web, suppress(EOFError, ConnectionError):
                _answer(web, application)
        except Exception:
            log.exception("A forwarded request failed")

    threads = ThreadPoolExecutor(THREADS)
    while True:
        for descriptor in socket.recv_fds(channel, 1, 1)[1]:
            threads.submit(answer, descriptor)
