import time
from typing import Any

from celery.signals import beat_init
from django.utils import timezone

from experiments.core.bulk import upsert
from experiments.learning import greedy
from experiments.models import Heartbeat
from experiments.serving.config_loader import load_site_config
from newsroom.celery import app
from newsroom.models import Site


@app.task(name="experiments.tasks.upkeep.recompute_greedy", expires=600)
def recompute_greedy() -> None:
    for site in Site.objects.all():
        greedy.recompute(load_site_config(site), timezone.now())
    upsert(Heartbeat, ["name"], [("greedy", time.time(), 0)], put=["time", "backlog"])


@beat_init.connect
def _catch_up(**kwargs: Any) -> None:
    recompute_greedy.delay()
