"""The design stands: shapes, classes that stay, and templates. The slot picks a5, a4, a3."""

import pytest
from playwright.sync_api import expect

from tests.harness.listener import picture
from tests.harness.publisher_site import IDS, all_sent, click_and_stay, order, settled

LAYOUT = """() => [...document.querySelectorAll("[data-abovefold-article]")].map(card => {
    const { x, width } = card.getBoundingClientRect();
    return [x, width, card.parentNode.tagName, getComputedStyle(card.querySelector("a")).fontSize];
})"""
CSS = "li { height: auto; width: 300px } .big { width: 640px } .big a, .loud a { font-size: 30px }"
LEAD = """<div class="big" data-abovefold-article="a1"><img src="/1.svg" alt="">
    <h2><a href="/story/1">Own words 1</a></h2><p data-abovefold-teaser>Own teaser</p></div>"""
TEMPLATES = """<template data-abovefold-position="1"><div class="big"><img sizes="640px" alt="">
    <b data-abovefold-kicker>Sample</b><h2><a></a></h2><p data-abovefold-teaser></p>
    <i data-abovefold-byline></i><time data-abovefold-time></time>
    <u data-abovefold-field="place"></u></div></template>
    <template data-abovefold-position="rest"><li><a></a></li></template>"""


def item(id, attributes="", inside=""):
    link = f'<a href="/story/{id[1]}">Own words {id[1]}</a>'
    return f'<li data-abovefold-article="{id}" {attributes}>{inside or link}</li>'


def items(ids=IDS, first=""):
    return "".join(item(id, first if id == "a1" else "") for id in ids)


@pytest.fixture
def show(paper, page):
    """Opens a slot with this markup, and checks that every position stays as it was."""
    paper.slot("top", size=3)
    paper.files |= {"/1.svg": picture(640, 300), "/5.svg": picture(640, 300)}

    def open_slot(markup, attributes="", css="", fragment=""):
        paper.relay.gates["abovefold.js"].clear()
        body = f'<section id="top" data-abovefold-slot="top" {attributes}>{markup}</section>'
        # Nothing is painted before the script runs, however busy the machine.
        hidden = "html:not(.go) { visibility: hidden }"
        page.goto(
            paper.publish(body, css=CSS + css + hidden) + fragment, wait_until="domcontentloaded"
        )
        expect(page.locator("html")).to_be_hidden()
        page.wait_for_function("[...document.images].every(image => image.complete)")
        before = page.evaluate(LAYOUT)
        paper.relay.gates["abovefold.js"].set()
        page.wait_for_selector("[data-abovefold-state]", state="attached")
        page.evaluate("document.documentElement.className = 'go'")
        assert page.evaluate(LAYOUT) == before
        return order(page)

    return open_slot


HELD = ["a1", "a5", "a4", "a2", "a3"]
FREE = ["a5", "a4", "a3", "a1", "a2"]
BY_STORY = "".join(item(id, f'class="card post-{id}"') for id in IDS)
LOUD = item("a1", inside='<span class="loud"><a href="/story/1">One</a></span>')


@pytest.mark.parametrize(
    ("markup", "attributes", "css", "expected"),
    [
        (f"{LEAD}<ul>{items(IDS[1:])}</ul>", "", "", HELD),
        (items(first='class="big"'), "", "", HELD),
        (LOUD + items(IDS[1:]), "", "", HELD),
        (
            items(first='class="card--lead"'),
            "",
            "@media (min-width: 2000px) { .card--lead { width: 900px } }",
            HELD,
        ),
        (items(first='class="placed"'), "", "#top { display: grid } .placed { grid-row: 1 }", HELD),
        (
            f'<div><a href="/story/1"><img src="/1.svg"></a>{item("a1")}</div>{items(IDS[1:])}',
            "",
            "",
            HELD,
        ),
        (items(first='class="big"'), 'data-abovefold-keep="big"', "", FREE),
        (
            BY_STORY,
            "",
            "li:first-child { width: 640px } li:nth-child(n + 4) { display: none }",
            FREE,
        ),
        (f'<ul class="big">{item("a1")}</ul><ul>{items(IDS[1:])}</ul>', "", "", FREE),
        (
            items(IDS[:4]) + item("a5", 'class="phone"'),
            "",
            ".phone { display: none }",
            ["a4", "a3", "a2", "a1", "a5"],
        ),
    ],
    ids=[
        "markup",
        "class",
        "inner class",
        "wider screens",
        "grid area",
        "picture outside",
        "kept class",
        "by position",
        "by container",
        "hidden by class",
    ],
)
def test_cards_trade_only_where_the_design_stands(show, markup, attributes, css, expected):
    assert show(markup, attributes, css) == expected


def test_a_publisher_can_call_all_cards_alike(show):
    markup = item("a1", inside='<a href="/story/1">One</a><p>A teaser</p>') + items(IDS[1:])
    assert (show(markup), show(markup, "data-abovefold-alike")) == (HELD, FREE)


def test_a_pin_takes_the_first_position_of_its_shape_and_the_panel_explains(paper, page, show):
    paper.node.cms("POST", "slots/top/pins", {"article": "a3"})
    paper.node.sync()
    markup = f"{LEAD}<ul>{items(IDS[1:])}</ul>"
    assert show(markup, fragment="#abovefold-debug") == ["a1", "a3", "a5", "a2", "a4"]
    expect(page.get_by_text("Held, since no other card has its shape: position 1")).to_be_visible()
    expect(page.get_by_text("To free them")).to_be_visible()


def test_templates_free_the_lead_and_show_only_each_storys_own(paper, page, show):
    fields = {"teaser": "<b>Teaser 5", "authors": ["A", "B"], "fields": {"place": "Quay"}}
    image = f"{paper.url}/5.svg"
    paper.article("a5", image_url=image, image_srcset=f"{image} 640w", **fields)
    markup = f"{TEMPLATES}{LEAD}<ul>{items(IDS[1:])}</ul>"
    # The others have no picture for the lead, so they keep to their own places.
    assert show(markup) == ["a5", "a4", "a3", "a2", "a1"]
    lead = page.locator(".big")
    texts = [lead.locator(tag).all_inner_texts() for tag in ("b", "h2", "p", "i", "u")]
    assert texts == [[], ["Own words 5"], ["<b>Teaser 5"], ["A, B"], ["Quay"]]
    assert lead.locator("time").inner_text() and lead.locator("time").get_attribute("datetime")
    wanted = {"src": image, "srcset": f"{image} 640w", "sizes": "640px"}
    assert {name: lead.locator("img").get_attribute(name) for name in wanted} == wanted
    assert page.locator("li").last.inner_text() == "Own words 1"
    assert page.locator("li a").last.get_attribute("href") == f"{paper.url}/story/1"
    click_and_stay(page, ".big a")
    assert paper.counts()["a5"] == (1, 1)


def test_a_withdrawn_card_costs_its_own_shape_a_place(paper, page):
    paper.withdraw("a2")
    body = f'<div id="top" data-abovefold-slot="top"><ul>{items(IDS[1:])}</ul>{LEAD}</div>'
    page.goto(paper.publish(body, css=CSS))
    settled(page)
    assert order(page) == ["a5", "a4", "a3", "a1"]
    assert page.locator("ul > *").count() == 3


def test_a_page_too_large_for_an_address_is_asked_for_by_post(paper, page):
    ids = [f"{number}-{'x' * 100}" for number in range(100)]
    cards = "".join(f'<li data-abovefold-article="{id}">Card</li>' for id in ids)
    page.goto(paper.publish(f'<ul id="top" data-abovefold-slot="top">{cards}{item("a5")}</ul>'))
    assert settled(page) == "picked"
    all_sent(page)
    assert order(page)[0] == "a5"
    assert [method for method, name, *_ in paper.relay.requests if name == "picks"] == ["POST"]
