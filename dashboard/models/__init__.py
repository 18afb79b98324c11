from dashboard.models.alerts import Alert
