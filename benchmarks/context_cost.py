"""What context and taste cost a web worker: python -m benchmarks.context_cost 2000 [CASE ...]

One worker serves a slot of 4 from 10 under wrk, while events keep its snapshot changing.
"""

import json
import random
import sys
import tempfile
import threading
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.catalogue import delay, processes
from benchmarks.load import wrk
from benchmarks.serving import BROWSER, READER
from newsroom.tables import write_csv
from tests.harness.api import ORIGIN, eventually
from tests.harness.server import Server

READERS, READS, HOT, SECONDS = 5000, 30, 20, 4
LABELS = '"&source=search&region=r" .. math.random(5)'
A_READER = f'"&reader={READER}" .. math.random({READERS})'
CASES = {
    "plain": '""',
    "labels": LABELS,
    "reader": f"{LABELS} .. {A_READER}",
    "hot-pages": f'{LABELS} .. "&page=a" .. math.random({HOT})',
    "hot-pages-reader": f'{LABELS} .. "&page=a" .. math.random({HOT}) .. {A_READER}',
    "any-page": f'{LABELS} .. "&page=a" .. math.random(SIZE)',
}
SCRIPT = """
local before, after
function init() before, after = wrk.format("GET", wrk.path .. "@"):match("(.*)@(.*)") end
function request() return before .. %s .. after end
"""


def load(server, folder, size, rng):
    now = datetime.now(UTC)
    words = ["".join(rng.choices("abcdefghijklmnop", k=6)) for _ in range(6000)]
    with (folder / "articles.jsonl").open("w") as file:
        for n in range(size):
            subject = rng.randrange(0, len(words), 20)
            title = " ".join(rng.sample(words[subject : subject + 20], 5) + rng.sample(words, 3))
            published = (now - timedelta(minutes=n + 1)).isoformat()
            row = {"id": f"a{n}", "title": title, "url": f"{ORIGIN}/{n}", "published_at": published}
            print(json.dumps(row | {"section": f"section {subject % 7}"}), file=file)
    server.run("import_articles", folder / "articles.jsonl")
    reads = [
        (f"{READER}{reader}", f"a{rng.randrange(size)}", now.isoformat())
        for reader in range(1, READERS + 1)
        for _ in range(READS)
    ]
    write_csv(folder / "reads.csv", ["reader", "article", "time"], reads)
    server.run("import_history", folder / "reads.csv")


def traffic(server, rng, done):
    while not done.wait(0.2):
        server.view_page(BROWSER, lambda pick, article: rng.random() < 0.05)
        visit = {"type": "visit", "source": "internal", "region": f"r{rng.randint(1, 5)}"}
        pairs = [(f"a{rng.randrange(60)}", f"a{rng.randint(1, HOT)}") for _ in range(20)]
        server.events(*(visit | {"article": to, "previous": start} for to, start in pairs))


def main(size, cases):
    rng, done = random.Random(0), threading.Event()
    with tempfile.TemporaryDirectory() as name:
        server = Server(Path(name) / "data", workers=1)
        try:
            server.setup()
            load(server, Path(name), size, rng)
            server.start()
            server.put_slot(size=4, holdout=0)
            with server.celery():
                started, slowest = time.monotonic(), 0.0
                while cases != ["plain"] and not any(
                    server.directory.glob("snapshot/index-*[0-9]")
                ):
                    gone = f"a{rng.randrange(HOT + 60, size)}"
                    seconds = delay(
                        server,
                        lambda gone=gone: server.cms("DELETE", f"articles/{gone}"),
                        lambda gone=gone: server.shown(candidates=gone),
                    )
                    slowest = max(slowest, seconds)
                print(f"Vectors after {time.monotonic() - started:.0f} s; meanwhile", end=" ")
                print(f"the slowest takedown took {slowest:.1f} s")
                eventually(server.shown)
                threading.Thread(target=traffic, args=(server, rng, done), daemon=True).start()
                time.sleep(12)
                for case in cases:
                    measure(server, case, size)
        finally:
            done.set()
            time.sleep(0.5)
            server.close()


def measure(server, case, size):
    script = SCRIPT % CASES[case].replace("SIZE", str(size - 1))
    url, before = f"{server.url}/api/v1/picks?key={server.public_key}&slot=top", processes(server)
    picks, after = wrk(url, SECONDS, script, BROWSER).requests, processes(server)
    cpu, worker = max((after[pid][0] - before[pid][0], pid) for pid in before.keys() & after.keys())
    status = Path(f"/proc/{worker}/status").read_text()
    resident = int(status.partition("VmRSS:")[2].split()[0]) / 1024
    memory = f"{after[worker][1]:.0f} MB private, {resident:.0f} MB with shared files"
    print(f"{case:18}{cpu / picks * 1e6:6.0f} µs of CPU a pick; worker {memory}")


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:] or list(CASES))
