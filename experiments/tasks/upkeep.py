import time
from typing import Any

from celery.signals import beat_init
from django.core.management import call_command
from django.utils import timezone

from experiments.events import retention
from experiments.events.bulk import upsert
from experiments.models import Heartbeat
from experiments.publishing import greedy
from experiments.publishing.editions import compile_edition
from experiments.segments.leftovers import remove_leftovers
from newsroom.celery import app
from newsroom.models import Site


@app.task(expires=600)
def recompute_greedy() -> None:
    for site in Site.objects.all():
        greedy.recompute(compile_edition(site), timezone.now())
    upsert(Heartbeat, ["name"], [("greedy", time.time(), 0)], put=["time", "backlog"])


@app.task(expires=600)
def expire() -> None:
    retention.expire(int(time.time()))
    remove_leftovers(time.time())
    call_command("clearsessions")


@beat_init.connect
def _catch_up(**kwargs: Any) -> None:
    recompute_greedy.delay()
