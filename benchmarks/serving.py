"""Picks and events against the thesis's design, one worker each, in turns within one run.

Needs wrk and redis-server. Follows DATABASE_URL.
"""

import argparse
import itertools
import math
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from datetime import UTC, datetime, timedelta
from functools import partial
from http.cookiejar import CookieJar
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from urllib.parse import urlencode

from benchmarks.catalogue import processes
from benchmarks.load import in_background, paced, wrk
from experiments.engine.relevance.vectors import VectorIndex
from newsroom.tables import write_csv
from tests.harness.api import ORIGIN, eventually
from tests.harness.archive import archive
from tests.harness.server import Server, free_port

BROWSER = {"Origin": ORIGIN, "User-Agent": "Mozilla/5.0 (Linux; Android 14) Chrome/130 Mobile"}
READERS = 20_000
READER = "2718281828-3141592653-1618033988-"  # and a number: the form of the snippet's ids
SLOTS = ["lead", "second", "third", "fourth", "fifth"]
ARCHIVE = 2000
TITLE = "A headline of the usual length for the story "
EDITORS, PAGES = 3, ["", "performance/", "articles/"]
VARIED = f"""
local before, after
local function old() return "old-" .. math.random(0, {ARCHIVE - 1}) end
function init()
  math.randomseed(os.time())
  before, after = wrk.format("GET", wrk.path .. "@"):match("(.*)@(.*)")
end
function request() return before .. %s .. after end
"""
ANY_READER = f'"&reader={READER}" .. math.random({READERS})'
ANY_LIST = '"&candidates=" .. ' + ' .. "," .. '.join(["old()"] * 20)
ANY_PAGE = '"&page=" .. old()'
KEEP_TOKENS = """
local file = io.open("%s", "w")
function response(status, headers, body)
  file:write(string.format('{"events":[{"type":"view","token":"%%s","article":"%%s"}]}\\n',
    body:match('"token":"(.-)"'), body:match('"id":"(.-)"')))
  file:flush()
end
"""
SEND_TOKENS = """
local requests, at = {}, 0
function init()
  wrk.headers["Content-Type"] = "text/plain"
  for body in io.lines("%s") do requests[#requests + 1] = wrk.format("POST", nil, nil, body) end
end
function request() at = at + 1; return requests[at] or wrk.format("GET", "/out-of-tokens") end
"""


@contextmanager
def running(*command, **options):
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, **options)
    try:
        yield
    finally:
        process.terminate()
        process.wait()


def start_baseline(stack, ids):
    redis_port, port = free_port(), free_port()
    stack.enter_context(
        running("redis-server", "--port", str(redis_port), "--bind", "127.0.0.1", "--save", "")
    )
    environment = {**os.environ, "BASELINE_REDIS": f"redis://127.0.0.1:{redis_port}"}
    gunicorn = [sys.executable, "-m", "gunicorn", "--log-level=error", f"-b127.0.0.1:{port}"]
    stack.enter_context(running(*gunicorn, "benchmarks.baseline", env=environment))
    url = f"http://127.0.0.1:{port}/headline?ids={','.join(ids)}"
    eventually(lambda: urllib.request.urlopen(url).status == 200)
    return url


def traffic(server, slots, offered, pages, seed=0):
    """Views and clicks, so that the policies have something to go on."""
    draw = random.Random(seed)
    for _ in range(pages):
        reader = f"{READER}{draw.randint(1, READERS)}"
        events = []
        for pick in (
            server.picks(*slots, reader=reader, signature="", **offered).json["slots"].values()
        ):
            for article in pick["articles"]:
                rate = random.Random(article["id"]).lognormvariate(-3, 0.6)
                kind = "click" if draw.random() < rate else "view"
                events.append({"type": kind, "token": pick["token"], "article": article["id"]})
        server.events(*events)


def switch_everything_on(server, articles, ids):
    """Segments, reader memory, rules and headline tests, on five slots."""
    draw = random.Random(0)
    now = datetime.now(UTC).isoformat()
    groups = [articles[n : n + 30] for n in range(0, len(articles), 30)]
    reads = [
        (f"{READER}{r + 1}", a[0], now)
        for r in range(READERS)
        for a in draw.sample(groups[r % 4], 6)
    ]
    history = server.directory / "history.csv"
    write_csv(history, ["reader", "article", "time"], reads, spreadsheet=False)
    server.run("import_history", history)
    server.run("segment", "--themes=8")
    for name, size in zip(SLOTS, (1, 3, 3, 4, 5), strict=True):
        server.put_slot(name, size=size, pool_size=20, remember_readers=True)
    for path, body in [
        ("rules", {"kind": "block", "article": ids[1]}),
        ("rules", {"kind": "never_lead", "article": ids[2]}),
        ("rules", {"kind": "boost", "article": ids[3], "value": 2}),
        ("rules", {"kind": "guarantee", "article": ids[4], "value": 10**7}),
        ("rules", {"kind": "section_cap", "value": 2}),
        ("slots/third/pins", {"article": ids[30], "position": 2}),
        *(
            ("headline-tests", {"article": a, "variants": [{"title": "B"}, {"title": "C"}]})
            for a in ids[3:20:2]
        ),
    ]:
        reply = server.cms("POST", path, body)
        assert reply.status == 201, reply.body
    time.sleep(2)


def worker(server):
    """The web worker's CPU seconds so far, and its megabytes."""
    listing = subprocess.check_output(["ps", "-A", "-ww", "-o", "pgid=,pid=,rss=,args="], text=True)
    rows = [line.split(maxsplit=3) for line in listing.splitlines()]
    group = str(server.process.pid)
    ours = [
        (int(rss), pid) for pgid, pid, rss, args in rows if pgid == group and "spawn_main" in args
    ]
    rss, pid = max(ours)
    return processes(server)[pid][0], rss / 1024


def measured(server, url, script, seconds):
    """The load, and the web worker's microseconds of CPU for each request."""
    before = worker(server)[0]
    load = wrk(url, seconds, script, BROWSER)
    return load, (worker(server)[0] - before) / load.requests * 1e6


def events(server, picks_url, seconds):
    """Single views, each with a token of its own. All of them must be counted."""
    tokens = server.directory / "tokens"
    wrk(picks_url, 3 * seconds, KEEP_TOKENS % tokens, BROWSER)
    before = server.stats()["views"]
    url = f"{server.url}/api/v1/events?key={server.public_key}"
    load, cpu = measured(server, url, SEND_TOKENS % tokens, seconds)
    eventually(lambda: server.stats()["views"] - before >= load.requests - 1, 60)
    return load, cpu


def import_archive(server):
    """Older articles, for lists and pages that seldom recur."""
    start = datetime.now(UTC) - timedelta(hours=1)
    rows = [
        (f"old-{n}", TITLE + name, f"{ORIGIN}/old-{n}", section, text, at.isoformat())
        for n, (name, section, text) in enumerate(archive(ARCHIVE // 4, seed=1))
        for at in [start - timedelta(minutes=n * 7 % ARCHIVE)]
    ]
    columns = ["id", "title", "url", "section", "text", "published_at"]
    write_csv(path := server.directory / "archive.csv", columns, rows, spreadsheet=False)
    server.run("import_articles", path)


def has_vectors(server):
    files = server.directory.glob("snapshot/index-*[0-9]")
    return any(len(VectorIndex(file.read_bytes())) > ARCHIVE for file in files)


@contextmanager
def editors(server):
    """Each has the desk open, which renews itself every 3 seconds, and opens a page every 6."""
    done, pause = threading.Event(), random.Random(0)

    def sign_in():
        jar = CookieJar()
        browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor(jar))
        browser.open(login := f"{server.url}/accounts/login/")
        form = {"username": server.account["admin_user"]}
        form["password"] = server.account["admin_password"]
        form["csrfmiddlewaretoken"] = next(c.value for c in jar if c.name == "csrftoken")
        browser.open(login, urlencode(form).encode())
        for page in PAGES:  # the first visit loads its templates
            assert b"Live desk" in browser.open(f"{server.url}/sites/the-example/{page}").read()
        return browser

    def work(browser):
        desk, wait = f"{server.url}/sites/the-example/", pause.uniform(0, 3)
        renewal = urllib.request.Request(desk, None, {"HX-Request": "true", "HX-Trigger": "boards"})
        for turn in itertools.count():
            if done.wait(wait):
                return
            browser.open(renewal).read()
            if turn % 2:
                browser.open(desk + pause.choice(PAGES)).read()
            wait = 3

    with ThreadPoolExecutor(EDITORS) as pool:
        working = [pool.submit(work, browser) for browser in [sign_in()] * EDITORS]
        try:
            yield
        finally:
            done.set()
        for editor in working:
            editor.result()


def feedback(server, offered):
    """Ten page views a second, so that the worker gets new model states as on a live site."""
    return in_background(partial(traffic, server, SLOTS, offered, 1), itertools.count(), 0.1)


def compare(baseline, cases, options):
    """Prints each case, and gives their rates. CPU is the web worker's, for one request."""
    results = {name: [] for name in ("baseline", *cases)}
    for _ in range(options.rounds):
        results["baseline"].append((wrk(baseline, options.seconds), math.nan))
        for name, run in cases.items():
            results[name].append(run(options.seconds))
    rates = {name: median(load.rate for load, _ in runs) for name, runs in results.items()}
    for name, runs in results.items():
        cpu = "" if name == "baseline" else f"{median(cpu for _, cpu in runs):6.0f} µs of CPU"
        print(
            f"{name:46}{rates[name]:7,.0f}/s {rates[name] / rates['baseline']:5.1f}x"
            f"  p99 {median(load.p99_ms for load, _ in runs):5.1f} ms{cpu}",
            flush=True,
        )
    return rates


def picks_url(server, slots, offered):
    query = [*(f"slot={s}" for s in slots), *(f"{k}={v}" for k, v in offered.items())]
    return f"{server.url}/api/v1/picks?key={server.public_key}&{'&'.join(query)}"


def furnish(server):
    """Gives the articles that the five slots choose from, and 100 of their ids."""
    articles = archive()
    import_archive(server)
    for name, section, text in articles:
        server.put_article(name, title=TITLE + name, section=section, text=text)
    server.put_slot("next", size=4)
    eventually(lambda: has_vectors(server), 120)
    return articles, [article[0] for article in random.Random(0).sample(articles, 100)]


def one_slot(server, baseline, ids, options):
    one = {"candidates": ",".join(ids[:20])}
    traffic(server, ["top", "next"], {"candidates.top": one["candidates"]}, 2000)
    url, load = partial(picks_url, server), partial(measured, server)
    cases = {
        "a pick, 20 candidates": partial(load, url(["top"], one), ""),
        "single events": partial(events, server, url(["top"], one)),
        "a pick, every list of 20 different": partial(load, url(["top"], {}), VARIED % ANY_LIST),
        "a pick of four on any article's page": partial(load, url(["next"], {}), VARIED % ANY_PAGE),
    }
    _, shared, _, different, _ = compare(baseline, cases, options).values()
    print(f"Lists that all differ get {different / shared:.2f} of a shared list's rate.")


def five_slots(server, baseline, five, options):
    url = picks_url(server, SLOTS, five)
    readers = [f"{url}&reader={READER}{n + 1}" for n in range(READERS)]
    for personal in (True, False):
        for slot in SLOTS:
            server.put_slot(slot, personal=personal)
        time.sleep(2)
        name = f"five slots, all features, {'each reader ranked' if personal else 'not personal'}"
        case = partial(measured, server, url, VARIED % ANY_READER)
        half = compare(baseline, {name: case}, options)[name] / 2
        for company, at_work in (("no", nullcontext()), (EDITORS, editors(server))):
            # In a process of its own, or its waits for the editors' threads would count too.
            apart = ProcessPoolExecutor(1, get_context("spawn"))
            with apart, at_work, feedback(server, five):
                load = apart.submit(paced, readers, half, options.paced, BROWSER).result()
            print(f"  at {load.rate:,.0f}/s, with {company} editors: p99 {load.p99_ms:.1f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--paced", type=int, default=20, help="Seconds at half of saturation.")
    options = parser.parse_args()
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(Server(directory, workers=1))
        stack.enter_context(server.celery())
        articles, ids = furnish(server)
        baseline = start_baseline(stack, ids[:20])
        one_slot(server, baseline, ids, options)
        switch_everything_on(server, articles, ids)
        five = {f"candidates.{s}": ",".join(ids[15 * n : 15 * n + 20]) for n, s in enumerate(SLOTS)}
        traffic(server, SLOTS, five, 3000)
        five_slots(server, baseline, five, options)
        print(f"The web worker holds {worker(server)[1]:.0f} MB.")


if __name__ == "__main__":
    main()
