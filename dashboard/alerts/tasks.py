from dashboard.alerts import notifications
from newsroom.celery import app
from newsroom.models import Site


@app.task(name="dashboard.tasks.alerts.send_alerts", expires=60)
def send_alerts() -> None:
    for pk in Site.objects.exclude(webhook_url="").values_list("pk", flat=True):
        notify.delay(pk)


@app.task(name="dashboard.tasks.alerts.notify", expires=60)
def notify(pk: int) -> None:
    if site := Site.objects.exclude(webhook_url="").filter(pk=pk).first():
        notifications.notify(site)
