import pytest
from playwright.sync_api import expect

from tests.harness.browser import log_in

pytestmark = pytest.mark.once


def test_a_dialog_that_changed_something_renews_the_page_however_it_closes(server, new_page):
    account = server.account["admin_user"], server.account["admin_password"]
    page = log_in(new_page("phone"), server.url, *account)
    page.goto(f"{server.url}/sites/the-example/settings/")
    page.get_by_role("link", name="Replace the public key").click()
    page.get_by_label("The old key keeps working").select_option("0")
    page.get_by_role("button", name="Replace").click()
    key = page.locator("#secret").inner_text()
    page.keyboard.press("Escape")
    expect(page.locator(".orders code")).to_have_text([key])

    page.goto(f"{server.url}/sites/the-example/slots/")
    page.get_by_role("link", name="top", exact=True).click()
    page.get_by_role("link", name="Remove the slot").click()
    expect(page.locator(".consequences")).to_be_focused()  # not the button: Enter removes nothing

    server.cms("POST", "experiments", {"slot": "top", "preset": "aa"})
    page.goto(f"{server.url}/sites/the-example/experiments/")
    expect(page.get_by_text("Draft · top")).to_be_visible()
