from newsroom.celery import app
from newsroom.models import Feed


@app.task(expires=60)
def poll_due_feeds() -> None:
    """A task for each, so that a slow feed holds up no other."""
    for feed_id in Feed.objects.due().values_list("pk", flat=True):
        poll_feed.apply_async((feed_id,), expires=300)


@app.task
def poll_feed(feed_id: int) -> None:
    from newsroom.intake.polling import poll

    poll(feed_id)


SCHEDULE = {"newsroom.tasks.poll_due_feeds": 5.0}
