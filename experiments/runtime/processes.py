"""What each of a node's processes does."""

import errno
import logging
import resource
import signal
import socket
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

from celery.exceptions import SecurityWarning
from django.conf import settings
from django.db import DatabaseError, InterfaceError, connection
from django.utils.module_loading import import_string
from granian import Granian
from granian.constants import HTTPModes, Interfaces
from granian.http import HTTP1Settings
from granian.log import LogLevels

from experiments.core.bulk import let_others_write
from experiments.ingest.drain import Drain
from experiments.learning.snapshot_builder import SnapshotBuilder
from experiments.runtime import (
    concurrency_limit,
    disk_reserve,
    forwarding,
    metrics,
    process_guards,
    web_worker,
)
from newsroom.celery import app

# A load balancer answers 502 if a node closes a connection as it is reused. Google's keeps idle
# ones longest, for 600 seconds.
KEEP_ALIVE_SECONDS = 620
CONNECTIONS = 16_384  # for each web worker, idle ones included
OTHER_FILES = 4096  # a site takes five in a worker, and seven in the builder

log = logging.getLogger(__name__)


def _repeat(name: str, step: Callable[[], bool], finish: Callable[[], None], pause: float) -> None:
    """Step until SIGTERM, through any failure. A step says whether more work is waiting."""
    stopping: list[Any] = []
    signal.signal(signal.SIGTERM, lambda *details: stopping.append(details))
    process_guards.collect_garbage()
    last_error = ""
    while not stopping:
        try:
            if not step():
                time.sleep(pause)
            if last_error:
                log.warning("The %s is working again", name)
            last_error = ""
        except Exception as error:
            if repr(error) != last_error:  # an outage is logged once
                outage = isinstance(error, DatabaseError | InterfaceError | OSError)
                log.error("The %s is waiting: %s", name, error, exc_info=not outage)
            last_error = repr(error)
            connection.close()
            time.sleep(0.5)
    try:
        finish()
    except (DatabaseError, InterfaceError, OSError) as error:
        log.warning("The %s leaves its work for the next start: %s", name, error)


def drain() -> None:
    process_guards.limit_idle_transactions(process_guards.DRAIN_IDLE_SECONDS)
    job = Drain()
    saved = rested = 0.0

    def step() -> bool:
        nonlocal saved, rested
        more = job.step()
        if more and time.monotonic() > rested + 0.3:
            let_others_write()  # or an editor's takedown would wait for the whole backlog
            rested = time.monotonic()
        if time.monotonic() > saved + 1:
            metrics.save_drain_state(job.offsets)
            saved = time.monotonic()
        return more

    _repeat("drain", step, job.finish, 0.2)


def build_snapshots() -> None:
    process_guards.limit_idle_transactions(process_guards.WEB_IDLE_SECONDS)
    _allow_connections()  # for the sites' files
    job = SnapshotBuilder()

    def step() -> bool:
        disk_reserve.reserve()
        try:
            return job.step()
        except OSError as error:
            if error.errno == errno.ENOSPC and disk_reserve.release():
                return True
            raise

    _repeat("snapshot builder", step, job.finish, 0.1)


def _allow_connections() -> int:
    """How many a worker can hold and still open its spool. The usual limit is 1,024 files."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    files = CONNECTIONS + OTHER_FILES
    if hard != resource.RLIM_INFINITY:
        files = min(files, hard)
    if 0 <= soft < files:
        try:
            resource.setrlimit(resource.RLIMIT_NOFILE, (files, hard))
        except (OSError, ValueError):  # macOS has a lower limit than it reports
            files = soft
    return max(files - OTHER_FILES, files // 2)


def dashboard(channel: socket.socket) -> None:
    """Everything that needs the database: the dashboard, the admin and the CMS's calls."""
    process_guards.limit_idle_transactions(process_guards.WEB_IDLE_SECONDS)
    _allow_connections()  # for the sites' files
    application = import_string("newsroom.wsgi.django")
    process_guards.collect_garbage()
    forwarding.answer_forwarded(channel, application)


def web(host: str, port: int, workers: int, channel: socket.socket) -> None:
    Granian(
        "abovefold",
        address=host,
        port=port,
        interface=Interfaces.WSGI,
        http=HTTPModes.http1,
        websockets=False,
        workers=workers,
        blocking_threads=concurrency_limit.THREADS,
        backlog=4096,
        backpressure=_allow_connections(),
        # Granian has one timer for an idle connection and for a request's headers.
        http1_settings=HTTP1Settings(header_read_timeout=KEEP_ALIVE_SECONDS * 1000),
        respawn_failed_workers=True,
        respawn_interval=0.5,
        workers_kill_timeout=5,
        log_level=LogLevels.error,
        log_dictconfig={**settings.LOGGING, "loggers": {"_granian": {}}},
    ).serve(target_loader=partial(web_worker.load, channel), wrap_loader=False)


def celery_worker(queue: str) -> None:
    warnings.simplefilter("ignore", SecurityWarning)  # about root, whose --uid `serve` lacks
    # Long tasks get a fresh process each, which gives their memory back.
    pool = ["-c1", "--max-tasks-per-child=1"] if queue == "slow" else ["-Pthreads", "-c4"]
    quiet = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.start(["--quiet", "worker", f"-Q{queue}", f"-n{queue}@%h", *pool, *quiet])


def celery_beat() -> None:
    app.start(["--quiet", "beat"])
