"""The README's set-up, without an import: cards on a page, the snippet, and an editor."""

from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.harness.api import eventually
from tests.harness.browser import log_in
from tests.harness.listener import Listener
from tests.harness.publisher_site import order, settled, slot

pytestmark = pytest.mark.once


class FrontPage(Listener):
    def __init__(self, server):
        self.script = (
            f'<script async src="{server.url}/abovefold.js" data-key="{server.public_key}">'
        )
        super().__init__()

    def answer(self, request, body):
        page = f"<!doctype html>{self.script}</script>{slot('top', ['a1', 'a2', '2027/a3', 'a4'])}"
        return 200, {"Content-Type": "text/html"}, page.encode()


@pytest.fixture
def front_page(server):
    with closing(FrontPage(server)) as front:
        server.run("setup", f"--origin={front.url}")
        server.put_slot(policy="editorial")
        eventually(lambda: server.picks(headers={"Origin": front.url}).status == 200)
        yield front


def test_cards_that_were_never_viewed_are_taken_down(server, front_page, new_page):
    reader = new_page()

    def cards():
        reader.goto(front_page.url)
        return settled(reader) and order(reader)

    assert cards() == ["a1", "a2", "2027/a3", "a4"]
    assert server.cms("DELETE", "articles/a2").status == 204
    account = server.account["admin_user"], server.account["admin_password"]
    desk = log_in(new_page("phone", timezone_id="America/Chicago"), server.url, *account)
    desk.get_by_role("button", name="No, use America/Chicago").click()
    expect(desk.get_by_text("Times here are in America/Chicago time")).to_be_visible()
    desk.get_by_role("link", name="Withdraw", exact=True).click()
    desk.get_by_label("Find a story").fill("2027/a3")
    expect(desk.locator("#found li")).to_have_count(1)
    desk.locator("#found").get_by_role("link", name="2027/a3").click()
    desk.get_by_role("button", name="Withdraw").click()
    eventually(lambda: cards() == ["a1", "a4"])
    desk.get_by_role("button", name="Undo").click()
    eventually(lambda: cards() == ["a1", "2027/a3", "a4"])
