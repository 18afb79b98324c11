"""Celery: on Redis where there is one, else on files in the data directory.

Each app lists its periodic tasks as `SCHEDULE` in its `tasks` module.
"""

import logging
import os
from importlib import import_module
from typing import Any

from celery import Celery
from celery.beat import PersistentScheduler
from celery.signals import setup_logging

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "newsroom.settings")

TASK_MODULES = ["newsroom.tasks", "experiments.tasks", "dashboard.tasks"]


def _route(name: str, *details: Any, task: Any = None, **more: Any) -> dict[str, str] | None:
    """`@app.task(slow=True)` keeps a long task from delaying the others."""
    return {"queue": "slow"} if getattr(task, "slow", False) else None


def _configuration() -> dict[str, object]:
    from django.conf import settings

    options: dict[str, object] = {
        "visibility_timeout": 6 * 3600,
        "socket_connect_timeout": 2,
        "socket_timeout": 5,
        "socket_keepalive": True,
    }
    if not settings.REDIS_URL:
        folder = settings.DATA_DIR / "broker"
        folder.mkdir(mode=0o700, exist_ok=True)
        options = {
            "data_folder_in": str(folder),
            "data_folder_out": str(folder),
            "control_folder": str(folder / "control"),
        }
    return {
        "broker_url": settings.REDIS_URL or "filesystem://",
        "broker_transport_options": options,
        "broker_connection_retry_on_startup": True,
        "broker_connection_max_retries": None,
        "imports": TASK_MODULES,
        "task_default_queue": "quick",
        "task_routes": [_route],
        "task_ignore_result": True,
        "worker_prefetch_multiplier": 1,
        "worker_enable_remote_control": False,
        "worker_proc_alive_timeout": 60,  # a busy machine needs more than the usual 4 seconds
        "beat_scheduler": "newsroom.celery:AppScheduler",
        "beat_schedule_filename": str(settings.DATA_DIR / "beat-schedule"),
    }


@setup_logging.connect
def _keep_djangos_logging(**details: Any) -> None:
    """Celery sets up a format of its own unless something listens here."""
    logging.captureWarnings(True)


class AppScheduler(PersistentScheduler):
    def setup_schedule(self) -> None:
        self.app.conf.beat_schedule = {
            task: {"task": task, "schedule": when}
            for module in TASK_MODULES
            for task, when in import_module(module).SCHEDULE.items()
        }
        super().setup_schedule()


app = Celery("abovefold")
app.add_defaults(_configuration)
