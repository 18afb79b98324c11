import time

from django.conf import settings

from experiments.abtests.actions import announce_verdicts
from experiments.abtests.counting import expire_readers
from experiments.models import Experiment, FirstExposure
from newsroom.celery import app


@app.task(name="experiments.tasks.experiments.judge_experiments", expires=600)
def judge_experiments() -> None:
    running = Experiment.objects.filter(status=Experiment.Status.RUNNING)
    for experiment in running.select_related("slot__site"):
        announce_verdicts(experiment)


@app.task(name="experiments.tasks.experiments.expire_reader_totals", expires=3600, slow=True)
def expire_reader_totals() -> None:
    expire_readers(int(time.time()) - settings.RETENTION_DAYS * 86400)
    FirstExposure.objects.exclude(test__ended_at=None).delete()  # drained just as their test ended
