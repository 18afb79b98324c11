"""`setup` and `serve` as a user runs them."""

import http.cookiejar
import json
import re
import signal
import subprocess
import urllib.parse
import urllib.request

import pytest

from tests.harness.api import eventually
from tests.harness.server import Server


def test_setup_is_safe_to_repeat_and_shows_secrets_once(server):
    assert {"public_key", "secret_key", "admin_user", "admin_password"} <= server.account.keys()
    again = server.run("setup", "--site=The Example", "--origin=https://m.news.example/", "--json")
    assert json.loads(again.stdout) == {"site": "The Example", "public_key": server.public_key}
    eventually(lambda: server.picks(headers={"Origin": "https://m.news.example"}).status == 200)
    assert (server.directory / "secret").stat().st_mode & 0o077 == 0


@pytest.mark.once
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["setup", "--site=New", "--origin=news.example"], "http://"),
        (["setup", "--site=New", "--origin=https://a.example", "--time-zone=Mars"], "Mars"),
        (["serve"], "Already serving"),
    ],
)
def test_bad_input_names_its_cause(server, arguments, cause):
    done = server.run(*arguments, check=False)
    assert done.returncode and cause in done.stderr and "Traceback" not in done.stderr


@pytest.mark.once
@pytest.mark.slow
def test_serve_before_setup_says_what_to_do(tmp_path):
    done = Server(tmp_path, DATABASE_URL="").run("serve", check=False)
    assert done.returncode and "abovefold setup" in done.stderr


def test_the_admin_signs_in_over_plain_http_on_loopback(server):
    opener = urllib.request.build_opener(
        urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar())
    )
    page = opener.open(f"{server.url}/accounts/login/").read().decode()
    form = {
        "csrfmiddlewaretoken": re.search(r'name="csrfmiddlewaretoken" value="(.+?)"', page)[1],
        "username": server.account["admin_user"],
        "password": server.account["admin_password"],
    }
    opener.open(f"{server.url}/accounts/login/", urllib.parse.urlencode(form).encode())
    assert opener.open(f"{server.url}/admin/newsroom/article/").url.endswith("/article/")


def test_beat_and_a_real_worker_store_the_greedy_topic(server):
    server.put_articles(1)
    server.report(eventually(lambda: (pick := server.pick())["articles"] and pick), "click")
    eventually(lambda: server.stats()["clicks"])
    server.stop()
    server.start()  # without Redis this starts beat, whose first act is to catch up
    with server.celery():
        assert eventually(lambda: server.stats()["greedy"], 60)["article"] == "a0"


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_serve(server, stop):
    group = str(server.process.pid)
    server.process.send_signal(stop)
    assert server.process.wait(30) == (0 if stop == signal.SIGTERM else -9)

    def gone():
        listing = subprocess.check_output(["ps", "-A", "-o", "pgid=,stat="], text=True)
        rows = [line.split() for line in listing.splitlines()]
        return not [state for pgid, state in rows if pgid == group and state[0] != "Z"]

    eventually(gone)
    server.start()
