"""Slots placed by selectors, cached orders, and other ways onto a page. `top` picks a5, a4."""

from experiments.core.served import Device, Served
from experiments.models import Pick
from experiments.slots.selectors import place_slot
from newsroom.actions.base import OPERATOR
from tests.harness.publisher_site import IDS, PICKED, all_sent, click_and_stay, order, settled, slot
from tests.harness.variants import NEW, run_test

CARD = (
    '<li><a href="/sport">Sport</a> <b><a href="/story/{0}?from=home">Words {0}</a></b></li>'.format
)
LIST = f'<ul id="top">{"".join(map(CARD, range(1, 7)))}</ul>'


def place(paper, pages):
    selectors = {"list": "#top", "card": "li", "headline": "b"}
    place_slot(OPERATOR, paper.site.slots.get(name="top"), pages=pages, **selectors)
    paper.node.sync()
    paper.key_in_address = True


def test_selectors_need_no_markup_and_match_cards_by_their_links(paper, page):
    place(paper, ["/", "/sport/*"])
    paper.withdraw("a2")
    run_test(paper, "a1")
    page.goto(paper.publish(LIST, "/sport/today"))
    assert settled(page) == "picked"
    assert order(page) == ["a5", "a4", "a1", "a3", "/story/6"]
    assert page.locator("li").all_inner_texts()[1:3] == ["Sport Words 4", f"Sport {NEW}"]
    click_and_stay(page, "text=Words 5")
    assert paper.counts() == {"a5": (1, 1), "a4": (1, 0)}

    page.goto(paper.publish(LIST, "/culture"))
    all_sent(page)
    assert order(page) == []


def test_a_tag_manager_adds_the_script_and_the_list_is_drawn_later(paper, page):
    place(paper, ["/"])
    paper.trusted_types = False
    paper.files["/"] = "<!doctype html><main></main>"
    page.goto(paper.url)
    page.add_script_tag(url=f"{paper.service}/abovefold.js?key={paper.key}&timeout=5000")
    page.evaluate("html => document.querySelector('main').innerHTML = html", LIST)
    assert settled(page) == "picked"
    assert order(page)[:5] == PICKED


def test_a_cached_order_stands_but_for_the_holdout(paper, page):
    for holdout, expected in ((0, PICKED), (0.999999, IDS)):
        paper.slot("top", holdout=holdout)
        cached = paper.node.pick(candidates=",".join(IDS), cache=60)
        ids = [article["id"] for article in cached["articles"] + cached["rest"]]
        assert ids == PICKED
        page.goto(paper.publish(slot("top", ids, f'data-abovefold-order="{cached["order"]}"')))
        assert settled(page) == "picked"
        all_sent(page)
        assert order(page) == expected
    assert sorted(paper.counts()) == ["a1", "a2", "a4", "a5"]


def test_a_click_inside_a_web_component_counts(paper, page):
    card = '<x-card data-abovefold-article="a5"><template shadowrootmode="open"><h3><a href="/story/5">Five</a>'  # noqa: E501
    page.goto(paper.publish(f'<div id="top" data-abovefold-slot="top">{card}</h3></template>'))
    settled(page)
    click_and_stay(page, "text=Five")
    assert paper.counts() == {"a5": (1, 1)}


def test_an_ipad_is_a_tablet(paper, new_page):
    page = new_page(user_agent="Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) Safari/605.1.15")
    touch = "Object.defineProperty(navigator, 'maxTouchPoints', { value: 5 })"
    page.goto(paper.publish(slot("top", IDS), script=touch))
    settled(page)
    all_sent(page)
    paper.node.sync()
    assert Served.parse(Pick.objects.get().served).device == Device.TABLET
