from dashboard.models.alerts import Alert

__all__ = ["Alert"]
