import json

import pytest

from tests.harness.api import eventually
from tests.harness.browser import DEVICES
from tests.harness.server import Server

pytestmark = pytest.mark.once


class DemoServer(Server):
    """The demo's newspaper without its weeks of history."""

    def setup(self):
        done = self.run("setup", "--site=Demo", f"--origin={self.url}", "--json")
        account = json.loads(done.stdout)
        self.public_key, self.secret_key = account["public_key"], account["secret_key"]


@pytest.fixture(scope="module")
def demo(playwright, tmp_path_factory):
    options = {"ABOVEFOLD_DEMO": "true", "DATABASE_URL": ""}
    with DemoServer(tmp_path_factory.mktemp("demo"), 1, **options) as server:
        for number in range(12):
            url = f"{server.url}/demo/articles/a{number}"
            server.put_article(f"a{number}", url=url, section="Sport", text="In short.\n\nMore.")
        for name, size in (("top", 3), ("more", 4), ("spotlight", 1)):
            server.put_slot(name, size=size, pool_size=12)
        server.cms("POST", "slots/top/pins", {"article": "a0"})
        eventually(lambda: server.picks("spotlight").status == 200 and server.shown()[0] == "a0")
        yield server


def test_a_reader_consents_follows_the_lead_and_is_remembered(demo, new_page, device):
    page = new_page(device)
    page.goto(f"{demo.url}/demo/")
    page.get_by_label("Remember what I read").check()
    reader = page.evaluate("abovefold.reader()")

    def picked():  # a busy machine may miss the 300 ms
        page.reload()
        return page.locator(".top[data-abovefold-state]").get_attribute("data-abovefold-state")

    eventually(lambda: picked() == "picked", 60)
    titles = page.locator(".lead h2, .card h3:visible").all_inner_texts()
    assert len(set(titles)) == len(titles) == 8
    assert page.evaluate("document.body.scrollWidth") <= DEVICES[device]["viewport"]["width"]
    assert page.get_by_text("A simulated newspaper").is_visible()

    page.click(".lead h2 a")
    page.wait_for_url(f"{demo.url}/demo/articles/a0")
    assert page.inner_text("h1") == "Story a0"
    history = eventually(lambda: demo.cms("GET", f"readers/{reader}").json["history"])
    assert [read["article"] for read in history] == ["a0"]

    before = demo.stats()["conversions"].get("subscription", 0)
    page.get_by_role("link", name="Subscribe to read on").click()
    page.get_by_role("button", name="Subscribe now").click()
    page.get_by_text("Thank you for subscribing").wait_for()
    eventually(lambda: demo.stats()["conversions"] == {"subscription": before + 1})
