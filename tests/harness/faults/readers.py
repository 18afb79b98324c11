"""A bounded load of simulated readers, who keep books on every event that they send."""

import math
import random
import threading
import time
from collections import Counter
from typing import Any

from experiments.serving.tokens import Signer
from tests.harness.faults.cluster import Cluster

THREADS = 4
READER = "private-reader-"  # must turn up in no log
Event = tuple[int, int, str]  # the page view's id, the position and the type


class Readers:
    """`rate` page views a second on a slot of three. One batch in ten is sent twice."""

    def __init__(self, cluster: Cluster, slot: str, rate: float, articles: list[str]) -> None:
        self.cluster, self.slot, self.articles = cluster, slot, articles
        self.sent: set[Event] = set()
        self.acknowledged: set[Event] = set()
        self.picks: list[tuple[int, float]] = []  # status, seconds
        self.receipts: list[int] = []
        self._pause = THREADS / rate
        self._stopping = threading.Event()
        self._threads = [threading.Thread(target=self._read, args=(n,)) for n in range(THREADS)]
        ((key,),) = cluster.postgres.query("SELECT signing_key FROM newsroom_site")
        self._signer = Signer([(bytes.fromhex(key), math.inf)])

    def __enter__(self) -> "Readers":
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *details: Any) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def _read(self, seed: int) -> None:
        draw = random.Random(seed)
        due = time.monotonic()
        while not self._stopping.wait(due - time.monotonic()):
            due = max(due + self._pause, time.monotonic() - 1)
            self._view_page(draw)

    def _view_page(self, draw: random.Random) -> None:
        client = self.cluster.client
        # Only a header: the harness stands in for a trusted CDN, with many readers behind it.
        headers = {"X-Forwarded-For": f"198.18.{draw.randrange(256)}.{draw.randrange(256)}"}
        query = {}
        if draw.random() < 0.5:
            query["reader"] = f"{READER}{draw.randrange(50_000)}"
        if draw.random() < 0.3:
            query["candidates"] = ",".join(draw.sample(self.articles[-20:], 8))
        started = time.monotonic()
        reply = client.picks(self.slot, headers=headers, **query)
        self.picks.append((reply.status, time.monotonic() - started))
        if reply.status != 200:
            return
        pick = reply.json["slots"][self.slot]
        page = self._signer.verify(pick["token"], time.time()).page
        events, ids = [], set()
        for position, article in enumerate(pick["articles"], 1):
            for kind in ("view", "click") if draw.random() < 0.1 else ("view",):
                events.append({"type": kind, "token": pick["token"], "article": article["id"]})
                ids.add((page, position, kind))
        self.sent |= ids
        for _ in range(2 if draw.random() < 0.1 else 1):
            receipt = client.events(*events, headers=headers)
            self.receipts.append(receipt.status)
            if receipt.status == 202 and receipt.json["accepted"] == len(events):
                self.acknowledged |= ids

    def audit(self) -> dict[str, Any]:
        """Compare the books with the raw record, event by event, and that with the stats."""
        rows = self.cluster.postgres.query(
            "SELECT page, seen, clicked FROM experiments_pick "
            "WHERE slot_id = (SELECT id FROM newsroom_slot WHERE name = %s)",
            self.slot,
        )
        stored = {
            (page, position, kind)
            for page, seen, clicked in rows
            for kind, bits in (("view", seen), ("click", clicked))
            for position in (1, 2, 3)
            if bits >> position & 1
        }
        stats = self.cluster.client.stats(self.slot)
        counted = stats["views"] + stats["clicks"]
        return {
            "sent": len(self.sent),
            "acknowledged": len(self.acknowledged),
            "counted": counted,
            "lost": len(self.acknowledged - stored) + max(len(stored) - counted, 0),
            "doubled": len(stored - self.sent) + max(counted - len(stored), 0),
            "picks": len(self.picks),
            "failed_picks": sum(status != 200 for status, _ in self.picks),
            "slowest_pick": round(max(seconds for _, seconds in self.picks), 2),
            "refused_batches": dict(Counter(s for s in self.receipts if s != 202)),
        }
