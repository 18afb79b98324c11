"""The snippet's main paths in Firefox and WebKit, over WebDriver. `top` picks a5, then a4."""

import os
import subprocess
from contextlib import closing

import pytest
from selenium import webdriver

from tests.harness.api import eventually
from tests.harness.listener import picture
from tests.harness.overlay import UNHURRIED, OverlaySite
from tests.harness.publisher_site import IDS, PICKED, Paper, cards, slot
from tests.harness.services import Missing, program
from tests.harness.variants import NEW, credited, run_test

SETTLED = "return document.readyState == 'complete' && !document.querySelector('.htmx-settling')"
ORDER = """return [...document.querySelectorAll("[data-abovefold-article]")]
    .map(card => card.dataset.abovefoldArticle)"""
LEAD = '<div data-abovefold-article="a0"><h2><a href="/story/0">Lead</a></h2></div>'
TEMPLATES = """<template data-abovefold-position="1"><div><h2><a></a></h2></div></template>
    <template data-abovefold-position="rest"><li><a></a></li></template>"""


def firefox(environment):
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr")
    for name in ("services.settings.server", "captivedetect.canonicalURL"):
        options.set_preference(name, "data:,")
    options.set_preference("network.dns.disabled", True)  # it has no business but on loopback
    service = webdriver.FirefoxService(program("geckodriver"), env=environment)
    return webdriver.Firefox(options, service)


def webkit(environment):
    options = webdriver.WebKitGTKOptions()
    # Its sandbox needs user namespaces, which containers lack.
    environment = {**environment, "WEBKIT_DISABLE_SANDBOX_THIS_IS_DANGEROUS": "1"}
    service = webdriver.WebKitGTKService(program("WebKitWebDriver"), env=environment)
    return webdriver.WebKitGTK(options, service)


@pytest.fixture(scope="module", params=[firefox, webkit])
def driver(request):
    try:
        with subprocess.Popen(
            [program("Xvfb"), "-displayfd", "1", "-nolisten", "tcp"],
            stdout=subprocess.PIPE,
            text=True,
        ) as screen:
            try:
                environment = {**os.environ, "DISPLAY": f":{screen.stdout.readline().strip()}"}
                with request.param(environment) as running:
                    yield running
            finally:
                screen.terminate()
    except Missing as reason:
        pytest.skip(str(reason))


@pytest.fixture
def paper(node):
    with closing(Paper(node)) as paper:
        paper.key_in_address = True
        yield paper


def visit(driver, url):
    driver.get(url)
    eventually(lambda: driver.find_elements("css selector", "[data-abovefold-state=picked]"))
    return driver.execute_script(ORDER)


def test_picks_views_a_click_reading_time_and_back(paper, driver):
    paper.withdraw("a2")
    paper.publish("<p>Text</p>", "/story/5")
    arranged = [id for id in PICKED if id != "a2"]
    assert visit(driver, paper.publish(slot("top", IDS))) == arranged
    eventually(lambda: paper.counts() == {"a5": (1, 0), "a4": (1, 0)})
    driver.find_element("link text", "Story 5").click()
    eventually(lambda: paper.seconds_read() >= 5)
    assert driver.current_url == f"{paper.url}/story/5"
    paper.slot("top", policy="editorial")
    driver.back()
    eventually(lambda: driver.execute_script(ORDER) == arranged)
    assert paper.counts() == {"a5": (1, 1), "a4": (1, 0)}
    assert not paper.relay.refused


@pytest.mark.parametrize(
    ("templates", "expected"),
    [("", ["a0", "a5"]), (TEMPLATES, ["a5", "a4"])],
    ids=["held", "freed"],
)
def test_a_lead_of_its_own_shape(paper, driver, templates, expected):
    body = f'<div data-abovefold-slot="top">{templates}{LEAD}<ul>{cards(IDS)}</ul></div>'
    assert visit(driver, paper.publish(body))[:2] == expected
    assert len(driver.find_elements("css selector", "ul > li")) == 5


def test_a_variant_is_shown_and_credited(paper, driver):
    paper.files |= {"/own.svg": picture(90, 60), "/new.svg": picture(300, 300)}
    run_test(paper, title=NEW, image_url=f"{paper.url}/new.svg")
    card = """<a href="/story/5"><img src="/own.svg" width="90" height="60">
        <h6>Roads</h6><h3>Old words</h3></a>"""
    visit(
        driver,
        paper.publish(f'<div data-abovefold-slot="top"><div data-abovefold-article="a5">{card}'),
    )
    eventually(lambda: credited(paper) == {1: (1, 0)})
    assert [driver.find_element("tag name", tag).text for tag in ("h6", "h3")] == ["Roads", NEW]


def test_the_overlay_signs_in_across_sites_and_pins_in_its_window(server, driver):
    def find(selector):
        return eventually(lambda: driver.find_elements("css selector", selector))[0]

    def in_overlay(selector):
        script = """return document.querySelector("abovefold-overlay")
            ?.shadowRoot.querySelector(arguments[0])"""
        return eventually(lambda: driver.execute_script(script, selector))

    with closing(OverlaySite(server)) as site:
        for pin in server.cms("GET", "slots/top/pins").json["results"]:
            server.cms("DELETE", f"slots/top/pins/{pin['id']}")
        driver.get(site.bookmark())
        find("[name=username]").send_keys(server.account["admin_user"])
        find("[name=password]").send_keys(server.account["admin_password"])
        find("form button.primary").click()
        in_overlay(".badge[data-article=a2]").click()
        page = driver.current_window_handle
        in_overlay(".panel .primary").click()
        (window,) = eventually(lambda: set(driver.window_handles) - {page})
        driver.switch_to.window(window)
        button = find("dialog .submit")
        eventually(lambda: driver.execute_script(SETTLED))
        driver.execute_script(UNHURRIED)
        button.click()
        assert "Pinned" in find(".toast").text
        driver.execute_script("setTimeout(() => document.getElementById('leave').click(), 100)")
        eventually(lambda: driver.window_handles == [page])
        driver.switch_to.window(page)
        eventually(lambda: driver.execute_script(ORDER)[:2] == ["a5", "a2"])
