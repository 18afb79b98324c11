import time

from django.core.management import call_command

from experiments.ingest import id_changes, purge, retention
from experiments.segments.temp_cleanup import remove_temp_files
from newsroom.celery import app


@app.task(name="experiments.tasks.upkeep.expire", expires=600)
def expire() -> None:
    retention.expire(int(time.time()))
    remove_temp_files(time.time())
    call_command("clearsessions")


@app.task(name="experiments.ingest.purge_removed", slow=True, expires=60)
def purge_removed() -> None:
    purge.purge()


@app.task(name="experiments.ingest.follow_id_changes", expires=10)
def follow_id_changes() -> None:
    id_changes.follow_id_changes(int(time.time()))
