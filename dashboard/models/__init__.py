from dashboard.models import what_if
from dashboard.models.alerts import Alert
