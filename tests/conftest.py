import os
import random
import socket
import tempfile
from pathlib import Path

import pycurl
import pytest
from celery import Task
from django.contrib.auth.models import User
from hypothesis import settings as hypothesis_settings

from newsroom.models import Member, Role
from tests.harness.node import Node
from tests.harness.server import SHARED, Server
from tests.harness.services import Missing, Postgres, program

pytest_plugins = ["tests.harness.segments_world"]


hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


# Started first, so that no worker is left alone with one of them at the end.
LONGEST = ("test_demo", "test_engines", "test_editors_day", "test_faults")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.stem not in LONGEST)
    for item in items:
        in_engine = item.path.is_relative_to(Path(__file__).parent / "experiments" / "engine")
        if in_engine or item.path.stem.startswith("test_snippet_"):
            item.add_marker(pytest.mark.once)
        if {"server", "own_postgres"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and os.environ.get("CI") and SHARED.is_dir():
        report.outcome = "failed"
        report.longrepr = f"Nothing may skip in CI: {report.longrepr}"
    return report


@pytest.fixture
def node(db, settings, tmp_path, monkeypatch):
    """The deployed WSGI application in this process, with a site and its slot `top`."""
    settings.DATA_DIR = tmp_path
    with Node.running(monkeypatch) as running:
        yield running


@pytest.fixture
def site(node):
    return node.site


@pytest.fixture
def member(db):
    """member(site, Role.EDITOR) makes a user with that role."""

    def make(site, role=Role.EDITOR, name=None):
        name = name or f"{role.label.lower()}-{User.objects.count()}"
        user = User.objects.create_user(name, password="a long test password", is_staff=True)
        Member.objects.create(site=site, user=user, role=role)
        return user

    return make


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A real `abovefold serve` with two workers and a lifted rate limit, one a test module."""
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture
def tasks(server):
    """A real Celery worker and beat for `server`, on whichever broker it has."""
    with server.celery():
        yield


@pytest.fixture
def installed():
    """installed("nginx") is that program's path, or skips the test."""

    def find(name):
        try:
            return program(name)
        except Missing as reason:
            pytest.skip(str(reason))

    return find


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
    monkeypatch.setattr(pycurl, "Curl", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)


@pytest.fixture
def short_worlds(monkeypatch):
    """Simulate three hours instead of days."""
    monkeypatch.setattr("experiments.engine.tuning.fitting.SIMULATED_DAYS", (0.125, 0.125))


@pytest.fixture
def desk(node):
    """A node with three articles and no holdout."""
    node.put_articles(3)
    node.put_slot(holdout=0)
    node.sync()
    return node


@pytest.fixture
def rng():
    return random.Random(1)
