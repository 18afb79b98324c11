"""Empty tasks, whose last run shows whether beat, the broker and a queue's worker are well."""

import time

from experiments.core.bulk import upsert
from experiments.models import Heartbeat
from experiments.runtime.metrics import QUEUE_HEARTBEAT
from newsroom.celery import app


def _beat(queue: str) -> None:
    upsert(
        Heartbeat, ["name"], [(QUEUE_HEARTBEAT + queue, time.time(), 0)], put=["time", "backlog"]
    )


@app.task(name="experiments.tasks.pulses.quick_pulse", expires=60)
def quick_heartbeat() -> None:
    _beat("quick")


@app.task(name="experiments.tasks.pulses.slow_pulse", slow=True, expires=300)
def slow_heartbeat() -> None:
    _beat("slow")
