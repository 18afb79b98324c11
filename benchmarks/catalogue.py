"""Takedowns on a large site, on a real server with traffic on all of its 49 section slots.

python -m benchmarks.catalogue [ARTICLES]
"""

import copy
import itertools
import json
import random
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.load import in_background
from tests.harness import usage
from tests.harness.api import ORIGIN, eventually
from tests.harness.server import Server

LISTS = 1000
LARGE, SMALL, EMPTY = 37, 6, 6  # sections
FILTERS = [
    {},
    {"exclude_tags": ["tag 1", "tag 2"], "max_age_hours": 72},
    {"tags": ["tag 3", "tag 4"], "paywalled": "exclude"},
    # The worst: each half has many articles, and next to none meets both.
    {"exclude_tags": ["wire"]},
    {"tags": ["wire"], "paywalled": "only"},
]


def write_articles(path, ids):
    """The nth large section has an nth of the first one's articles. Small ones have a few."""
    now, weights = datetime.now(UTC), [1 / n for n in range(1, LARGE + 1)]
    with path.open("w") as file:
        for n in ids:
            draw = random.Random(n)
            (section,) = draw.choices(range(LARGE), weights)
            own = draw.random() < 0.001
            row = {
                "id": f"a{n}",
                "title": f"A headline of about the usual length for story number {n}",
                "url": f"{ORIGIN}/news/a-headline-of-about-the-usual-length-{n}",
                "published_at": (now - timedelta(minutes=n + 1)).isoformat(),
                "section": f"section {section if n % 9000 else LARGE + n // 9000 % SMALL}",
                "tags": [f"tag {draw.randrange(200)}", "own" if own else "wire"],
                "paywalled": own,
                "topic": f"topic {n % 5000}" if n % 2 else "",
            }
            print(json.dumps(row), file=file)
    return path


def open_slots(site):
    names = [f"s{n}" for n in range(LARGE + SMALL + EMPTY)]
    for (n, name), filters in zip(enumerate(names), itertools.cycle(FILTERS[::-1])):
        site.put_slot(name, size=4, sections=[f"section {n}"], **filters)
    eventually(lambda: all(site.picks(names[-1]).status == 200 for _ in range(10)))
    return names


def another_site(server, name):
    done = server.run("setup", f"--site={name}", f"--origin={ORIGIN}", "--json")
    account = json.loads(done.stdout)
    return with_keys(server, account["public_key"], account["secret_key"])


def with_keys(server, public, secret):
    site = copy.copy(server)
    site.public_key, site.secret_key = public, secret
    return site


def traffic(pages, rate=20):
    """`pages` are a site and some of its slots each, viewed in turn."""
    draw = random.Random(0)

    def read(page):
        site, slots = page
        site._local.connection = None
        site.view_page({}, lambda *details: draw.random() < 0.05, slots)

    return in_background(read, itertools.cycle(pages), 1 / rate)


def processes(server):
    """The node's CPU seconds and own megabytes, by process id."""
    return {str(pid): usage.usage(pid)[:2] for pid in usage.processes(server.directory).values()}


def delay(site, change, is_old):
    """From the call to the first of 20 new answers, on new connections so as to ask each worker."""
    started = time.monotonic()
    assert change().status < 300
    clean = 0
    while clean < 20:
        site._local.connection = None
        clean = 0 if is_old() else clean + 1
        if clean == 1:
            settled = time.monotonic()
        time.sleep(0.005)
    return settled - started


def takedowns(site, slot="top"):
    """Each takes down a story that the slot's own pool has just shown."""
    while True:
        article = site.shown(slot)[0]
        yield delay(
            site,
            lambda x=article: site.cms("DELETE", f"articles/{x}"),
            lambda x=article: x in site.shown(slot) or site.shown(slot, candidates=x),
        )


def edits(site, numbers):
    """A new title, and a block on a topic by way of another of its articles."""
    for n in numbers:  # even
        yield delay(
            site,
            lambda x=n: site.cms("PUT", f"articles/a{x}", {"title": "New"}),
            lambda x=n: site.pick(candidates=f"a{x}")["articles"][0]["title"] != "New",
        )
        yield delay(
            site,
            lambda x=n: site.cms("POST", "rules", {"kind": "block", "article": f"a{x % 5000 + 1}"}),
            lambda x=n: site.shown(candidates=f"a{x + 1}"),
        )


def report(label, server, delays):
    before, started = usage.of_node(server.directory), time.monotonic()
    seconds = list(delays)
    cpu = usage.of_node(server.directory)["snapshot builder"].cpu - before["snapshot builder"].cpu
    print(
        f"{label}: median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s "
        f"of {len(seconds)}; the builder took {cpu / (time.monotonic() - started):.0%} of a core",
        flush=True,
    )


def picks(label, server, lists):
    before = usage.of_node(server.directory)
    untitled = sum(not server.pick(candidates=ids)["articles"][0]["title"] for ids in lists)
    after = usage.of_node(server.directory)
    workers = [name for name in after if name.startswith("worker")]
    cpu = sum(after[name].cpu - before[name].cpu for name in workers)
    print(
        f"{label}: {untitled / len(lists):.0%} untitled, {cpu / len(lists) * 1e6:.0f} µs of CPU "
        f"each, worker {max(after[name].resident for name in workers):.0f} MB, or "
        f"{max(after[name].own for name in workers):.0f} without mapped files"
    )


def while_true(condition, delays):
    for seconds in delays:
        yield seconds
        if not condition():
            return


def measure(server, folder, size):
    for start in ("First start", "Restart"):
        server.stop()
        started = time.monotonic()
        server.start()
        print(f"{start}: {time.monotonic() - started:.1f} s", flush=True)
    slots, small = open_slots(server), another_site(server, "Small")
    small.put_articles(400)
    with traffic([(server, slots[n : n + 7]) for n in range(0, len(slots), 7)]):
        time.sleep(5)
        report("Takedowns", server, itertools.islice(takedowns(server, "s4"), 20))
        report("Titles and blocks", server, edits(server, range(size - 20, size - 10, 2)))

        more = write_articles(folder / "more.jsonl", range(size, size + size // 10))
        with ThreadPoolExecutor(1) as pool:
            importing = pool.submit(server.run, "import_articles", more, "--site=the-example")
            eventually(lambda: server.cms("GET", f"articles/a{size}").status == 200, 60)
            delays = while_true(importing.running, takedowns(server, "s4"))
            report(f"While {size // 10:,} are imported", server, delays)
            importing.result()

        copies = (server.directory / "snapshot").glob("catalogue-*[0-9]")
        largest = max(copies, key=lambda file: file.stat().st_size)
        print(f"The node's copy has {largest.stat().st_size / 1e6:.0f} MB; it is now deleted.")
        largest.unlink()
        started = time.monotonic()
        both = zip(takedowns(small), takedowns(server, "s4"), strict=True)
        other, own = zip(*while_true(lambda: not largest.exists(), both), strict=True)
        print(
            f"While it is copied again, in {time.monotonic() - started:.0f} s: the slowest of "
            f"{len(own)} took {max(other):.2f} s on another site, and {max(own):.2f} s on its own"
        )
    rng = random.Random(0)
    lists = [",".join(f"a{n}" for n in rng.sample(range(size), 20)) for _ in range(LISTS)]
    picks("One list of 20", server, lists[:1] * LISTS)
    picks("Fresh lists of 20", server, lists)


def main(size=200_000):
    with tempfile.TemporaryDirectory() as name:
        server = Server(Path(name) / "data")
        try:
            server.setup()
            server.run("import_articles", write_articles(Path(name) / "all.jsonl", range(size)))
            measure(server, Path(name), size)
        finally:
            server.close()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
