"""Takedowns on a large catalogue, on a real server: python -m benchmarks.catalogue 30000"""

import json
import random
import statistics
import sys
import tempfile
import threading
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.harness.api import ORIGIN
from tests.harness.server import Server

LISTS = 3000


def write_articles(path, ids):
    now = datetime.now(UTC)
    with path.open("w") as file:
        for n in ids:
            row = {
                "id": f"a{n}",
                "title": f"A headline of about the usual length for story number {n}",
                "url": f"{ORIGIN}/news/a-headline-of-about-the-usual-length-{n}",
                "published_at": (now - timedelta(minutes=n + 1)).isoformat(),
                "section": f"section {n % 12}",
                "topic": f"topic {n % 5000}" if n % 2 else "",
            }
            print(json.dumps(row), file=file)
    return path


def processes(server):
    """The node's CPU seconds and private megabytes, by process."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            fields = (folder / "stat").read_text().rpartition(")")[2].split()
            if int(fields[2]) == server.process.pid:
                memory = (folder / "status").read_text().partition("RssAnon:")[2].split()[0]
                found[folder.name] = (int(fields[11]) + int(fields[12])) / 100, int(memory) / 1024
        except (OSError, IndexError):
            continue
    return found


def delay(server, change, is_old):
    """From the call to the last old answer, on new connections so that each worker is asked."""
    started = last = time.monotonic()
    assert change().status < 300
    while time.monotonic() < last + 0.7:
        server._local.connection = None
        if is_old():
            last = time.monotonic()
        time.sleep(0.005)
    return last - started


def changes(server, numbers):
    seconds = {"takedown": [], "topic block": [], "title": []}
    for n in numbers:  # even
        own, member, sibling = f"a{n}", f"a{n + 1}", f"a{(n + 1) % 5000}"
        steps = {
            "title": (
                lambda x=own: server.cms("PUT", f"articles/{x}", {"title": "New"}),
                lambda x=own: server.pick(candidates=x)["articles"][0]["title"] != "New",
            ),
            "takedown": (
                lambda x=own: server.cms("DELETE", f"articles/{x}"),
                lambda x=own: server.shown(candidates=x),
            ),
            "topic block": (
                lambda x=sibling: server.cms("POST", "rules", {"kind": "block", "article": x}),
                lambda x=member: server.shown(candidates=x),
            ),
        }
        for name, step in steps.items():
            seconds[name].append(delay(server, *step))
    for name, values in seconds.items():
        print(f"  {name}: median {statistics.median(values):.2f} s, at most {max(values):.2f} s")


def picks(server, lists):
    before = processes(server)
    untitled = sum(not server.pick(candidates=ids)["articles"][0]["title"] for ids in lists)
    after = processes(server)
    cpu, worker = max((after[pid][0] - before[pid][0], pid) for pid in before.keys() & after.keys())
    print(
        f"  {untitled / len(lists):.0%} untitled, {cpu / len(lists) * 1e6:.0f} µs of CPU each, "
        f"worker {after[worker][1]:.0f} MB"
    )


def main(size):
    with tempfile.TemporaryDirectory() as name:
        server = Server(Path(name) / "data")
        try:
            server.setup()
            server.run("import_articles", write_articles(Path(name) / "all.jsonl", range(size)))
            for start in ("first start", "restart"):
                server.stop()
                started = time.monotonic()
                server.start()
                print(f"{start}: {time.monotonic() - started:.1f} s")
            time.sleep(5)
            rng = random.Random(0)
            lists = [",".join(f"a{n}" for n in rng.sample(range(size), 20)) for _ in range(LISTS)]
            for label, chosen in (("one list", lists[:1] * LISTS), ("fresh lists", lists)):
                print(f"{label} of 20:")
                picks(server, chosen)
            files = (server.directory / "snapshot").glob("c*")
            print(f"snapshot: {sum(file.stat().st_size for file in files) / 1e6:.0f} MB")
            print("idle:")
            changes(server, range(size - 20, size - 10, 2))
            more = write_articles(Path(name) / "more.jsonl", range(size, size + 30_000))
            importing = threading.Thread(target=server.run, args=("import_articles", more))
            importing.start()
            while server.cms("GET", f"articles/a{size}").status != 200:
                time.sleep(0.1)
            print("while importing 30,000:")
            changes(server, (n for n in range(size - 200, size - 20, 2) if importing.is_alive()))
            importing.join()
        finally:
            server.close()


if __name__ == "__main__":
    main(int(sys.argv[1]))
