import pytest

from newsroom.models import Role
from tests.harness.person import Person


@pytest.fixture
def person(site, member):
    def make(role=Role.EDITOR, name=None, at=site):
        return Person(at, member(at, role, name))

    return make


@pytest.fixture
def editor(person):
    return person(Role.EDITOR, "anna")


@pytest.fixture
def admin(person):
    return person(Role.ADMIN, "boss")


@pytest.fixture
def stories(node):
    """Five articles by id; a0 is the newest."""
    node.put_articles(5, section="News")
    node.sync()
    return {article.cms_id: article for article in node.site.articles.all()}
