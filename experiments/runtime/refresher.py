"""A web worker's background threads: they renew the snapshot and flush the spool."""

import logging
import threading
import time
from collections.abc import Callable

from experiments.core import counters, spool
from experiments.serving import snapshot

log = logging.getLogger(__name__)


def _every(seconds: float, job: Callable[[], None]) -> None:
    last_error = ""
    while True:
        try:
            job()
            last_error = ""
        except Exception as error:
            if repr(error) != last_error:  # a full disk is logged once
                log.exception("%s failed", job.__name__)
            last_error = repr(error)
            time.sleep(0.5)
        time.sleep(seconds)


def flush() -> None:
    try:
        counters.flush()
    finally:
        spool.writer.sync()


def start() -> None:
    # Two threads, so that a slow disk under the spool cannot hold up a takedown.
    for seconds, job in ((0.05, snapshot.refresh), (1.0, flush)):
        threading.Thread(target=_every, args=(seconds, job), daemon=True).start()
