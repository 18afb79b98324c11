"""Steady traffic, publishing and page reading, with each process's memory sampled."""

import re
import sys
import time
from pathlib import Path
from typing import Any

from tests.harness.faults import run as fault_run
from tests.harness.faults.cluster import Cluster
from tests.harness.faults.readers import Readers

PAGES = ("", "articles/", "performance/", "experiments/", "audience/")


def _megabytes(pid: int) -> float:
    """What the process itself holds; the page cache of mapped files is the kernel's to take."""
    (kilobytes,) = re.findall(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return round(int(kilobytes) / 1024, 1)


def _edit(cluster: Cluster, article: str) -> None:
    for path, body in (
        ("headline-tests", {"article": article, "variants": [{"title": f"Not {article}"}]}),
        ("rules", {"article": article, "kind": "boost", "value": 2}),
    ):
        reply = cluster.client.cms("POST", path, body)
        assert reply.status < 300, reply.body


def run(
    cluster: Cluster, articles: list[str], rate: float, minutes: int, steady: bool
) -> dict[str, Any]:
    """`steady` edits an article where it would have published one, so nothing should grow."""
    fault_run.open_slot(cluster, "soak", remember_readers=True)
    pids = {f"{n.name} {name}": pid for n in cluster.nodes for name, pid in n.processes().items()}
    pids |= {f"celery {name}": service.pids()[0] for name, service in cluster.celery.items()}
    memory: dict[str, list[float]] = {name: [] for name in pids}
    started = time.monotonic()
    with Readers(cluster, "soak", rate, articles) as readers:
        for step in range(1, 12 * minutes + 1):
            time.sleep(max(started + 5 * step - time.monotonic(), 0))
            if steady and step > 1:
                cluster.client.put_article("a0", title=f"Update {step}")
            else:
                cluster.client.put_article(f"new{step}", section=f"section {step % 7}")
                articles.append(f"new{step}")
                if step % 12 == 1:
                    _edit(cluster, f"new{step}")
            cluster.client.stats("soak")
            assert cluster.page(f"/sites/faults/{PAGES[step % len(PAGES)]}").status == 200
            if step % 12 == 0:
                for name, pid in pids.items():  # a process that was restarted fails here
                    memory[name].append(_megabytes(pid))
                total = sum(samples[-1] for samples in memory.values())
                print(f"minute {step // 12}: {total:.0f} MB", file=sys.stderr)
    result = fault_run.settled_audit(readers)
    return result | {"takedown": fault_run.takedown(cluster), "megabytes_by_minute": memory}
