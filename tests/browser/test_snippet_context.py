"""What the snippet says of a page view, with no identifier. The slot `top` picks a5, then a4."""

import pytest

from tests.harness.api import eventually
from tests.harness.publisher_site import IDS, all_sent, order, settled, slot

BOX = '<ul id="top" data-abovefold-slot="top" {}><template><li><a></a></li></template></ul>'
STORED = "() => localStorage.length + sessionStorage.length"


def visits(paper):
    return [event for event in paper.relay.events if event["type"] == "visit"]


@pytest.mark.parametrize(
    ("referrer", "source"),
    [
        (None, "direct"),
        ("https://www.google.co.uk/", "search"),
        ("https://t.co/abc", "social"),
        ("https://blog.example/private?page=1", "other"),
    ],
)
def test_an_article_reports_its_visit_once_and_is_left_out_of_its_own_box(
    paper, page, referrer, source
):
    body = '<p data-abovefold-read="a5">Text</p>' + BOX.format('data-abovefold-exclude="a3"')
    page.goto(paper.publish(body, "/story/5", options='data-region="north"'), referer=referrer)
    settled(page)
    assert order(page) == ["a4", "a2"]
    (query,) = paper.relay.queries("picks")
    assert (query["page"], query["source"], query["region"]) == (["a5"], [source], ["north"])
    eventually(lambda: visits(paper))
    page.reload()
    settled(page)
    all_sent(page)
    assert visits(paper) == [
        {"type": "visit", "source": source, "region": "north", "article": "a5"}
    ]
    assert not paper.relay.refused


def test_the_article_before_is_reported_without_storage(paper, page):
    head = '<meta property="og:type" content="article">'
    paper.publish("<p>Text</p>", "/story/5", head=head)
    page.goto(paper.publish(slot("top", IDS), "/story/1", head=head))
    settled(page)
    eventually(lambda: visits(paper))
    page.click("text=Story 5")
    second = eventually(lambda: visits(paper)[1:])[0]
    addresses = {"url": f"{paper.url}/story/5", "previous_url": f"{paper.url}/story/1"}
    assert second == {"type": "visit", "source": "internal", **addresses}
    assert page.evaluate(STORED) == 0
    assert not paper.relay.refused


def test_one_slot_serves_every_section_page_and_a_front_page_loads_nothing_more(paper, page):
    for id in ("a1", "a2"):
        paper.article(id, section="Sport")
    page.goto(paper.publish(BOX.format('data-abovefold-within="sport"')))
    settled(page)
    all_sent(page)
    assert order(page) == ["a2", "a1"]
    assert not visits(paper) and not paper.relay.queries("article")
