"""Celery: on Redis where there is one, else on files in the data directory."""

import logging
import os
import ssl
from typing import Any

from celery import Celery
from celery.signals import setup_logging

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "newsroom.settings")

TASK_MODULES = ["newsroom.tasks", "experiments.tasks", "dashboard.tasks"]


def _route(name: str, *details: Any, task: Any = None, **more: Any) -> dict[str, str] | None:
    """`@app.task(slow=True)` keeps a long task from delaying the others."""
    return {"queue": "slow"} if getattr(task, "slow", False) else None


def _configuration() -> dict[str, object]:
    from django.conf import settings

    broker: dict[str, object] = {"broker_transport": "newsroom.embedded_broker:Transport"}
    if settings.REDIS_URL:
        # Left to itself, kombu accepts any certificate. The URL's `ssl_` options replace these.
        tls = settings.REDIS_URL.lower().startswith("rediss:")
        broker = {
            "broker_url": settings.REDIS_URL,
            "broker_use_ssl": tls and {"ssl_cert_reqs": ssl.CERT_REQUIRED},
            "broker_transport_options": {
                "visibility_timeout": 6 * 3600,
                "socket_connect_timeout": 2,
                "socket_timeout": 5,
                "socket_keepalive": True,
            },
        }
    return {
        **broker,
        "broker_connection_retry_on_startup": True,
        "broker_connection_max_retries": None,
        "imports": TASK_MODULES,
        "task_default_queue": "quick",
        "task_routes": [_route],
        "task_ignore_result": True,
        "worker_prefetch_multiplier": 1,
        "worker_enable_remote_control": False,
        "worker_proc_alive_timeout": 60,  # a busy machine needs more than the usual 4 seconds
        "beat_scheduler": "newsroom.beat:AppScheduler",
        "beat_schedule_filename": str(settings.DATA_DIR / "beat-schedule"),
    }


@setup_logging.connect
def _keep_djangos_logging(**details: Any) -> None:
    """Celery sets up a format of its own unless something listens here."""
    logging.captureWarnings(True)


app = Celery("abovefold")
app.add_defaults(_configuration)
