"""A web worker. Granian starts each as a new interpreter, so Django is not yet loaded here."""

import gc
import logging
import multiprocessing
import os
import socket
import sys
import threading
from importlib import import_module
from wsgiref.types import WSGIApplication

import django

from experiments.runtime import process_guards
from experiments.runtime.concurrency_limit import limit_concurrency
from experiments.runtime.forwarding import forwarder

log = logging.getLogger(__name__)


def _report_until_stopped() -> None:
    """Save the worker's counters each second, and flush its spool when it stops."""
    from experiments.runtime import metrics, refresher

    while threading.main_thread().is_alive():
        threading.main_thread().join(1)
        metrics.save_counters()
    try:
        refresher.flush()
    except OSError as error:
        log.warning("A web worker's last counts are lost: %s", error)
    os._exit(0)  # Granian aborts if the interpreter is torn down under a request that still hangs


def _import_without(module: str, *unused: str) -> None:
    hidden = [name for name in unused if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        import_module(module)
    finally:
        for name in hidden:
            del sys.modules[name]


def load(channel: socket.socket) -> WSGIApplication:
    process_guards.share_one_heap()
    parent = multiprocessing.parent_process()
    process_guards.exit_with_parent(parent.pid if parent else None)
    process_guards.limit_idle_transactions(process_guards.WEB_IDLE_SECONDS)
    # DRF would load these, 10 MB in every worker, for parts of itself that are not used.
    unused = "requests", "markdown", "pygments", "django.contrib.postgres.fields"
    _import_without("rest_framework.compat", *unused)
    django.setup()

    from experiments.runtime import refresher
    from experiments.runtime.application import around

    refresher.start()
    process_guards.collect_garbage()
    gc.set_threshold(700, 10, 1000)  # a full collection holds up picks; the minute's one will do
    sys.setswitchinterval(0.001)  # how long loading a snapshot may keep the GIL from a pick
    logging.captureWarnings(True)
    threading.Thread(target=_report_until_stopped, daemon=False).start()
    return around(limit_concurrency(forwarder(channel)))
