"""What the snippet does to a page. The slot `top` picks the two newest of a1 to a5."""

import pytest

from experiments.headlines.actions import add_variants, stop_test
from newsroom.actions.base import OPERATOR
from newsroom.models import Article
from tests.harness.api import eventually
from tests.harness.publisher_site import IDS, PICKED, all_sent, click_and_stay, order, settled, slot

HOLD = """
[data-abovefold-slot]:not([data-abovefold-state]) { animation: abovefold-hold 1s; }
@keyframes abovefold-hold { from, to { visibility: hidden; } }
"""
WATCH_SHIFTS = """
window.shifts = 0;
new PerformanceObserver(list => list.getEntries().forEach(entry => shifts += entry.value))
  .observe({type: "layout-shift", buffered: true});
"""
TEMPLATE = """<ul id="top" data-abovefold-slot="top">
  <template><li><a><img alt=""></a><i data-abovefold-section></i><h3><a></a></h3></li></template>
  <li data-abovefold-article="a1"><a href="/story/1">Stands in</a></li></ul>"""


def test_picks_lead_withdrawn_cards_go_and_nothing_around_them_jumps(paper, new_page, device):
    paper.withdraw("a2")
    paper.relay.gates["picks"].clear()
    page = new_page(device)
    page.goto(paper.publish(slot("top", IDS) + "<p>Below</p>", script=WATCH_SHIFTS))
    assert page.locator("li").first.is_visible()
    below = page.locator("p").bounding_box()

    paper.relay.gates["picks"].set()
    assert settled(page) == "picked"
    assert order(page) == ["a5", "a4", "a1", "a3"]
    all_sent(page)
    assert paper.relay.sent("view")
    assert page.locator("p").bounding_box() == below
    assert page.evaluate("shifts") == 0


def test_one_call_serves_all_slots_and_picks_no_story_twice(paper, page):
    paper.slot("more", size=2)
    page.goto(paper.publish(slot("top", IDS) + slot("more", IDS) + slot("missing", IDS)))
    assert settled(page, "missing") == "unchanged"
    assert order(page)[:2] + order(page, "more")[:2] == ["a5", "a4", "a3", "a2"]
    assert order(page, "missing") == IDS
    all_sent(page)
    assert len(paper.relay.queries("picks")) == 1


def test_cards_trade_places_around_advertisements_and_across_wrappers(paper, page):
    card = '<p data-abovefold-article="{0}"><a href="/{0}">{0}</a></p>'.format
    body = f"<div>{card('a1')}</div><aside>ad</aside><div>{card('a4')}{card('a5')}</div>"
    page.goto(paper.publish(f'<div id="top" data-abovefold-slot="top">{body}</div>'))
    settled(page)
    assert page.locator("#top > *").all_text_contents() == ["a5", "ad", "a4a1"]


def test_ids_need_no_import_and_may_hold_any_character(paper, page):
    ids = ["https://example.com/a?b=1,2&c=%20#d", "zażółć + 日本"]
    page.goto(paper.publish(slot("top", ids)))
    settled(page)
    all_sent(page)
    assert sorted(paper.relay.sent("view")) == sorted(ids)
    assert sorted(page.locator("li").all_inner_texts()) == ["Story 1", "Story 2"]
    assert not paper.relay.refused


def test_a_template_is_filled_from_the_pool_as_text(paper, new_page, device):
    title = "<img src=x onerror=alert(1)> & <b>co</b>"
    paper.article(
        "a5", title=title, url=f"{paper.url}/story/5", section="<i>", image_url=f"{paper.url}/5.png"
    )
    page = new_page(device)
    page.goto(paper.publish(TEMPLATE))
    settled(page)
    assert order(page) == ["a5", "a4"]
    first = page.locator("li").first
    assert (first.locator("h3").inner_text(), first.locator("i").inner_text()) == (title, "<i>")
    assert page.eval_on_selector_all("img", "all => all.map(i => i.src)") == [f"{paper.url}/5.png"]
    assert {a.get_attribute("href") for a in first.locator("a").all()} == {f"{paper.url}/story/5"}
    first.locator("h3 a").click()
    assert eventually(lambda: paper.relay.sent("click")) == ["a5"]


@pytest.mark.parametrize("body", [slot("top", IDS), TEMPLATE], ids=["cards", "template"])
def test_observing_changes_nothing(paper, page, body):
    paper.configure(observe_only=True)
    page.goto(paper.publish(body))
    settled(page)
    all_sent(page)
    assert order(page) == (["a1"] if body == TEMPLATE else IDS)
    assert paper.relay.sent("page")
    if body != TEMPLATE:
        assert sorted(paper.relay.sent("view")) == ["a1", "a2"]


@pytest.mark.parametrize("holdout", [0, 1], ids=["policy", "control"])
def test_a_slow_answer_is_a_fallback_in_any_bucket_and_never_a_late_swap(paper, page, holdout):
    paper.slot("top", holdout=holdout)
    paper.withdraw("a1")
    paper.relay.gates["picks"].clear()
    page.goto(paper.publish(slot("top", IDS), timeout=None))
    assert settled(page) == "timeout"
    assert eventually(lambda: paper.relay.sent("fallback", "cause")) == ["timeout"]
    second = page.locator("li").nth(1).bounding_box()

    paper.relay.gates["picks"].set()
    page.locator("li").first.wait_for(state="hidden")  # the takedown still gets through
    click_and_stay(page, "text=Story 5")
    assert order(page) == IDS
    assert page.locator("li").nth(1).bounding_box() == second
    page.click("text=Story 5")
    page.wait_for_url("**/story/5")
    assert [event["type"] for event in paper.relay.events] == ["fallback"]
    assert not paper.relay.refused


def test_a_late_script_counts_what_is_in_sight_and_arranges_the_rest(paper, page):
    paper.slot("top", size=4, policy="latest")
    paper.slot("more", size=1)
    paper.relay.gates["abovefold.js"].clear()
    body = slot("top", IDS[:4]) + slot("more", ["a1", "a5"])
    url = paper.publish(body, timeout=None, css="li { height: 400px }")
    page.goto(url, wait_until="domcontentloaded")
    painted = "performance.getEntriesByType('paint')[0]?.startTime"
    eventually(lambda: page.evaluate(f"performance.now() - {painted} > 1000"))
    paper.relay.gates["abovefold.js"].set()
    assert settled(page) == "late"
    assert (order(page), order(page, "more")) == (["a1", "a2", "a4", "a3"], ["a5", "a1"])
    click_and_stay(page, "#top a")
    assert paper.counts()["a1"] == (1, 1)
    reasons = [article["reason"] for article in paper.relay.picks[0]["slots"]["top"]["articles"]]
    assert reasons == ["held", "held", "latest", "latest"]
    assert not paper.relay.sent("fallback")


def test_nothing_moves_under_the_keyboards_focus(paper, page):
    paper.relay.gates["picks"].clear()
    page.goto(paper.publish(slot("top", IDS)))
    page.keyboard.press("Tab")
    paper.relay.gates["picks"].set()
    assert settled(page) == "late"
    all_sent(page)
    assert order(page) == IDS


def test_the_page_stands_when_the_service_fails(paper, new_page, device):
    paper.relay.failing.add("picks")
    page = new_page(device)
    page.goto(paper.publish(slot("top", IDS), css=HOLD))
    assert settled(page) == "error"
    all_sent(page)
    assert order(page) == IDS
    assert page.locator("li").first.is_visible()
    assert paper.relay.sent("fallback", "cause") == ["error"]


def test_the_documented_hold_covers_only_the_slot_and_lets_go_of_a_blocked_script(paper, page):
    paper.relay.failing.add("abovefold.js")
    at_first = """addEventListener("DOMContentLoaded", () => window.atFirst = ["h1", "li"].map(
        name => getComputedStyle(document.querySelector(name)).visibility))"""
    page.goto(paper.publish(slot("top", IDS), css=HOLD, script=at_first))
    assert page.evaluate("atFirst") == ["visible", "hidden"]
    page.locator("li").first.wait_for(state="visible")
    assert order(page) == IDS


def test_the_order_changes_once_however_often_the_script_is_included_or_called(paper, page):
    twice = f'<script async src="{paper.relay.url}/abovefold.js" data-key="{paper.key}" data-timeout="5000"></script>'  # noqa: E501
    page.goto(paper.publish(slot("top", IDS) + twice + '<p id="abovefold"></p>'))
    settled(page)
    page.evaluate("abovefold.push(['refresh'])")
    all_sent(page)
    assert paper.relay.sent("view")
    assert order(page) == PICKED
    assert len(paper.relay.queries("picks")) == len(paper.relay.sent("page")) == 1


def test_a_crawler_that_runs_scripts_sees_the_editors_order_and_counts_nothing(paper, new_page):
    page = new_page(user_agent="Mozilla/5.0 (compatible; Googlebot/2.1) Chrome/140.0.0.0")
    page.goto(paper.publish(slot("top", IDS)))
    settled(page)
    assert order(page) == IDS
    click_and_stay(page, "text=Story 1")
    assert not any(receipt["accepted"] for receipt in paper.relay.receipts)


@pytest.mark.parametrize("image", ["", "https://pictures.example/new.png"], ids=["title", "both"])
def test_a_variant_is_written_into_the_publishers_card_as_text(paper, page, image):
    paper.article("a5", title="Story 5", url=paper.url, image_url=f"{paper.url}/catalogue.png")
    variant = {"title": "<b>New</b> words", "image_url": image}
    stop_test(OPERATOR, add_variants(OPERATOR, Article.objects.get(cms_id="a5"), [variant]), keep=1)
    paper.node.sync()
    card = """<li data-abovefold-article="a5"><a href="/sport">The sports section</a>
        <picture><source srcset="/wide.png"><img src="/own.png"></picture>
        <h3><a href="/story/5">Old <em>words</em></a></h3></li>"""
    page.goto(paper.publish(f'<ul id="top" data-abovefold-slot="top">{card}</ul>'))
    settled(page)
    assert page.locator("a").all_inner_texts() == ["The sports section", "<b>New</b> words"]
    assert page.get_attribute("img", "src") == (image or "/own.png")
    assert page.locator("source").count() == (0 if image else 1)
