"""HTTP with a time limit on the whole call."""

import http.client
import json
import os
import socket
import ssl
import threading
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from queue import Empty, SimpleQueue
from typing import Any
from urllib.parse import urlsplit


class AbovefoldError(Exception):
    pass


class Unavailable(AbovefoldError):
    """No answer in time, or a fault of the server. The call may be repeated."""


class Refused(AbovefoldError):
    """An answer of 4xx. `faults` maps fields to messages."""

    def __init__(self, status: int, faults: Any) -> None:
        super().__init__(f"Abovefold answered {status}: {faults}")
        self.status, self.faults = status, faults


def _plain(value: object) -> str:
    return value.isoformat() if isinstance(value, date) else str(value)


class Transport:
    """Keeps connections open. Threads and forked processes may share it."""

    def __init__(self, url: str) -> None:
        self._url = urlsplit(url.rstrip("/"))
        if self._url.scheme not in ("http", "https") or not self._url.hostname:
            raise ValueError(f"Abovefold's address must start with https:// or http://: {url!r}")
        self._tls = ssl.create_default_context() if self._url.scheme == "https" else None
        self._idle: dict[int, deque[http.client.HTTPConnection]] = {}  # by process

    def _connection(self, timeout: float) -> http.client.HTTPConnection:
        with suppress(KeyError, IndexError):
            return self._idle[os.getpid()].pop()
        if self._tls:
            return http.client.HTTPSConnection(self._url.netloc, timeout=timeout, context=self._tls)
        return http.client.HTTPConnection(self._url.netloc, timeout=timeout)

    def call(
        self, method: str, path: str, body: object, headers: Mapping[str, str], timeout: float
    ) -> Any:
        content = None if body is None else json.dumps(body, default=_plain).encode()
        connection = self._connection(timeout)
        outcome: SimpleQueue[tuple[int, bytes] | Exception] = SimpleQueue()
        abandoned = threading.Event()

        def exchange() -> tuple[int, bytes]:
            connection.timeout = timeout
            if not connection.sock:
                connection.connect()
            if abandoned.is_set():
                raise TimeoutError
            connection.sock.settimeout(timeout)
            sockets.append(connection.sock)
            connection.request(method, f"{self._url.path}/api/v1/{path}", content, dict(headers))
            with connection.getresponse() as response:
                return response.status, response.read()

        def work() -> None:
            try:
                if connection.sock:
                    # The server may have closed a kept connection.
                    with suppress(ConnectionError, ssl.SSLEOFError):
                        return outcome.put(exchange())
                    connection.close()
                outcome.put(exchange())
            except Exception as error:
                connection.close()
                outcome.put(error)

        # A socket's timeout covers neither the name's look-up nor an answer that trickles in.
        sockets: list[socket.socket] = []
        try:
            threading.Thread(target=work, name="abovefold-call", daemon=True).start()
        except RuntimeError:  # Python is exiting, or out of threads
            work()
        try:
            result = outcome.get(timeout=timeout)
        except Empty:
            abandoned.set()
            for used in sockets:
                with suppress(OSError):
                    used.shutdown(socket.SHUT_RDWR)
            raise Unavailable(f"Abovefold did not answer within {timeout} s") from None
        if isinstance(result, Exception):
            raise Unavailable(f"Abovefold could not be reached: {result!r}") from result
        self._idle.setdefault(os.getpid(), deque()).append(connection)
        return _read(*result)


def _read(status: int, content: bytes) -> Any:
    try:
        reply = {} if status == 204 else json.loads(content)
    except ValueError:
        reply = None
    if not isinstance(reply, dict):
        raise Unavailable(f"The answer, with status {status}, was not Abovefold's")
    if status < 300:
        return reply
    if 400 <= status < 500 and status != 429:
        raise Refused(status, reply)
    raise Unavailable(f"Abovefold answered {status}: {reply}")
