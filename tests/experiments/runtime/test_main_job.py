"""The main job through HTTP, on a real server with two workers."""

import csv
import os
import random
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from tests.harness.api import eventually
from tests.harness.server import SHARED


def true_rates():
    """Ten real headlines' click rates, from the worst of the archive to nearly its best."""
    path = SHARED / "data" / "upworthy.csv"
    if path.exists():
        with path.open(encoding="utf-8") as file:
            rates = [int(r["clicks"]) / int(r["impressions"]) for r in csv.DictReader(file)]
    else:
        draw = random.Random(1)
        rates = [draw.lognormvariate(-4.4, 0.75) for _ in range(5000)]
    rates.sort()
    ten = [rates[int(len(rates) * share)] for share in (*(n / 10 for n in range(1, 10)), 0.995)]
    random.Random(2).shuffle(ten)
    return ten


def test_the_best_story_takes_over_and_stats_equal_what_was_sent(server):
    rates = dict(zip(server.put_articles(10), true_rates(), strict=True))
    server.put_slot("lead")
    eventually(lambda: all(server.shown("lead") for _ in range(20)))
    views, clicks = Counter(), Counter()

    def read(seed):
        draw = random.Random(seed)
        events, chosen = [], []
        for _ in range(100):
            pick = server.pick("lead")
            article = pick["articles"][0]["id"]
            events.append({"type": "view", "token": pick["token"], "article": article})
            if draw.random() < rates[article]:
                events.append({**events[-1], "type": "click"})
            if pick["bucket"] == "auto":
                chosen.append(article)
        for _ in range(2):  # a retry counts nothing
            assert server.events(*events).json["accepted"] == len(events)
        return events, chosen

    with ThreadPoolExecutor(4) as readers:
        for round_ in range(12):
            late = Counter()
            for events, chosen in readers.map(read, range(round_ * 10, round_ * 10 + 10)):
                late.update(chosen)
                for event in events:
                    (views if event["type"] == "view" else clicks)[event["article"]] += 1
            eventually(lambda: server.stats("lead")["views"] == views.total())

    assert late[max(rates, key=rates.get)] > 0.7 * late.total()
    stats = server.stats("lead")
    assert stats["clicks"] == clicks.total()
    assert {a["id"]: (a["views"], a["clicks"]) for a in stats["articles"]} == {
        article: (views[article], clicks[article]) for article in views
    }


def test_acknowledged_events_and_pins_survive_kill_9(server):
    server.put_articles(3, "k")
    server.put_slot("kill", policy="random")
    server.cms("POST", "slots/kill/pins", {"article": "k2"})
    eventually(lambda: all(server.shown("kill") == ["k2"] for _ in range(20)))
    picks = [server.pick("kill") for _ in range(300)]
    for pick in picks:
        server.report(pick, "click")
    os.killpg(server.process.pid, signal.SIGKILL)
    server.process.wait()

    server.start()
    eventually(lambda: server.stats("kill")["clicks"] == 300)
    for pick in picks:
        server.report(pick, "click")
    server.report(server.pick("kill"))
    eventually(lambda: server.stats("kill")["views"] == 301)
    assert server.stats("kill")["clicks"] == 300
    assert server.shown("kill") == ["k2"]
