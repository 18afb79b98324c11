import pytest

from tests.harness.web_server import web_server


@pytest.fixture
def publisher():
    with web_server() as server:
        yield server
