"""Segments and insights. All of it is slow, so none of it can delay the ten-minute task."""

from contextlib import suppress
from typing import Any

from celery.schedules import crontab

from experiments.engine.segmentation.recipe import TooLittleData
from experiments.models import Segmentation
from experiments.reports.insights import catch_up
from experiments.segments import schedule
from experiments.segments.click_history import Selection, cluster_click_histories
from experiments.segments.readers import expire_readers
from newsroom.celery import app
from newsroom.models import Site


@app.task(slow=True, expires=600)
def train_due() -> None:
    schedule.train_due()


@app.task(slow=True)
def measure_perplexity(segmentation_id: int) -> None:
    from experiments.segments import training

    for segmentation in Segmentation.objects.filter(pk=segmentation_id):
        with suppress(TooLittleData):  # training meets the same lack, and explains it
            training.measure_perplexity(segmentation)


@app.task(slow=True)
def cluster_clicks(site_id: int, selection: dict[str, Any] | None = None) -> None:
    for site in Site.objects.filter(pk=site_id):
        with suppress(TooLittleData):
            cluster_click_histories(site, Selection(**selection) if selection else None)


@app.task(slow=True)
def tend_histories() -> None:
    for site in Site.objects.all():
        expire_readers(site)
        cluster_clicks.delay(site.pk)


@app.task(slow=True, expires=3600)
def find_insights() -> None:
    for site in Site.objects.all():
        catch_up(site)


SCHEDULE: dict[str, Any] = {
    train_due.name: 60,
    tend_histories.name: crontab(hour=2, minute=20),
    find_insights.name: crontab(minute=40),  # hourly, since newsrooms' days end at all hours
}
