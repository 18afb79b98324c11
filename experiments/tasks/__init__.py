"""Celery tasks, and when beat starts them. All are safe to run twice or late."""

from typing import Any

from celery.schedules import crontab

from experiments.tasks import experiments, pulses, segments, studies
from experiments.tasks.upkeep import expire, recompute_greedy

SCHEDULE: dict[str, Any] = {
    recompute_greedy.name: crontab(minute="*/10"),
    expire.name: crontab(minute="3-59/10"),
    **experiments.SCHEDULE,
    **pulses.SCHEDULE,
    **segments.SCHEDULE,
}
