"""axe-core's serious findings on a page, light and dark, and whether it fits a phone."""

from importlib.resources import files

import axe_playwright_python as axe

from tests.harness.browser import charts_drawn

RUN = """async ([scope, options]) => (await axe.run(scope, {
    resultTypes: ["violations"], selectors: false, preload: false, ...options })).violations
    .filter(found => ["serious", "critical"].includes(found.impact))
    .map(found => `${found.id}: ${found.nodes.slice(0, 3).map(node => node.html.slice(0, 200))}`)"""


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
