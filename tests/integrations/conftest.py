"""Real content systems, each with a real `abovefold serve` and Chromium."""

import os
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.browser.conftest import browser, chromium_path, new_page, paper, playwright  # noqa: F401


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent):
            item.add_marker(pytest.mark.slow)
            item.add_marker(pytest.mark.once)


@pytest.fixture
def hanging(service):
    """Within `with hanging():`, Abovefold takes connections and answers none."""

    @contextmanager
    def hang():
        os.killpg(service.process.pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.killpg(service.process.pid, signal.SIGCONT)

    return hang
