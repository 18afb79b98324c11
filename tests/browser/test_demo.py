"""One real `abovefold demo`: its data, its pages' accessibility, and a second start."""

import re
import sqlite3
import time
from contextlib import closing
from urllib.parse import urlencode

import pytest
from django.db.migrations.loader import MigrationLoader

from tests.harness.accessibility import faults
from tests.harness.api import eventually
from tests.harness.browser import log_in
from tests.harness.crawling import crawl
from tests.harness.demo import Demo

pytestmark = [pytest.mark.once, pytest.mark.slow]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    with Demo(tmp_path_factory.mktemp("demo")) as running:
        yield running


def test_the_printed_login_opens_a_dashboard_that_says_it_is_simulated(demo):
    form = demo.request("GET", "/accounts/login/")
    token = re.search(r'csrfmiddlewaretoken" value="(\w+)', form.body.decode())[1]
    login = {"username": demo.account["admin_user"], "password": demo.account["admin_password"]}
    headers = {
        "Cookie": form.headers["set-cookie"].partition(";")[0],
        "Content-Type": "application/x-www-form-urlencoded",
    }
    body = urlencode(login | {"csrfmiddlewaretoken": token}).encode()
    reply = demo.request("POST", "/accounts/login/", body, headers=headers)
    assert reply.status == 302
    cookie = {"Cookie": reply.headers["set-cookie"].partition(";")[0]}
    assert b"simulated" in demo.request("GET", "/sites/demo/", headers=cookie).body
    assert b"data-abovefold-slot" in demo.request("GET", "/demo/").body
    assert not (demo.directory / "abovefold.sqlite3").exists()


def test_the_newsroom_is_lived_in(demo):
    days = demo.column("SELECT DISTINCT time / 86400 FROM experiments_storyhour")
    assert len(days) >= 14
    statuses = demo.column("SELECT status FROM experiments_experiment WHERE NOT standing")
    assert sorted(statuses) == ["decided", "running", "running"]
    assert demo.column("SELECT count(*) FROM experiments_headlinetest") == [2]
    assert demo.column("SELECT sum(views) FROM experiments_variantround")[0] > 100
    assert demo.column("SELECT sum(views) FROM experiments_storyhour WHERE pinned")[0] > 1000
    assert "Sports fans" in demo.column("SELECT name FROM experiments_segment")
    assert "open" in demo.column("SELECT status FROM experiments_insight")
    assert demo.column("SELECT max(time) FROM experiments_pick")[0] <= time.time()


def test_the_segments_are_renewed_soon_after_the_start(demo):
    renewed = (
        "SELECT 1 FROM experiments_segmentversion JOIN experiments_segmentation AS s"
        " ON s.id = segmentation_id WHERE key = 'general' AND published_at > date('now', '-1 day')"
    )
    eventually(lambda: demo.column(renewed), 45)


def test_its_migrations_count_as_applied(demo):
    graph = MigrationLoader(None).graph
    assert demo.column("SELECT count(*) FROM django_migrations") == [len(graph.nodes)]


def test_readers_keep_arriving(demo):
    before = demo.stats()["views"]
    since = int(time.time())
    eventually(lambda: demo.column(f"SELECT 1 FROM experiments_pick WHERE time >= {since}"), 60)
    assert before > 1000


def test_a_second_demo_leaves_the_running_one_alone(demo):
    done = demo.run("demo", "--fresh", f"--port={demo.port}", check=False)
    assert done.returncode and "Already serving" in done.stderr
    assert demo.stats()["views"] > 1000


def test_no_page_has_a_serious_accessibility_finding(demo, page):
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


def test_the_experiments_and_their_lifts_fit_a_phone(demo, new_page):
    phone = log_in(new_page("phone"), demo.url, "demo", demo.account["admin_password"])
    phone.goto(f"{demo.url}/sites/demo/experiments/")
    beyond = "(tables) => tables.map((table) => table.scrollWidth - table.clientWidth)"
    assert phone.locator(".scroll").evaluate_all(beyond) == [0, 0]


def test_a_later_run_keeps_the_data_fills_the_pause_and_follows_the_port(demo):
    demo.put_article("mine")
    demo.stop()
    pause = int(time.time()) - 1800
    with closing(sqlite3.connect(demo.directory / "demo" / "abovefold.sqlite3")) as file, file:
        file.execute("DELETE FROM experiments_pick WHERE time > ?", [pause])
    with Demo(demo.directory) as again:
        assert again.account["admin_password"] == demo.account["admin_password"]
        assert again.cms("GET", "articles/mine").status == 200
        assert again.cms("GET", "articles/port-wreck").json["url"].startswith(again.url)
        assert len(again.column(f"SELECT 1 FROM experiments_pick WHERE time > {pause}")) > 100


def test_a_folder_that_is_not_the_demos_is_never_emptied(tmp_path):
    (tmp_path / "demo").mkdir()
    (tmp_path / "demo" / "notes.txt").write_text("mine")
    other = Demo(tmp_path)
    done = other.run("demo", f"--port={other.port}", check=False)
    assert done.returncode and "not the demo's" in done.stderr
    assert "Traceback" not in done.stderr
    assert (tmp_path / "demo" / "notes.txt").exists()
