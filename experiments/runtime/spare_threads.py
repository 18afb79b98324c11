"""Resting a busy web worker's spare threads, so that one answers readers undisturbed.

A worker has several threads because forwarded requests wait for their replies. Picks and events
only compute, and threads that take turns at them spend much of their time on handing over the GIL.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from time import monotonic

BUSY = 0.02  # seconds since the working thread's last answer, within which another is spare
HELD_UP = 0.004  # and after which a spare one comes back, such as when it waits for a slow client


class _ThenRest:
    """The server sends the body, whose length it knows, before it calls `close`."""

    def __init__(self, body: bytes, rest: Callable[[], None]) -> None:
        self._body, self.close = body, rest

    def __iter__(self) -> Iterator[bytes]:
        return iter([self._body])


class SpareThreads:
    def __init__(self) -> None:
        self._working, self._answered = 0, 0.0
        self._needed = threading.Event()
        self._watch = threading.Lock()  # one resting thread keeps watch, and the rest wait for it

    def hand_over(self) -> None:
        """This thread is about to wait, so a resting one takes its place."""
        self._working = 0
        self._needed.set()

    def reply(self, body: bytes) -> Iterable[bytes]:
        thread, now = threading.get_ident(), monotonic()
        if thread == self._working or now - self._answered > BUSY or not self._working:
            self._working, self._answered = thread, now
            return [body]
        return _ThenRest(body, self._rest)

    def _rest(self) -> None:
        """They come back one at a time, since each would take a request and wait for the GIL."""
        with self._watch:
            while not self._needed.wait(HELD_UP) and monotonic() < self._answered + HELD_UP:
                pass
            self._needed.clear()
