import time

from django.core.management import call_command

from experiments.ingest import retention
from experiments.segments.temp_cleanup import remove_temp_files
from newsroom.celery import app


@app.task(name="experiments.tasks.upkeep.expire", expires=600)
def expire() -> None:
    retention.expire(int(time.time()))
    remove_temp_files(time.time())
    call_command("clearsessions")
