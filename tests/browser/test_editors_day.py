"""An editor's day, in Chromium, against a real server with its Celery worker and beat."""

import csv
import random
import re
import time

import pytest
from playwright.sync_api import expect

from tests.harness.api import eventually
from tests.harness.browser import charts_drawn, log_in

HOSTILE = '=1+1 <b>x</b><a href="/x">y</a><img src=x>'


@pytest.fixture(scope="module")
def newsroom(server):
    server.put_articles(8, section="News")
    server.put_slot(size=2, pool_size=6, policy="latest")
    eventually(lambda: server.shown() == ["a0", "a1"])
    yield server


@pytest.fixture
def desk(newsroom, new_page):
    account = newsroom.account["admin_user"], newsroom.account["admin_password"]
    return lambda *options: log_in(new_page(*options), newsroom.url, *account)


@pytest.mark.once
def test_a_simulation_runs_on_the_real_worker_and_draws_its_charts(tasks, desk):
    page = desk()
    page.get_by_role("link", name="What if").click()
    page.get_by_role("link", name="Compare policies…").click()
    page.get_by_label("Page views a day").fill("300")
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_role("progressbar")).to_be_visible(timeout=30_000)
    expect(page.get_by_text("earns the most clicks")).to_be_visible(timeout=240_000)
    expect(page.get_by_text("A typical newsroom stands in")).to_be_visible()
    expect(page.locator(".js-plotly-plot .bars .point")).to_have_count(7, timeout=30_000)


def test_pin_breaking_news_from_a_phone(newsroom, desk):
    phone, colleague = desk("phone"), desk()
    newsroom.put_article("fire", title="Fire at the town hall", published_at="2020-01-01T00:00Z")
    phone.get_by_role("link", name="Pin a story").tap()
    phone.get_by_label("Find a story").fill("town fire")
    phone.get_by_role("dialog").get_by_role("link", name="Fire at the town hall").tap()
    phone.get_by_role("dialog").get_by_label("For", exact=True).select_option("1 hour")
    phone.get_by_role("button", name="Pin", exact=True).tap()

    expect(phone.get_by_role("status")).to_contain_text("Pinned “Fire at the town hall”")
    eventually(lambda: newsroom.shown()[0] == "fire")
    expect(colleague.locator(".board li").first).to_contain_text("Pinned by admin until")
    assert phone.evaluate("document.documentElement.scrollWidth") <= 390
    phone.get_by_role("button", name="Undo").tap()
    eventually(lambda: "fire" not in newsroom.shown())


def test_withdraw_a_story_by_keyboard_and_find_out_why_stories_are_missing(newsroom, desk):
    page = desk()
    menu = page.get_by_role("link", name="Why and controls: Story a1")
    page.keyboard.press("Tab")
    menu.focus()
    page.wait_for_event("requestfinished", lambda r: r.headers.get("hx-trigger") == "boards")
    expect(menu).to_be_focused()
    page.keyboard.press("Enter")
    page.get_by_role("dialog").get_by_role("link", name="Withdraw").press("Enter")
    expect(page.get_by_role("button", name="Withdraw")).to_be_focused()
    page.keyboard.press("Enter")
    eventually(lambda: newsroom.shown() == ["a0", "a2"])
    expect(page.locator('.board [data-article="a1"]')).to_have_count(0)

    for story, cause in (("a1", "withdrawn by admin"), ("a7", "Only the latest 6 stories compete")):
        page.get_by_role("link", name="Articles").first.click()
        page.get_by_label("Find a story").fill(story)
        page.keyboard.press("Enter")
        page.wait_for_url(re.compile("q="))
        page.get_by_role("link", name=f"Story {story}", exact=True).click()
        expect(page.locator("main")).to_contain_text(cause)


def test_try_three_headlines_and_read_the_verdict(newsroom, tasks, desk):
    page, rng = desk(), random.Random(1)
    page.get_by_role("link", name="Why and controls: Story a0").click()
    page.get_by_role("link", name="Test headlines").click()
    page.get_by_label("Other headlines").fill("A dull one\nThe one to click\nAnother dull one")
    page.get_by_role("button", name="Start the test").click()
    expect(page.get_by_text("No variant stands out yet")).to_be_visible()

    def readers_decide():
        time.sleep(0.25)  # the pace of the traffic
        events = []
        for _ in range(50):
            pick = newsroom.pick(candidates="a0")
            rate = 0.7 if pick["articles"][0]["title"] == "The one to click" else 0.03
            kind = "click" if rng.random() < rate else "view"
            events.append({"type": kind, "token": pick["token"], "article": "a0"})
        newsroom.events(*events)
        return newsroom.cms("GET", "headline-tests").json["results"][0]["status"] == "winner"

    eventually(readers_decide, 180)
    page.reload()
    expect(page.locator("main")).to_contain_text("“The one to click” won")
    eventually(lambda: newsroom.pick()["articles"][0]["title"] == "The one to click")


def test_a_hostile_title_is_text_in_a_drawn_chart_and_in_the_download(newsroom, desk):
    newsroom.put_article("odd", title=HOSTILE, published_at="2020-01-01T00:00Z")
    eventually(lambda: newsroom.pick(candidates="odd")["articles"][0]["title"])
    newsroom.report(newsroom.pick(candidates="odd"))
    eventually(lambda: "odd" in [article["id"] for article in newsroom.stats()["articles"]])
    page = desk()
    charts_drawn(page)
    expect(page.locator(".chart text", has_text='=1+1 <b>x</b><a href="/x">y</a>')).to_have_count(1)
    assert not page.locator(".chart a, main img").count()
    page.get_by_role("link", name="Performance").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV of Stories").click()
    lines = download.value.path().read_text("utf-8-sig").splitlines()
    assert "'" + HOSTILE in [row[0] for row in csv.reader(lines)]


def test_the_desk_says_so_when_it_loses_the_server(desk):
    page = desk()
    page.context.set_offline(True)
    expect(page.get_by_text("cannot be reached")).to_be_visible()
    page.context.set_offline(False)
    expect(page.get_by_text("cannot be reached")).to_be_hidden()
