"""Empty tasks, whose last run shows whether beat, the broker and a queue's worker are well."""

import time

from experiments.events.bulk import upsert
from experiments.models import Heartbeat
from experiments.node.metrics import PULSE
from newsroom.celery import app


def _note(queue: str) -> None:
    upsert(Heartbeat, ["name"], [(PULSE + queue, time.time(), 0)], put=["time", "backlog"])


@app.task(expires=60)
def quick_pulse() -> None:
    _note("quick")


@app.task(slow=True, expires=300)
def slow_pulse() -> None:
    _note("slow")


SCHEDULE = {quick_pulse.name: 10, slow_pulse.name: 60}
