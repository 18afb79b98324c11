"""One node's figures for Prometheus. Counters start again when the node does."""

import contextlib
import os
import shutil
import time
from collections import Counter
from collections.abc import Iterator

from django.conf import settings
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from experiments.core import counters, spool
from experiments.models import Heartbeat
from experiments.runtime import metrics_store
from experiments.serving import snapshot

QUEUE_HEARTBEAT = "pulse:"  # before a queue's name, in a Heartbeat
_COUNTERS = {  # by counter: the metric, its help, and what the counter's detail is
    "pick": ("picks", "Slots answered, to anyone but crawlers.", "slot"),
    "event": ("events", "Events accepted, repeats included.", "type"),
    "refused": ("refusals", "Events and requests refused.", "reason"),
    "fallback": ("fallbacks", "Pages that kept the editors' order.", "slot_and_cause"),
    "crawler": ("crawler_pages", "Pages answered to crawlers.", None),
    "untrusted_proxy": ("untrusted_proxy", "Forwarded headers that were ignored.", None),
}

_saved: Counter[tuple[int, str, str]] = Counter()


def save_counters() -> None:
    """In a web worker. A dead worker's file stays, so that the node's counters never fall."""
    global _saved
    _saved |= counters.so_far()  # the larger counts: they dip while a flush is under way
    rows = [(*key, count) for key, count in _saved.items() if key[1] in _COUNTERS]
    if rows:
        metrics_store.write(f"counts-{os.getpid()}", rows)


def save_drain_state(offsets: dict[str, int]) -> None:
    """In the drain, after a step that worked."""
    heartbeats = Heartbeat.objects.filter(name__startswith=QUEUE_HEARTBEAT).values_list(
        "name", "time"
    )
    metrics_store.write(
        "drain", {"time": time.time(), "offsets": offsets, "heartbeats": dict(heartbeats)}
    )


def _counters() -> Iterator[Metric]:
    totals: Counter[tuple[int, str, str]] = Counter()
    for rows in metrics_store.read("counts-*"):
        for site, name, detail, count in rows:
            totals[site, name, detail] += count
    for counter, (metric, text, label) in _COUNTERS.items():
        family = CounterMetricFamily(
            f"abovefold_{metric}", text, labels=["site", label] if label else ["site"]
        )
        for (site, name, detail), count in sorted(totals.items()):
            if name == counter:
                family.add_metric([str(site), detail], count)
        yield family


def _backlog(offsets: dict[str, int]) -> int:
    waiting = 0
    for path in spool.directory().glob(f"*{spool.SUFFIX}"):
        with contextlib.suppress(FileNotFoundError):
            waiting += max(path.stat().st_size - offsets.get(path.name, 0), 0)
    return waiting


class Collector:
    def collect(self) -> Iterator[Metric]:
        yield from _counters()
        now, current = time.time(), snapshot.current
        (drain,) = metrics_store.read("drain") or [
            {"time": -float("inf"), "offsets": {}, "heartbeats": {}}
        ]
        for name, text, value in (
            ("spool_backlog_bytes", "Spooled, and not yet stored.", _backlog(drain["offsets"])),
            ("drain_age_seconds", "Since the drain last completed a step.", now - drain["time"]),
            (
                "snapshot_age_seconds",
                "Since the snapshot was checked against the database.",
                now - current.time if current else float("inf"),
            ),
            (
                "disk_free_bytes",
                "Under the data directory.",
                shutil.disk_usage(settings.DATA_DIR).free,
            ),
        ):
            yield GaugeMetricFamily(f"abovefold_{name}", text, value)
        lag = GaugeMetricFamily(
            "abovefold_task_lag_seconds",
            "Since the queue last ran the empty task that beat keeps sending it.",
            labels=["queue"],
        )
        for queue in ("quick", "slow"):
            lag.add_metric(
                [queue], now - drain["heartbeats"].get(QUEUE_HEARTBEAT + queue, -float("inf"))
            )
        yield lag
