"""What the snippet counts. The slot `top` picks a5, then a4."""

import pytest

from tests.harness.api import eventually
from tests.harness.publisher_site import IDS, PICKED, all_sent, click_and_stay, order, settled, slot

STAY = 'addEventListener("click", event => event.preventDefault())'
GAP = '<div class="gap"></div>'


def scroll_to_show(page, pixels):
    """Leave this much of the first card above the foot of the screen."""
    page.evaluate(
        "px => scrollBy(0, document.querySelector('li').getBoundingClientRect().top - innerHeight + px)",  # noqa: E501
        pixels,
    )


def test_a_view_is_half_a_picked_card_for_a_second(paper, new_page, device):
    paper.speed = 1
    page = new_page(device)
    page.goto(paper.publish(GAP + slot("top", IDS) + GAP))
    assert eventually(lambda: paper.relay.sent("page"))
    page.evaluate("""async () => {
        document.querySelector("li").scrollIntoView();
        await new Promise(requestAnimationFrame); await new Promise(requestAnimationFrame);
        scrollTo(0, 0);
    }""")
    scroll_to_show(page, 40)
    all_sent(page)
    assert not paper.relay.sent("view")

    scroll_to_show(page, 60)
    assert eventually(lambda: paper.relay.sent("view")) == ["a5"]
    scroll_to_show(page, 500)
    assert eventually(lambda: paper.relay.sent("view")[1:]) == ["a4"]
    eventually(lambda: paper.counts() == {"a5": (1, 0), "a4": (1, 0)})


def test_a_card_too_tall_to_be_half_visible_still_counts(paper, new_page):
    page = new_page("phone")
    page.goto(paper.publish(slot("top", IDS), css="li { height: 1800px }"))
    settled(page)
    all_sent(page)
    assert paper.relay.sent("view") == ["a5"]


@pytest.mark.parametrize("how", ["mouse", "middle", "keyboard", "touch"])
def test_a_click_survives_the_navigation(paper, new_page, how):
    page = new_page("phone" if how == "touch" else "desktop")
    stop = 'document.addEventListener("click", event => event.stopPropagation(), true)'
    page.goto(paper.publish(slot("top", IDS), script=stop))
    settled(page)
    link = page.locator("text=Story 4")
    if how == "keyboard":
        link.press("Enter")
    elif how == "touch":
        link.tap()
    else:
        link.click(button="middle" if how == "middle" else "left")
    eventually(lambda: "/story/4" in paper.visited)
    eventually(lambda: paper.counts().get("a4") == (1, 1))
    posts = [headers for method, _, _, headers in paper.relay.requests if method != "GET"]
    assert {headers["Content-Type"] for headers in posts} == {"text/plain;charset=UTF-8"}


def test_a_click_counts_on_any_link_to_the_article_but_not_on_a_byline(paper, page):
    body = """<div id="top" data-abovefold-slot="top">
        <div data-abovefold-article=" a5 "><a href="/people/7">A very long byline</a>
          <h2><a href="/story/5?from=title">Five</a></h2><a href="/story/5?from=foot">More</a></div>
        <div data-abovefold-article="a4"><h2>Four</h2><a href="/story/4">Overlay</a></div></div>
        <svg><a href="/map"><text y="20">Map</text></a></svg>"""
    page.goto(paper.publish(body, script=STAY))
    settled(page)
    for text in ("Map", "byline", "More", "Overlay"):
        page.click(f"text={text}")
    all_sent(page)
    assert sorted(paper.relay.sent("click")) == ["a4", "a5"]


def test_a_browser_without_keepalive_sends_beacons(paper, page):
    page.goto(paper.publish(slot("top", IDS), script="delete Request.prototype.keepalive"))
    settled(page)
    page.click("text=Story 5")
    eventually(lambda: paper.counts().get("a5") == (1, 1))


def test_events_are_sent_again_after_a_failure(paper, page):
    paper.relay.failing_once.add("events")
    page.goto(paper.publish(slot("top", IDS)))
    assert eventually(lambda: paper.relay.sent("page"))
    assert not paper.relay.failing_once


def test_views_of_many_large_tokens_pass_the_keepalive_quota(paper, page):
    paper.slot("top", size=30)
    ids = [f"{number}-{'x' * 200}" for number in range(30)]
    page.goto(paper.publish(slot("top", ids), css="li { height: 20px; overflow: hidden }"))
    settled(page)
    all_sent(page)
    assert len(paper.relay.sent("view")) == 30
    assert sum(map(len, paper.relay.sent("view", "token"))) > 2 * 65536
    assert not paper.relay.refused


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", ["/about", "/story/9", "a1"]),
        ("""data-links='a[href^="/story"]'""", ["/story/9", "a1"]),
    ],
    ids=["default", "selector"],
)
def test_other_article_links_are_outside_clicks(paper, page, options, expected):
    body = slot("top", IDS).replace("Story 5</a>", 'Story 5</a><a href="#talk">Talk</a>') + (
        '<a href="/story/9?from=home">Other</a> <a href="/about">About</a>'
        '<nav><a href="/sport">Sport</a></nav> <a href="https://example.com/">Away</a>'
    )
    page.goto(paper.publish(body, options=options, script=STAY))
    settled(page)
    page.click("text=Story 5", button="right")
    for text in ("Talk", "Sport", "Away", "About", "Other", "Story 1"):
        page.click(f"text={text}")
    all_sent(page)
    assert sorted(paper.relay.sent("outside")) == expected
    assert not paper.relay.sent("click")
    assert not paper.relay.refused


def test_back_without_the_page_cache_keeps_the_order_and_counts_nothing_twice(
    paper, new_page, device
):
    page = new_page(device)
    uncached = 'addEventListener("unload", () => {}); navigator.locks.request("held", () => new Promise(() => {}))'  # noqa: E501
    page.goto(paper.publish(slot("top", IDS), script=uncached))
    settled(page)
    all_sent(page)
    page.click("text=Story 5")
    page.wait_for_url("**/story/5*")
    paper.slot("top", policy="editorial")
    paper.withdraw("a3")

    page.go_back()
    assert page.evaluate("performance.getEntriesByType('navigation')[0].type") == "back_forward"
    page.locator("text=Story 3").wait_for(state="hidden")
    assert order(page) == PICKED
    all_sent(page)
    assert len(paper.relay.sent("view")) == 4
    click_and_stay(page, "text=Story 4")
    assert paper.counts() == {"a5": (1, 1), "a4": (1, 1)}
    assert len(set(paper.relay.sent("page", "token"))) == 1


def test_a_reload_is_a_new_page_view_and_the_pages_own_state_is_kept(paper, page):
    page.goto(paper.publish(slot("top", IDS), script='history.replaceState({mine: 1}, "")'))
    eventually(lambda: paper.relay.sent("page"))
    assert page.evaluate("history.state.mine") == 1
    page.reload()
    eventually(lambda: len(set(paper.relay.sent("page", "token"))) == 2)


def test_engaged_seconds_reach_the_click_without_storage(paper, new_page, device):
    paper.publish("<p>Text</p>", "/story/5")
    page = new_page(device)
    page.clock.install()
    page.goto(paper.publish(slot("top", IDS)))
    settled(page)
    page.click("text=Story 5")
    page.wait_for_url(f"{paper.url}/story/5")  # without the reference
    paper.wait_for_timing(page)
    page.clock.run_for(8000)
    page.keyboard.press("ArrowDown")
    page.clock.run_for(120_000)  # the reader has walked away
    all_sent(page)
    page.goto(f"{paper.url}/elsewhere")
    eventually(lambda: 18 <= paper.seconds_read() <= 30)
    assert not paper.relay.refused
    assert not paper.relay.queries("visits")


def test_the_reference_is_not_left_in_the_link(paper, page):
    page.goto(paper.publish(slot("top", IDS)))
    settled(page)
    page.click("text=Story 5", button="middle")
    all_sent(page)
    assert paper.relay.sent("click")
    assert page.get_attribute("text=Story 5", "href") == "/story/5"


def test_a_single_page_app_gets_picks_reads_and_back(paper, page):
    router = """
        const draw = () => {
          const front = document.querySelector("body > template").content.cloneNode(true);
          document.querySelector("main").replaceChildren(location.pathname == "/" ? front : "Text");
          (window.abovefold ||= []).push(["refresh"]);
        };
        addEventListener("load", draw);
        addEventListener("popstate", draw);
        addEventListener("click", event => {
          event.preventDefault();
          history.pushState(null, "", event.target.pathname);
          draw();
        });"""
    page.goto(paper.publish(f"<template>{slot('top', IDS)}</template><main></main>", script=router))
    settled(page)
    page.click("text=Story 5")
    page.wait_for_selector("text=Text")
    paper.slot("top", policy="editorial")
    page.evaluate("history.back()")
    settled(page)
    assert order(page) == PICKED
    all_sent(page)
    assert paper.relay.sent("read", "ref")[0].endswith(".1")
    assert len(set(paper.relay.sent("page", "token"))) == 1


def test_a_server_rendered_slot_hands_over_its_token(paper, page):
    pick = paper.node.pick()
    handed = (
        f'data-abovefold-token="{pick["token"]}" data-abovefold-ref="{pick["ref"]}" '
        'data-abovefold-picks="2"'
    )
    page.goto(paper.publish(slot("top", PICKED, handed)))
    assert settled(page) == "served"
    click_and_stay(page, "li a")
    assert paper.counts() == {"a5": (1, 1), "a4": (1, 0)}
    assert not paper.relay.queries("picks")
    assert not paper.relay.refused


@pytest.mark.parametrize(
    "marked", [{"options": "data-staff"}, {"script": 'window.abovefold = [["staff"]]'}]
)
def test_staff_see_picks_and_count_nothing(paper, page, marked):
    page.goto(paper.publish(slot("top", IDS), **marked))
    settled(page)
    assert order(page) == PICKED
    click_and_stay(page, "text=Story 5")
    assert not paper.relay.queries("events")


def test_the_debug_panel_explains_the_page_and_can_leave_a_browser_out(paper, new_page, device):
    body = slot("top", [*IDS, "<new>"]) + slot("side", IDS)
    body += slot("own", ["a1"], 'data-abovefold-token="stale"')
    page = new_page(device)
    page.goto(paper.publish(body) + "#abovefold-debug")
    panel = page.locator("#abovefold-panel")
    for text in (
        "Slot top: 6 cards",
        "Bucket: latest",
        "Not in the catalogue: <new>",
        "there is no slot of this name",
        "Refused: bad_token",
        "Accepted: 3",
    ):
        panel.get_by_text(text).wait_for()

    panel.get_by_text("Close").click()
    page.evaluate("abovefold.push(['debug'])")
    panel.get_by_label("I am staff").check()
    click_and_stay(page, "#top a")
    assert not paper.relay.sent("click")
