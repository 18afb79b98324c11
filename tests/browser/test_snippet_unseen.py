"""Prerendering, background tabs and the page cache, which Playwright's driver switches off.

Chromium runs here without a driver. Its pages ask the publisher's server what to do next.
"""

import os
import signal
import subprocess

import pytest

from tests.harness.api import eventually
from tests.harness.browser import DEVICES, OFFLINE
from tests.harness.publisher_site import IDS, PICKED, slot

HELPERS = """
const tell = (what) => fetch("/told/" + what);
const when = async (cue) => {
  while (await (await fetch("/cue/" + cue)).text() != "go")
    await new Promise(r => setTimeout(r, 50));
};
const settled = async () => {
  while (!document.querySelector("[data-abovefold-state]"))
    await new Promise(r => setTimeout(r, 50));
  await allSent();
};
const order = () => [...document.querySelectorAll("li")].map(li => li.dataset.abovefoldArticle);
"""


@pytest.fixture
def visit(chromium_path, tmp_path, paper):
    started = []

    def start(url, device="desktop"):
        size = DEVICES[device]["viewport"]
        command = [
            chromium_path,
            "--headless",
            "--no-sandbox",
            "--no-first-run",
            "--disable-gpu",
            "--disable-popup-blocking",
            "--disable-features=Prerender2MemoryControls,BackForwardCacheMemoryControls",
            f"--user-data-dir={tmp_path}/profile",
            f"--user-agent={DEVICES[device]['user_agent']}",
            f"--window-size={size['width']},{size['height']}",
            *OFFLINE,
            url,
        ]
        quiet = subprocess.DEVNULL
        started.append(
            subprocess.Popen(command, stdout=quiet, stderr=quiet, start_new_session=True)
        )

    yield start
    for process in started:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def test_a_prerendered_page_counts_nothing_until_it_is_shown(paper, visit):
    script = HELPERS + "settled().then(() => tell(document.prerendering))"
    paper.publish(slot("top", IDS), "/front", script=script)
    rules = '<script type="speculationrules">{"prerender": [{"urls": ["/front"]}]}</script>'
    paper.trusted_types = False
    visit(paper.publish(rules, script=HELPERS + 'when("open").then(() => location = "/front")'))
    eventually(lambda: "/told/true" in paper.visited)
    assert not paper.relay.events

    paper.files["/cue/open"] = "go"
    eventually(lambda: paper.counts() == {"a5": (1, 0), "a4": (1, 0)})
    assert paper.visited.count("/front") == len(paper.relay.sent("page")) == 1


@pytest.mark.parametrize("how", ["prefetch", "prerender"])
def test_an_article_that_was_fetched_ahead_is_used_and_its_reading_time_counts(paper, visit, how):
    leave = 'when("leave").then(() => dispatchEvent(new Event("pagehide")))'
    shown = 'const shown = () => tell("shown"); document.onprerenderingchange = shown;'
    script = f"{HELPERS}{shown} document.prerendering || shown(); {leave}"
    paper.publish("<p>Text</p>", "/story/5", script=script)
    rules = f'<script type="speculationrules">{{"{how}": [{{"urls": ["/story/5"]}}]}}</script>'
    paper.trusted_types = False
    click = HELPERS + 'when("click").then(() => document.querySelector("li a").click())'
    visit(paper.publish(slot("top", IDS) + rules, script=click))
    eventually(lambda: paper.relay.sent("view") and "/story/5" in paper.visited)
    paper.files["/cue/click"] = "go"
    eventually(lambda: "/told/shown" in paper.visited)
    paper.files["/cue/leave"] = "go"
    assert eventually(lambda: paper.relay.sent("read", "ref"))[0].endswith(".1")
    assert paper.visited.count("/story/5") == 1


def test_a_background_tab_counts_nothing_until_it_is_shown(paper, visit):
    paper.publish("<p>Another tab</p>", "/other", script=HELPERS + 'when("close").then(close)')
    paper.relay.gates["abovefold.js"].clear()
    script = HELPERS + 'open("/other"); document.onvisibilitychange = () => tell(document.hidden)'
    script += '; if (document.hidden) tell(true); settled().then(() => tell("settled"))'
    visit(paper.publish(slot("top", IDS), script=script))
    eventually(lambda: "/told/true" in paper.visited)
    paper.relay.gates["abovefold.js"].set()
    eventually(lambda: "/told/settled" in paper.visited)
    assert paper.relay.picks
    assert not paper.relay.events

    paper.files["/cue/close"] = "go"
    eventually(lambda: paper.counts() == {"a5": (1, 0), "a4": (1, 0)})


def test_back_from_the_page_cache_keeps_the_order_and_learns_of_takedowns(paper, visit, device):
    paper.publish(
        "<p>Text</p>", "/story/5", script=HELPERS + 'when("back").then(() => history.back())'
    )
    script = """
        when("click").then(() => document.querySelector("li a").click());
        onpageshow = async ({ persisted }) => {
          if (!persisted) return;
          const hidden = () => document.querySelector("li[style*=hidden]");
          while (!hidden()) await new Promise(r => setTimeout(r, 50));
          await allSent();
          tell(`restored/${order()}/${hidden().dataset.abovefoldArticle}`);
        };"""
    visit(paper.publish(slot("top", IDS), script=HELPERS + script), device)
    eventually(lambda: len(paper.relay.sent("view")) == 2)
    paper.files["/cue/click"] = "go"
    eventually(lambda: "/cue/back" in paper.visited)
    paper.slot("top", policy="editorial")
    paper.withdraw("a3")

    paper.files["/cue/back"] = "go"
    eventually(lambda: f"/told/restored/{','.join(PICKED)}/a3" in paper.visited)
    assert (len(paper.relay.sent("page")), len(paper.relay.sent("view"))) == (1, 2)
    eventually(lambda: paper.counts() == {"a5": (1, 1), "a4": (1, 0)})
