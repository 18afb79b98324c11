"""An editor on the publisher's own page, which is on another site and has a strict CSP."""

from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.harness.accessibility import faults
from tests.harness.api import eventually
from tests.harness.browser import log_in
from tests.harness.overlay import UNHURRIED, OverlaySite
from tests.harness.publisher_site import IDS, PICKED, all_sent, order, settled, slot

pytestmark = pytest.mark.once
TABLET = {"viewport": {"width": 820, "height": 1100}, "has_touch": True, "is_mobile": True}
BOXES = """() => [document.documentElement.scrollWidth, document.documentElement.scrollHeight,
    ...[...document.querySelectorAll("body, body *")]
        .map(one => JSON.stringify(one.getBoundingClientRect()))]"""


@pytest.fixture(scope="module")
def site(server):
    with closing(OverlaySite(server)) as site:
        yield site


@pytest.fixture
def editor(site, server, new_page):
    def open_site(address="", **options):
        page = log_in(new_page(**options), server.url, *account(server))
        page.goto(address or site.bookmark())
        expect(page.get_by_label("View as")).to_be_visible()
        return page

    return open_site


def account(server):
    return server.account["admin_user"], server.account["admin_password"]


def badge(page, article):
    return page.locator(f"button.badge[data-article='{article}']")


def window_of(page, label):
    with page.context.expect_page() as opened:
        page.get_by_role("button", name=label, exact=True).click()
    return opened.value


def ready(window, label):
    button = window.get_by_role("button", name=label, exact=True)
    button.wait_for()
    window.wait_for_load_state()
    expect(window.locator(".htmx-settling")).to_have_count(0)
    window.evaluate(f"() => {UNHURRIED}")
    return button


def confirm(window, label):
    ready(window, label).click()


def leave(window):
    button = window.get_by_role("button", name="Back to the page")
    with window.expect_event("close"):  # a moment later, or Playwright may still be clicking
        button.evaluate("button => void setTimeout(() => button.click(), 100)")


def arranged(page, ids):
    eventually(lambda: page.wait_for_timeout(50) or order(page) == ids)


def test_a_bookmark_signs_in_and_every_card_gets_a_badge_that_moves_nothing(site, server, new_page):
    reader = new_page()
    reader.goto(site.front)
    settled(reader)
    assert not reader.locator("abovefold-overlay").count()

    page, requests = new_page(), []
    page.on("request", lambda request: requests.append(request))
    page.goto(site.bookmark())
    page.get_by_label("Username").fill(account(server)[0])
    page.get_by_label("Password").fill(account(server)[1])
    page.keyboard.press("Enter")
    expect(page.locator("button.badge")).to_have_count(5)
    assert page.url == site.front
    assert order(page) == PICKED
    expect(badge(page, "a5")).to_contain_text("100% get itNewest")
    expect(badge(page, "a1")).to_contain_text("0% get itNot picked")
    badge(page, "a5").click()
    assert page.evaluate(BOXES) == reader.evaluate(BOXES)
    assert not faults(page, "abovefold-overlay")

    page.click("#top a")
    page.wait_for_url("**/story/5")
    page.evaluate("history.back()")
    expect(page.locator("button.badge")).to_have_count(5)
    page.get_by_role("button", name="Close", exact=True).last.click()
    assert settled(page) == "picked"
    all_sent(page)
    assert not page.locator("abovefold-overlay").count()
    assert not [request for request in requests if "/events" in request.url]
    calls = [request for request in requests if request.url.endswith("/overlay/figures")]
    assert calls and not any("cookie" in call.all_headers() for call in calls)


def test_a_pin_by_keyboard_is_confirmed_in_a_window_that_the_page_cannot_reach(editor, server):
    page = editor()
    expect(badge(page, "a5")).to_be_visible()
    for _ in range(6):
        page.keyboard.press("Tab")
    expect(badge(page, "a5")).to_be_focused()
    for key in ("End", "ArrowUp", "Enter", "Escape"):
        page.keyboard.press(key)
    expect(badge(page, "a2")).to_be_focused()
    for key in ("Enter", "Tab", "Tab"):
        page.keyboard.press(key)
    with page.context.expect_page() as opened:
        page.keyboard.press("Enter")
    window = opened.value
    expect(window.get_by_role("button", name="Pin", exact=True)).to_be_focused()
    assert window.url.startswith(server.url) and window.evaluate("opener") is None
    assert not faults(window)
    ready(window, "Pin").press("Enter")
    expect(window.get_by_role("status")).to_contain_text("Pinned “Story 2” at position 2")
    arranged(page, ["a5", "a2", "a1", "a3", "a4"])
    expect(badge(page, "a2")).to_contain_text("Pinned")
    expect(badge(page, "a2")).to_be_focused()
    assert server.cms("GET", "audit").json["results"][0]["actor"] == account(server)[0]
    confirm(window, "Undo")
    expect(window.get_by_role("status")).to_contain_text("Undone")
    leave(window)
    arranged(page, PICKED)


def test_a_key_that_is_still_down_confirms_nothing(editor, server):
    page = editor()
    badge(page, "a4").click()
    window = window_of(page, "Withdraw")
    button = window.get_by_role("button", name="Withdraw", exact=True)
    button.wait_for()
    button.evaluate("button => (dispatchEvent(new Event('focus')), button.click())")
    window.locator("#dialog h2").click()
    window.keyboard.down("Enter")
    ready(window, "Withdraw").focus()
    window.keyboard.down("Enter")
    window.wait_for_timeout(300)
    assert "a4" in server.shown()


def test_a_withdrawal_on_a_tablet_takes_the_card_off_and_can_be_undone(editor):
    page = editor(**TABLET)
    badge(page, "a4").tap()
    window = window_of(page, "Withdraw")
    confirm(window, "Withdraw")
    expect(window.get_by_role("status")).to_contain_text("Story 4")
    leave(window)
    arranged(page, ["a5", "a3", "a1", "a2"])
    expect(page.get_by_role("status")).to_contain_text("Taken off: “Story 4”")
    confirm(window_of(page, "Why"), "Restore")
    arranged(page, PICKED)
    expect(page.locator("button.badge")).to_have_count(5)


def test_another_view_and_back_leaves_the_design_as_it_was(editor, site):
    body = slot("top", IDS, 'data-abovefold-keep="lead"').replace("<li ", '<li class="lead" ', 1)
    site.publish(body, "/kept/", css=".lead { font-size: 30px }")
    page = editor(site.bookmark("/kept/"))
    for view, ids in (("holdout", IDS), ("new", PICKED), ("holdout", IDS), ("", PICKED)):
        page.get_by_label("View as").select_option(view)
        arranged(page, ids)
        assert page.locator(".lead").get_attribute("data-abovefold-article") == ids[0]


def test_a_slot_that_the_server_filled_stays_and_says_what_the_view_would_hold(editor, site):
    site.publish(slot("top", ["a5", "a4"], 'data-abovefold-token=""'), "/served/")
    page = editor(site.bookmark("/served/"))
    expect(badge(page, "a4")).to_contain_text("100% get it")
    page.get_by_label("View as").select_option("holdout")
    expect(page.get_by_role("status")).to_contain_text("Your server arranges top")
    assert order(page) == ["a5", "a4"]


def test_a_headline_test_starts_from_a_badge_and_its_variants_show_in_place(editor):
    page, text = editor(), "<b>Another</b> & better"
    badge(page, "a3").click()
    window = window_of(page, "Test headlines")
    window.get_by_label("Other headlines").fill(text)
    confirm(window, "Start the test")
    expect(badge(page, "a3")).to_contain_text("A/B")
    badge(page, "a3").click()
    card = page.locator("[data-abovefold-article=a3]")
    page.get_by_label(text).check()
    expect(card).to_have_text(text)
    page.get_by_label("The original.").check()
    expect(card).to_have_text("Story 3")
    page.get_by_label(text).check()
    page.keyboard.press("Escape")
    expect(card).to_have_text("Story 3")
    confirm(window, f"Use this {text}")
    confirm(window, "Go ahead")
    expect(card).to_have_text(text)


def test_logging_out_ends_it(editor, server):
    page = editor()
    desk = page.context.new_page()
    desk.goto(server.url)
    desk.locator(".account summary").click()
    desk.get_by_role("button", name="Log out").click()
    expect(page.get_by_role("status")).to_contain_text("You are signed out.")
    expect(page.locator("button.badge")).to_have_count(0)
    page.reload()
    assert settled(page) == "picked"


def test_an_admin_points_at_a_list_and_it_becomes_a_slot(editor, site, server, new_page):
    page = editor()
    page.get_by_role("button", name="Make a slot").click()
    window = window_of(page, "4 cards, starting with Another story, number 1")
    window.get_by_label("Name").fill("top")
    assert window.get_by_label("Each card in it").input_value() == "div.more > article.teaser"
    confirm(window, "Make the slot")
    expect(window.get_by_text("A slot of this name exists already.")).to_be_visible()
    window.get_by_label("Name").fill("more")
    confirm(window, "Make the slot")
    expect(window.get_by_role("status")).to_contain_text("Made the slot more")
    leave(window)
    expect(page.locator("button.badge")).to_have_count(9)
    assert server.cms("GET", "slots/more").json["size"] == 2
    reader = new_page()
    reader.goto(site.front)
    expect(reader.locator(".more")).to_have_attribute("data-abovefold-state", "picked")
