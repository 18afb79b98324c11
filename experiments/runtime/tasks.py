"""Empty tasks, whose last run shows whether beat, the broker and a queue's worker are well."""

import time

from experiments.core.bulk import upsert
from experiments.models import Heartbeat
from experiments.runtime.metrics import PULSE
from newsroom.celery import app


def _note(queue: str) -> None:
    upsert(Heartbeat, ["name"], [(PULSE + queue, time.time(), 0)], put=["time", "backlog"])


@app.task(name="experiments.tasks.pulses.quick_pulse", expires=60)
def quick_heartbeat() -> None:
    _note("quick")


@app.task(name="experiments.tasks.pulses.slow_pulse", slow=True, expires=300)
def slow_heartbeat() -> None:
    _note("slow")
