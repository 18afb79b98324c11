"""Real Chromium for every test in this package."""

import shutil
from contextlib import closing
from pathlib import Path

import pytest
from django.db import connections
from playwright.sync_api import sync_playwright

from tests.harness.browser import DEVICES, OFFLINE
from tests.harness.publisher_site import Paper


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="package")
def chromium_path():
    names = ("chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(
        "Chromium is not on PATH"
    )


@pytest.fixture(scope="package")
def playwright(chromium_path):
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as running:
        # Playwright keeps an event loop in this thread, which Django mistakes for async code.
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        yield running
        connections.close_all()  # Django keeps separate ones while a loop runs


@pytest.fixture(scope="package")
def browser(playwright, chromium_path):
    browser = playwright.chromium.launch(
        executable_path=chromium_path,
        args=OFFLINE,
        ignore_default_args=["--disable-back-forward-cache"],
    )
    yield browser
    browser.close()


@pytest.fixture
def new_page(browser):
    """new_page("phone", color_scheme="dark") opens a tab in a fresh profile.

    An uncaught exception or a breach of the page's CSP fails the test.
    """
    contexts, faults = [], []

    def note_breach(message):
        if "Content Security Policy" in message.text:
            faults.append(message.text)

    def open_page(device="desktop", **options):
        context = browser.new_context(**{**DEVICES[device], **options})
        context.on("weberror", lambda fault: faults.append(str(fault.error)))
        context.on("console", note_breach)
        contexts.append(context)
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture(params=DEVICES)
def device(request):
    """Runs a test at desktop and at phone size: new_page(device)."""
    return request.param


@pytest.fixture
def paper(playwright, node):
    """A publisher's site with five articles, whose pages carry the snippet."""
    with closing(Paper(node)) as paper:
        yield paper
