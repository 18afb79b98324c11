"""What each of a node's processes does."""

import logging
import multiprocessing
import signal
import time
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.db import DatabaseError, InterfaceError, connection
from granian import Granian
from granian.constants import HTTPModes, Interfaces

from experiments.events.drain import Drain
from experiments.publishing.publisher import Publisher
from newsroom.celery import app

WEB_THREADS = 4

log = logging.getLogger(__name__)


def _repeat(step: Callable[[], bool], finish: Callable[[], None], pause: float) -> None:
    """Step until SIGTERM, through any failure. A step says whether more work is waiting."""
    stopping: list[Any] = []
    signal.signal(signal.SIGTERM, lambda *details: stopping.append(details))
    last_error = ""
    while not stopping:
        try:
            if not step():
                time.sleep(pause)
            last_error = ""
        except Exception as error:
            if repr(error) != last_error:  # an outage is logged once
                outage = isinstance(error, DatabaseError | InterfaceError | OSError)
                log.error("%s is waiting: %s", step.__qualname__, error, exc_info=not outage)
            last_error = repr(error)
            connection.close()
            time.sleep(0.5)
    try:
        finish()
    except (DatabaseError, InterfaceError, OSError) as error:
        log.warning("%s is left for the next start: %s", finish.__qualname__, error)


def drain() -> None:
    job = Drain()
    _repeat(job.step, job.finish, 0.2)


def publish() -> None:
    job = Publisher()
    _repeat(job.step, job.finish, 0.1)


def web(host: str, port: int, workers: int) -> None:
    multiprocessing.set_start_method("fork", force=True)
    Granian(
        "newsroom.wsgi:application",
        address=host,
        port=port,
        interface=Interfaces.WSGI,
        http=HTTPModes.http1,
        websockets=False,
        workers=workers,
        blocking_threads=WEB_THREADS,
        backlog=4096,
        backpressure=4096,
        respawn_failed_workers=True,
        respawn_interval=0.5,
        workers_kill_timeout=5,
        log_dictconfig={**settings.LOGGING, "loggers": {"_granian": {"level": "ERROR"}}},
    ).serve()


def celery_worker(queue: str) -> None:
    # Long tasks get a fresh process each, which gives their memory back.
    pool = ["-c1", "--max-tasks-per-child=1"] if queue == "slow" else ["-Pthreads", "-c4"]
    quiet = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.start(["--quiet", "worker", f"-Q{queue}", f"-n{queue}@%h", *pool, *quiet])


def celery_beat() -> None:
    app.start(["--quiet", "beat"])
