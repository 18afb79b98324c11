from dashboard.models import what_if
