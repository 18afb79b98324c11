import socket
import tempfile
from pathlib import Path

import pytest
from celery import Task

from benchmarks.services import Missing, Postgres


@pytest.fixture
def own_postgres():
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o711)
        try:
            postgres = Postgres(Path(name))
        except Missing as reason:
            pytest.skip(str(reason))
        try:
            postgres.start()
            yield postgres
        finally:
            postgres.stop()


@pytest.fixture
def offline(monkeypatch):
    """Made-up feeds and webhooks must reach nothing: no task is sent, and no socket opened."""

    def refuse(*args, **kwargs):
        raise socket.gaierror(socket.EAI_NONAME, "This test is offline")

    monkeypatch.setattr(Task, "apply_async", lambda *args, **kwargs: None)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
