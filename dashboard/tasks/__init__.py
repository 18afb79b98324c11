from typing import Any

from dashboard.tasks import what_if

SCHEDULE: dict[str, Any] = {**what_if.SCHEDULE}
