import pytest

from tests.harness.feeds import FeedSite
from tests.harness.web_server import web_server


@pytest.fixture
def publisher():
    with web_server() as server:
        yield server


@pytest.fixture
def paper(node, publisher, settings):
    settings.ALLOW_PRIVATE_URLS = True
    node.put_slot(size=10)
    return FeedSite(node, publisher)
