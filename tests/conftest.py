import os
from pathlib import Path

import pytest
from django.contrib.auth.models import User
from hypothesis import settings as hypothesis_settings

from newsroom.models import Member, Role
from tests.support.node import Node
from tests.support.server import Server

SHARED = Path(__file__).resolve().parents[2] / "shared"

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent / "engine"):
            item.add_marker(pytest.mark.once)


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
