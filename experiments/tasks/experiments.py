import time
from typing import Any

from celery.schedules import crontab
from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from experiments.actions.experiments import announce_verdicts
from experiments.actions.headlines import advance
from experiments.events.units import expire_readers
from experiments.models import Experiment, FirstSight, HeadlineTest
from experiments.models.headlines import KEEP_WINNER
from newsroom.celery import app

ROUND_SECONDS = 10


@app.task(expires=3 * ROUND_SECONDS)
def advance_headline_tests() -> None:
    due = (
        Q(ended_at=None) | Q(ended_at__lt=timezone.now() - KEEP_WINNER) | ~HeadlineTest.UNCORRECTED
    )
    for test in HeadlineTest.objects.filter(due, serving=True).select_related("article__site"):
        advance(test)


@app.task(expires=600)
def judge_experiments() -> None:
    running = Experiment.objects.filter(status=Experiment.Status.RUNNING)
    for experiment in running.select_related("slot__site"):
        announce_verdicts(experiment)


@app.task(expires=3600, slow=True)
def expire_reader_totals() -> None:
    expire_readers(int(time.time()) - settings.RETENTION_DAYS * 86400)
    FirstSight.objects.exclude(test__ended_at=None).delete()  # drained just as their test ended


SCHEDULE: dict[str, Any] = {
    advance_headline_tests.name: ROUND_SECONDS,
    judge_experiments.name: crontab(minute="6-59/10"),
    expire_reader_totals.name: crontab(minute=37, hour=3),
}
