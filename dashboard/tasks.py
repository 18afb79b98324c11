"""The dashboard's Celery tasks, and when beat starts them."""

from dashboard.alerts.tasks import send_alerts

SCHEDULE = {send_alerts.name: 60}
