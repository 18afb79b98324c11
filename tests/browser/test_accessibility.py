"""axe-core on every page of the demo's dashboard, light and dark, and each page on a phone."""

import json
import os
import subprocess
from importlib.resources import files
from urllib.request import urlopen

import pytest

from tests.harness.api import eventually
from tests.harness.crawling import crawl
from tests.harness.server import MANAGE, free_port

axe = pytest.importorskip("axe_playwright_python", reason="axe-playwright-python is not installed")

from tests.browser.logging_in import charts_drawn, log_in  # noqa: E402

pytestmark = pytest.mark.once
RUN = """async (options) => (await axe.run(options)).violations
    .filter(found => ["serious", "critical"].includes(found.impact))
    .map(found => `${found.id}: ${found.nodes.slice(0, 3).map(node => node.html.slice(0, 200))}`)"""


@pytest.fixture(scope="module")
def demo(tmp_path_factory, chromium_path):
    environment = {**os.environ, "ABOVEFOLD_DATA_DIR": str(tmp_path_factory.mktemp("demo"))}
    command = [*MANAGE, "demo", "--json", f"--port={free_port()}"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            printed = ""
            while not printed.rstrip().endswith("}"):
                printed += process.stdout.readline() or pytest.fail("The demo did not start.")
            facts = json.loads(printed)
            eventually(lambda: urlopen(facts["dashboard"] + "healthz").status == 200, 90)
            yield facts
        finally:
            process.terminate()


def faults(page):
    charts_drawn(page)
    page.evaluate((files(axe) / "axe.min.js").read_text("utf-8"))
    found = page.evaluate(RUN, {"resultTypes": ["violations"]})
    # The theme changes nothing but colours.
    page.emulate_media(color_scheme="dark")
    colours = {"runOnly": ["color-contrast", "link-in-text-block"], "resultTypes": ["violations"]}
    found += [f"dark: {fault}" for fault in page.evaluate(RUN, colours)]
    page.emulate_media(color_scheme="light")
    desktop = page.viewport_size
    page.set_viewport_size({"width": 360, "height": 760})
    if page.evaluate("document.documentElement.scrollWidth") > 360:
        found.append("wider than a phone")
    page.set_viewport_size(desktop)
    return found


def test_no_page_has_a_serious_finding(demo, page):
    home = demo["dashboard"].rstrip("/")
    found = {}
    for address in ("/accounts/login/", "/nowhere"):
        page.goto(home + address)
        found[address] = faults(page)
    log_in(page, home, demo["admin_user"], demo["admin_password"])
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
        found[name] = faults(page)
        page.get_by_role("button", name="Close").click()
        page.locator("dialog:empty").wait_for(state="attached")
    assert {name: listed for name, listed in found.items() if listed} == {}
