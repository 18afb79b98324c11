"""All on the slow queue, so that none can delay the ten-minute task."""

from contextlib import suppress
from typing import Any

from experiments.engine.segmentation.training_config import TooLittleData
from experiments.models import Segmentation
from experiments.segments import schedule
from experiments.segments.click_history import ClusterSettings, cluster_click_histories
from experiments.segments.reader_retention import expire_readers
from newsroom.celery import app
from newsroom.models import Site


@app.task(name="experiments.tasks.segments.train_due", slow=True, expires=600)
def train_due() -> None:
    schedule.train_due()


@app.task(name="experiments.tasks.segments.measure_perplexity", slow=True)
def measure_perplexity(segmentation_id: int) -> None:
    from experiments.segments import training

    for segmentation in Segmentation.objects.filter(pk=segmentation_id):
        with suppress(TooLittleData):  # training fails for the same reason, and reports it
            training.measure_perplexity(segmentation)


@app.task(name="experiments.tasks.segments.cluster_clicks", slow=True)
def cluster_clicks(site_id: int, selection: dict[str, Any] | None = None) -> None:
    for site in Site.objects.filter(pk=site_id):
        with suppress(TooLittleData):
            cluster_click_histories(site, ClusterSettings(**selection) if selection else None)


@app.task(name="experiments.tasks.segments.tend_histories", slow=True)
def expire_and_recluster() -> None:
    for site in Site.objects.all():
        expire_readers(site)
        cluster_clicks.delay(site.pk)
