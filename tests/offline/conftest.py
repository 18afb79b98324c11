import pytest


@pytest.fixture
def short_worlds(monkeypatch):
    """Simulate three hours instead of days."""
    monkeypatch.setattr("experiments.engine.tuning.fitting.SIMULATED_DAYS", (0.125, 0.125))
