import re
from xml.etree import ElementTree

import pytest

from dashboard.demo.newspaper.pictures import SCENES, draw
from newsroom.models import Site

PAGES = ["/demo/", "/demo/sections/Sport", "/demo/articles/a1", "/demo/pictures/a1.svg"]


@pytest.fixture
def demo(node, settings):
    settings.DEMO = True
    Site.objects.update(slug="demo")
    node.put_slot(size=2, pool_size=4)
    node.put_slot("more", size=2, pool_size=6)
    node.put_articles(8, section="Sport", text="In short.\n\nAt length.")
    return node


def cards(client, slot):
    html = client.get("/demo/").text.partition(f'data-abovefold-slot="{slot}"')[2]
    return re.findall('data-abovefold-article="(.*?)"', html.partition("</section>")[0])


@pytest.mark.parametrize("path", PAGES)
def test_only_the_demo_has_a_newspaper(demo, client, settings, path):
    assert client.get(path).status_code == 200
    settings.DEMO = False
    assert client.get(path).status_code == 404


def test_the_editors_order_repeats_no_story_and_offers_what_is_pinned(demo, client):
    demo.cms("POST", "slots/top/pins", {"article": "a7"})
    assert cards(client, "top") == ["a0", "a1", "a2", "a3", "a7"]
    assert cards(client, "more")[:2] == ["a2", "a3"]


def test_withdrawn_and_embargoed_stories_are_nowhere(demo, client):
    demo.cms("DELETE", "articles/a0")
    demo.put_article("soon", section="Sport", published_at="2090-01-01T00:00:00Z")
    for path in PAGES[:3]:
        assert not re.search("Story (a0|soon)", client.get(path).text)
    for path in ("articles/a0", "articles/soon", "articles/%00", "sections/None"):
        assert client.get(f"/demo/{path}").status_code == 404


@pytest.mark.once
@pytest.mark.parametrize("section", [*SCENES, "any other"])
def test_a_story_keeps_a_picture_of_its_own(section):
    assert ElementTree.fromstring(draw("a1", section)).tag.endswith("svg")
    assert draw("a1", section) == draw("a1", section) != draw("a2", section)
