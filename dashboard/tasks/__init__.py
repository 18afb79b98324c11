from typing import Any

from dashboard.tasks import alerts, what_if

SCHEDULE: dict[str, Any] = {**alerts.SCHEDULE, **what_if.SCHEDULE}
