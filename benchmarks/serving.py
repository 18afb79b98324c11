"""Picks and events against the thesis's design, one worker each, in turns within one run.

Needs wrk and redis-server. Follows DATABASE_URL.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from benchmarks.load import wrk
from newsroom.tables import write_csv
from tests.harness.api import ORIGIN, eventually
from tests.harness.archive import archive
from tests.harness.server import Server, free_port

BROWSER = {"Origin": ORIGIN, "User-Agent": "Mozilla/5.0 (Linux; Android 14) Chrome/130 Mobile"}
READERS = 20_000
READER = "2718281828-3141592653-1618033988-"  # and a number: the form of the snippet's ids
SLOTS = ["lead", "second", "third", "fourth", "fifth"]
WITH_READERS = f"""
local before, after
function init()
  before, after = wrk.format("GET", wrk.path .. "&reader={READER}@"):match("(.*)@(.*)")
end
function request() return before .. math.random({READERS}) .. after end
"""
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


def traffic(server, slots, offered, pages):
    """Views and clicks, so that the policies have something to go on."""
    draw = random.Random(0)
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


def worker_megabytes(server):
    listing = subprocess.check_output(["ps", "-A", "-ww", "-o", "pgid=,rss=,args="], text=True)
    rows = [line.split(maxsplit=2) for line in listing.splitlines()]
    group = str(server.process.pid)
    return (
        max(int(rss) for pgid, rss, args in rows if pgid == group and "spawn_main" in args) / 1024
    )


def events(server, picks_url, seconds):
    """Single views, each with a token of its own. All of them must be counted."""
    tokens = server.directory / "tokens"
    wrk(picks_url, 3 * seconds, KEEP_TOKENS % tokens, BROWSER)
    before = server.stats()["views"]
    url = f"{server.url}/api/v1/events?key={server.public_key}"
    load = wrk(url, seconds, SEND_TOKENS % tokens, BROWSER)
    eventually(lambda: server.stats()["views"] - before >= load.requests - 1, 60)
    return load


def compare(baseline, cases, rounds, seconds):
    results = {name: [] for name in ("baseline", *cases)}
    for _ in range(rounds):
        results["baseline"].append(wrk(baseline, seconds))
        for name, run in cases.items():
            results[name].append(run(seconds))
    peer = statistics.median(load.rate for load in results["baseline"])
    for name, loads in results.items():
        rate = statistics.median(load.rate for load in loads)
        p99 = statistics.median(load.p99_ms for load in loads)
        print(f"{name:44} {rate:8,.0f}/s {rate / peer:5.1f}x  p99 {p99:5.1f} ms", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    articles = archive()
    ids = [article[0] for article in random.Random(0).sample(articles, 100)]
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(Server(directory, workers=1))
        baseline = start_baseline(stack, ids[:20])
        for name, section, text in articles:
            title = f"A headline of the usual length for the story {name}"
            server.put_article(name, title=title, section=section, text=text)
        time.sleep(1)

        def url(slots, offered):
            query = [*(f"slot={s}" for s in slots), *(f"{k}={v}" for k, v in offered.items())]
            return f"{server.url}/api/v1/picks?key={server.public_key}&{'&'.join(query)}"

        one = {"candidates": ",".join(ids[:20])}
        traffic(server, ["top"], one, 3000)
        cases = {
            "picks, 20 candidates": partial(wrk, url(["top"], one), headers=BROWSER),
            "single events": partial(events, server, url(["top"], one)),
        }
        compare(baseline, cases, options.rounds, options.seconds)
        print(f"{server.stats()['views']:,} events are now stored.")

        switch_everything_on(server, articles, ids)
        five = {f"candidates.{s}": ",".join(ids[15 * n : 15 * n + 20]) for n, s in enumerate(SLOTS)}
        traffic(server, SLOTS, five, 3000)
        known = partial(wrk, script=WITH_READERS, headers=BROWSER)
        cases = {
            "picks, all features, known readers": partial(known, url(SLOTS[:1], one)),
            "five slots, 16 positions, all features": partial(known, url(SLOTS, five)),
        }
        compare(baseline, cases, options.rounds, options.seconds)
        print(f"The web worker holds {worker_megabytes(server):.0f} MB.")

        for slot in SLOTS:
            server.put_slot(slot, personal=False)
        time.sleep(2)
        print("Without personal ranking:")
        compare(baseline, cases, options.rounds, options.seconds)


if __name__ == "__main__":
    main()
