"""axe-core on every page of the demo's dashboard, light and dark, and each page on a phone."""

from importlib.resources import files

import pytest

from tests.harness.browser import charts_drawn, log_in
from tests.harness.crawling import crawl
from tests.harness.demo import Demo

axe = pytest.importorskip("axe_playwright_python", reason="axe-playwright-python is not installed")

pytestmark = pytest.mark.once
RUN = """async ([scope, options]) => (await axe.run(scope, {
    resultTypes: ["violations"], selectors: false, preload: false, ...options })).violations
    .filter(found => ["serious", "critical"].includes(found.impact))
    .map(found => `${found.id}: ${found.nodes.slice(0, 3).map(node => node.html.slice(0, 200))}`)"""


@pytest.fixture(scope="module")
def demo(tmp_path_factory, chromium_path):
    with Demo(tmp_path_factory.mktemp("demo")) as server:
        yield server


def faults(page, scope="html"):
    charts_drawn(page)
    if not page.evaluate("'axe' in window"):
        page.evaluate((files(axe) / "axe.min.js").read_text("utf-8"))
    found = page.evaluate(RUN, [scope, {}])
    # The theme changes nothing but colours.
    page.emulate_media(color_scheme="dark")
    colours = {"runOnly": ["color-contrast", "link-in-text-block"]}
    found += [f"dark: {fault}" for fault in page.evaluate(RUN, [scope, colours])]
    page.emulate_media(color_scheme="light")
    desktop = page.viewport_size
    page.set_viewport_size({"width": 360, "height": 760})
    if page.evaluate("document.documentElement.scrollWidth") > 360:
        found.append("wider than a phone")
    page.set_viewport_size(desktop)
    return found


def test_no_page_has_a_serious_finding(demo, page):
    home = demo.url
    found = {}
    for address in ("/accounts/login/", "/nowhere"):
        page.goto(home + address)
        found[address] = faults(page)
    log_in(page, home, demo.account["admin_user"], demo.account["admin_password"])
    pages, dialogs = crawl(lambda address: page.request.get(home + address).text())
    assert {"article", "experiment", "headline", "themes", "why", "installation"} <= pages.keys()
    for name in pages.keys() - dialogs:
        assert page.goto(home + pages[name]).ok
        found[name] = faults(page)

    page.goto(home + pages["slots"])
    for name in dialogs:
        page.evaluate(
            """(href) => {
                const link = Object.assign(document.createElement("a"), { href });
                link.dataset.dialog = "";
                document.body.appendChild(link).click();
                link.remove();
            }""",
            pages[name],
        )
        page.get_by_role("dialog").wait_for()
        found[name] = faults(page, "dialog")
        page.get_by_role("button", name="Close").click()
        page.locator("dialog:empty").wait_for(state="attached")
    assert {name: listed for name, listed in found.items() if listed} == {}
