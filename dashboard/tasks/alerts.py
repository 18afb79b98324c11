from typing import Any

from dashboard import alerts
from newsroom.celery import app
from newsroom.models import Site


@app.task(expires=60)
def send_alerts() -> None:
    for pk in Site.objects.exclude(webhook_url="").values_list("pk", flat=True):
        notify.delay(pk)


@app.task(expires=60)
def notify(pk: int) -> None:
    if site := Site.objects.exclude(webhook_url="").filter(pk=pk).first():
        alerts.notify(site)


SCHEDULE: dict[str, Any] = {send_alerts.name: 60}
