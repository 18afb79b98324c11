"""Days of a newsroom's work on a fast clock, with each process's memory sampled.

All processes share one clock, which jumps ahead and otherwise runs as usual.
"""

import itertools
import mmap
import os
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import django

from tests.harness import usage
from tests.harness.api import ORIGIN, eventually, later
from tests.harness.faults import cluster as clusters
from tests.harness.faults import run as fault_run
from tests.harness.faults.cluster import Cluster
from tests.harness.faults.readers import Readers

JUMPS_A_DAY, PAUSE = 96, 1.4  # seconds between two jumps
ARTICLES_A_JUMP = 15  # so that the models' tables of stories are full after two days
GROWTH = 0.02  # of a process's memory, from one day's peak to the last day's
_CLOCK = """
import mmap, sys
sys.modules["pytest"] = None  # time_machine would import it into every process
import time_machine
del sys.modules["pytest"]
with open({path!r}, "rb") as file:
    ahead = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)).cast("q")
traveller = time_machine.travel(0).start()
traveller.time_ns = lambda: time_machine.escape_hatch.time.time_ns() + ahead[0] * 10**9
"""


def _shared_clock(folder: Path) -> memoryview:
    """For this process, and those with `folder` on their path. It holds how far it is ahead."""
    (path := folder / "ahead").write_bytes(bytes(8))
    (folder / "sitecustomize.py").write_text(code := _CLOCK.format(path=str(path)))
    exec(code, {})
    with path.open("r+b") as file:
        return memoryview(mmap.mmap(file.fileno(), 0)).cast("q")


def _work(cluster: Cluster, articles: list[str], jump: int) -> None:
    """Each hour a headline test, a rule, a pin and a takedown; each day an experiment."""
    batch = []
    for n in range(len(articles), len(articles) + ARTICLES_A_JUMP):
        words = " ".join(f"{chr(97 + n % 7) * 3}{chr(97 + n * k % 26) * 2}" for k in range(60))
        fields = {"section": f"section {n % 7}", "tags": [f"tag {n}"], "text": words}
        batch.append({"id": f"a{n}", "title": f"Story a{n}", "url": f"{ORIGIN}/a{n}", **fields})
    assert cluster.client.cms("POST", "bulk/articles", {"articles": batch}).json["created"]
    articles += [article["id"] for article in batch]
    new, until = articles[-1], later(hours=2)
    calls = [
        ("POST", "headline-tests", {"article": new, "variants": [{"title": f"Not {new}"}]}),
        ("POST", "rules", {"article": new, "kind": "boost", "value": 2, "until": until}),
        ("POST", "slots/soak/pins", {"article": new, "position": 3, "until": later(minutes=30)}),
        ("DELETE", f"articles/{new}", None),
    ]
    reply = cluster.client.cms(*calls[jump % 4])
    assert reply.status < 300, reply.body
    if jump % 4 == 0 and (older := reply.json["id"] - 3) > 0:
        cluster.client.cms("POST", f"headline-tests/{older}/stop", {})  # later ones learn from it
    if action := {1: "start", 80: "stop"}.get(jump % JUMPS_A_DAY):
        if action == "start":
            cluster.client.cms("POST", "experiments", {"slot": "soak", "preset": "aa"})
        newest = cluster.client.cms("GET", "experiments", slot="soak").json["results"][0]["id"]
        reply = cluster.client.cms("POST", f"experiments/{newest}/{action}")
        assert reply.status < 300, reply.body


def _pages(cluster: Cluster) -> list[str]:
    from tests.harness.crawling import crawl

    return [
        *crawl(lambda address: cluster.page(address).body.decode(), "/sites/faults/")[0].values()
    ]


def _soak(cluster: Cluster, ahead: memoryview, rate: float, days: float) -> dict[str, Any]:
    articles = fault_run.prepare(cluster)
    fault_run.open_slot(cluster, "soak", remember_readers=True)
    pids = {f"{n.name} {name}": pid for n in cluster.nodes for name, pid in n.processes().items()}
    pids |= {f"celery {name}": service.pids()[0] for name, service in cluster.celery.items()}
    samples, pages = defaultdict(list), itertools.cycle(["/sites/faults/"])
    with Readers(cluster, "soak", rate, articles) as readers:
        for jump in range(1, round(days * JUMPS_A_DAY) + 1):
            started = time.monotonic()
            ahead[0] += 86400 // JUMPS_A_DAY
            _work(cluster, articles, jump)
            if jump in (8, 40):
                pages = itertools.cycle(_pages(cluster))
            assert (status := cluster.page(page := next(pages)).status) < 500, (page, status)
            time.sleep(max(started + PAUSE - time.monotonic(), 0))
            for node in cluster.nodes:  # one that missed two jumps would start afresh
                eventually(lambda n=node: n.metrics()["snapshot_age_seconds"] < 600, 60)
            for name, pid in pids.items():  # a process that was restarted fails here
                samples[name].append(usage.usage(pid))
            if not jump % (JUMPS_A_DAY // 4):
                total = sum(used[-1].own for used in samples.values())
                print(f"day {jump / JUMPS_A_DAY:.2f}: {total:.0f} MB", file=sys.stderr)
    assert "After a long gap" not in cluster.logs(), "a builder let go of its memory"
    half = JUMPS_A_DAY // 2
    peaks = {
        name: [round(max(u.own for u in used[n : n + half]), 1) for n in range(0, len(used), half)]
        for name, used in samples.items()
    }

    def resident(kind: str) -> int:
        return round(max(u.resident for name in samples if kind in name for u in samples[name]))

    return fault_run.settled_audit(readers) | {
        "takedown": fault_run.takedown(cluster),
        "articles": len(articles),
        "largest_worker_resident": resident("worker"),
        "largest_dashboard_resident": resident("dashboard"),
        "megabytes_by_half_day": peaks,
        "growing": [
            name for name, mb in peaks.items() if max(mb) > (1 + GROWTH) * max(mb[:-2] or mb)
        ],
    }


def run(rate: float, days: float, logs: Path | None) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        ahead = _shared_clock(Path(folder))
        # One worker a node, so that its caches fill twice as fast.
        with clusters.running(workers=1, logs=logs, PYTHONPATH=folder) as cluster:
            os.environ.update(cluster.environment)
            django.setup()  # to tell the dashboard's pages apart
            return _soak(cluster, ahead, rate, days)
