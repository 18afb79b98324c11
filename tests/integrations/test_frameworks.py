"""The snippet beside real React, Vue Router and lazysizes. The slot `top` picks a5, then a4."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.harness.api import eventually
from tests.harness.listener import picture
from tests.harness.publisher_site import (
    IDS,
    PICKED,
    all_sent,
    cards,
    click_and_stay,
    order,
    settled,
    slot,
)
from tests.harness.server import CHECKOUT
from tests.harness.variants import credited, run_test


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    if not shutil.which("npm"):
        pytest.skip("npm is not on PATH")
    folder = tmp_path_factory.mktemp("frameworks")
    for source in (Path(__file__).parent / "frameworks", CHECKOUT / "integrations" / "examples"):
        shutil.copytree(source, folder, dirs_exist_ok=True)
    subprocess.run(["npm", "install", "--silent", "--no-audit"], cwd=folder, check=True)
    apps = ["react-app.jsx", "vue-app.js", "--bundle", "--jsx=automatic", "--outdir=out"]
    subprocess.run(["node_modules/.bin/esbuild", *apps], cwd=folder, check=True)
    return folder


@pytest.fixture
def open_app(paper, new_page, built):
    def open_with(script, body):
        paper.trusted_types = False
        page = new_page(bypass_csp=True)  # Vue compiles the example's template in the browser
        page.warnings = []
        page.on(
            "console", lambda m: m.type in ("warning", "error") and page.warnings.append(m.text)
        )
        page.goto(paper.publish(body, script=(built / script).read_text()))
        return page

    return open_with


def shown(page):
    return page.locator("main li:visible").evaluate_all(
        "all => all.map(li => li.dataset.abovefoldArticle)"
    )


def test_react_hydrates_and_then_keeps_the_picks(paper, open_app):
    paper.withdraw("a2")
    run_test(paper, "a1")
    markup = f'<ul data-abovefold-slot="top" data-abovefold-wait="">{cards(IDS)}</ul>'
    page = open_app("out/react-app.js", f"<main>{markup}</main>")
    page.evaluate("hydrate()")
    eventually(lambda: credited(paper))
    # On a busy machine the reader has had time to see the cards, which then stay.
    if page.get_attribute("main ul", "data-abovefold-state") == "picked":
        assert shown(page) == ["a5", "a4", "a1", "a3"]
    page.evaluate("show([3, 2, 4])")
    eventually(lambda: shown(page) == ["a4", "a3"])
    assert (page.evaluate("failures"), page.warnings) == ([], [])


def test_picks_come_back_when_react_redraws_a_list_that_did_not_wait(paper, open_app):
    page = open_app("out/react-app.js", f"<main>{slot('top', IDS)}</main>")
    settled(page)
    page.evaluate("hydrate()")
    eventually(lambda: page.evaluate("failures.length") and shown(page) == PICKED)
    click_and_stay(page, "text=Story 5")
    assert paper.counts() == {"a5": (1, 1), "a4": (1, 0)}
    assert len(set(paper.relay.sent("page", "token"))) == 1


def test_vue_router_keeps_its_history_and_back_keeps_the_picks(paper, open_app):
    paper.slot("side")
    page = open_app("out/vue-app.js", f"<main></main>{slot('side', ['x', 'y'])}")
    settled(page, "side")  # before the router exists
    page.evaluate("mount()")
    eventually(lambda: shown(page) == PICKED)
    page.click("main >> text=Story 5")
    page.wait_for_selector("text=The article")
    assert page.url == f"{paper.url}/story/5"
    assert page.evaluate("[history.state.back, Number.isInteger(history.state.position)]") == [
        "/",
        True,
    ]
    paper.slot("top", policy="editorial")
    page.go_back()
    eventually(lambda: shown(page) == PICKED)
    all_sent(page)
    assert paper.relay.sent("read", "ref")
    assert order(page, "side") == ["x", "y"]
    assert paper.counts()["a5"] == (1, 1)
    assert not [text for text in page.warnings if "[Vue" in text]


def test_an_image_variant_survives_lazysizes(paper, open_app):
    paper.files |= {"/own.svg": picture(90, 60), "/new.svg": picture(90, 60)}
    run_test(paper, image_url=f"{paper.url}/new.svg")
    card = """<li data-abovefold-article="a5"><picture><source data-srcset="/own.svg">
        <img class="lazyload" data-src="/own.svg" data-srcset="/own.svg 90w" data-sizes="auto"
        width="90" height="60"></picture><a href="/story/5">Story 5</a></li>"""
    body = f'<div class="gap"></div><ul id="top" data-abovefold-slot="top">{card}</ul>'
    page = open_app("node_modules/lazysizes/lazysizes.js", body)
    settled(page)
    page.locator("img").scroll_into_view_if_needed()
    page.wait_for_selector(".lazyloaded")
    eventually(lambda: credited(paper) == {1: (1, 0)})
    assert page.evaluate("document.images[0].currentSrc") == f"{paper.url}/new.svg"
