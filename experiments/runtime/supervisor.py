"""Starting a node's processes, restarting those that die, and stopping them in order."""

import fcntl
import logging
import multiprocessing
import os
import signal
import socket
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial
from http.client import HTTPConnection, HTTPException
from multiprocessing.process import BaseProcess
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError
from django.db import connections
from django.urls import get_resolver

from experiments.runtime import forwarding, metrics_store, processes
from experiments.runtime.process_guards import exit_with_parent, share_one_heap

STOP_SECONDS = 8
_AFTER_WEB = ("dashboard", "drain", "snapshot builder")

log = logging.getLogger(__name__)


def _run(job: Callable[[], None], lock: int, parent: int) -> None:
    os.close(lock)
    # Ctrl-C reaches the whole group; the supervisor then stops each process in its turn.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    exit_with_parent(parent)
    os.register_at_fork(after_in_child=exit_with_parent)
    job()


def lock_data_directory(advice: str = "Each node needs its own data directory.") -> int:
    lock = os.open(settings.DATA_DIR / "serve.lock", os.O_WRONLY | os.O_CREAT, 0o600)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(lock)
        raise CommandError(f"Already serving from {settings.DATA_DIR}. {advice}") from None
    return lock


def check_port(host: str, port: int) -> None:
    """Granian would share a port that is in use with whoever has it."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for attempts_left in reversed(range(10)):  # a node that was just killed may still hold it
        try:
            socket.create_server((host, port), family=family).close()
            return
        except (OSError, OverflowError) as error:
            if not attempts_left:
                raise CommandError(f"Cannot listen on {host} port {port}: {error}") from None
            time.sleep(0.1)


def _is_ready(host: str, port: int) -> bool:
    try:
        with closing(HTTPConnection(host, port, timeout=1)) as probe:
            probe.request("GET", "/healthz")
            return probe.getresponse().status == 200
    except (OSError, HTTPException):
        return False


def _wait_for(children: list[BaseProcess], deadline: float) -> None:
    for process in children:
        process.join(max(deadline - time.monotonic(), 0))
        process.kill()


def _stop(running: dict[str, BaseProcess]) -> None:
    """The web workers go first, so that their last requests are answered and stored."""
    last = [running.pop(name) for name in [*running] if name.startswith(_AFTER_WEB)]
    for process in running.values():
        process.terminate()
    _wait_for([running["web"]] if running else [], time.monotonic() + STOP_SECONDS)
    for process in last:
        process.terminate()
    _wait_for([*last, *running.values()], time.monotonic() + STOP_SECONDS)


def serve(
    host: str,
    port: int,
    workers: int,
    extra: Mapping[str, Callable[[], None]] | None = None,
    on_start: Callable[[], None] | None = None,
) -> None:
    """Run until SIGTERM or Ctrl-C. `extra` names further processes to keep running.

    `on_start` is called once picks can be served.
    """
    host = "127.0.0.1" if host == "localhost" else host
    lock = lock_data_directory()
    check_port(host, port)
    metrics_store.clear()
    logging.captureWarnings(True)
    share_one_heap()
    to_dashboard, from_web = forwarding.open_channel()
    todo: dict[str, Callable[[], None]] = {
        "snapshot builder": processes.build_snapshots,
        "drain": processes.drain,
        "web": partial(processes.web, host, port, workers, to_dashboard),
        **{
            f"dashboard {number}": partial(processes.dashboard, from_web)
            for number in range(1, (workers + 1) // 2 + 1)
        },
        **(extra or {}),
    }
    if not settings.REDIS_URL:
        todo["quick tasks"] = partial(processes.celery_worker, "quick")
        todo["slow tasks"] = partial(processes.celery_worker, "slow")
        todo["beat"] = processes.celery_beat

    # Forked after the imports, so that all start at once and share their memory.
    get_resolver().url_patterns  # noqa: B018
    connections.close_all()
    context = multiprocessing.get_context("fork")
    stopping: list[Any] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *details: stopping.append(details))
    running: dict[str, BaseProcess] = {}
    started: dict[str, float] = {}
    while not stopping:
        for name, job in todo.items():
            old = running.get(name)
            if old and (old.is_alive() or time.monotonic() < started[name] + 2):
                continue
            if old:
                log.error("The %s process ended with %s; starting it again", name, old.exitcode)
            running[name] = context.Process(target=_run, args=(job, lock, os.getpid()), name=name)
            running[name].start()
            started[name] = time.monotonic()
            metrics_store.write(
                "processes", {name: process.pid for name, process in running.items()}
            )
        if on_start and _is_ready(host, port):
            on_start()
            on_start = None
        time.sleep(0.1)

    _stop(running)
