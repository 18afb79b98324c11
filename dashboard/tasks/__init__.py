from typing import Any

from dashboard.tasks import alerts

SCHEDULE: dict[str, Any] = {**alerts.SCHEDULE}
