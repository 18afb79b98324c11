"""The faults. Each takes the cluster and a factor for its waits, and may return what it saw."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import psycopg2
import redis

from experiments.runtime.concurrency_limit import THREADS
from tests.harness.api import eventually
from tests.harness.faults import backlog
from tests.harness.faults.cluster import Cluster, Node
from tests.harness.faults.run import dashboard_says, takedown, wait_until_well
from tests.harness.services import ROOT, Missing

Seen = dict[str, Any] | None
FAULTS: dict[str, Callable[[Cluster, float], Seen]] = {}
_EVERY_TASK_TWICE = """
import django, importlib
django.setup()
from newsroom.celery import TASK_MODULES, app
for module in TASK_MODULES:
    for name in 2 * list(importlib.import_module(module).SCHEDULE):
        app.tasks[name].delay()
"""
_CLOCK = "import time, time_machine; time_machine.travel(time.time() + {}).start()"


def fault(function: Callable[[Cluster, float], Seen]) -> Callable[[Cluster, float], Seen]:
    FAULTS[function.__name__] = function
    return function


def _notice(cluster: Cluster, seconds: float) -> Seen:
    """Wait for the dashboard to say that its figures are stale."""
    started = time.monotonic()
    while (says := dashboard_says(cluster)) == "fresh" and time.monotonic() < started + seconds:
        time.sleep(2)
    return {"dashboard": says, "noticed_after": round(time.monotonic() - started)}


@contextlib.contextmanager
def _held_in_mid_batch(cluster: Cluster) -> Iterator[Node]:
    """Stop a drain at its batch's last statement, and say whose it is."""
    with contextlib.closing(psycopg2.connect(cluster.postgres.url)) as connection:
        connection.cursor().execute("LOCK experiments_spoolcursor IN EXCLUSIVE MODE")
        blocked = """SELECT application_name FROM pg_stat_activity WHERE wait_event = 'relation'
            AND query LIKE 'INSERT INTO "experiments_spoolcursor"%'"""
        ((name,),) = eventually(lambda: cluster.postgres.query(blocked))
        yield next(node for node in cluster.nodes if node.name == name)


def _crowd(cluster: Cluster) -> int:
    return 2 * THREADS * sum(node.workers for node in cluster.nodes)


def restart(node: Node) -> None:
    node.stop()
    assert node.process and node.process.returncode == 0
    node.start()
    node.wait()


@fault
def dashboard_frozen_then_killed(cluster: Cluster, scale: float) -> Seen:
    """Meanwhile the CMS keeps more requests open than the workers have threads."""
    victims = [node.processes()["dashboard 1"] for node in cluster.nodes]
    for victim in victims:
        os.kill(victim, signal.SIGSTOP)
    with ThreadPoolExecutor(callers := _crowd(cluster)) as pool:
        try:
            asked = pool.map(lambda _: cluster.client.cms("GET", "slots").status, range(callers))
            time.sleep(5 * scale)
            assert cluster.client.request("GET", "/abovefold.js").status == 200
        finally:
            for victim in victims:
                os.kill(victim, signal.SIGKILL)
        answers = Counter(asked)
    assert set(answers) == {200, 503}, answers  # those that waited are answered after the restart
    return {"answers": answers}


@fault
def worker_killed(cluster: Cluster, scale: float) -> Seen:
    for node in cluster.nodes:
        victim = node.processes()["worker 1"]
        os.kill(victim, signal.SIGKILL)

        def replaced(node: Node = node, victim: int = victim) -> bool:
            now = node.processes()
            return victim not in now.values() and f"worker {node.workers}" in now

        eventually(replaced)
        node.wait()
    return None


@fault
def node_killed(cluster: Cluster, scale: float) -> Seen:
    node = cluster.nodes[0]
    node.kill()
    time.sleep(5 * scale)
    node.start()
    return None


@fault
def supervisor_killed(cluster: Cluster, scale: float) -> Seen:
    node = cluster.nodes[1]
    os.kill(node.pids()[0], signal.SIGKILL)
    eventually(lambda: node.client.request("GET", "/livez").status == 0)  # no orphan serves on
    node.kill()
    node.start()
    return None


@fault
def drain_killed_in_mid_batch(cluster: Cluster, scale: float) -> Seen:
    for _ in range(max(round(3 * scale), 1)):
        with _held_in_mid_batch(cluster) as node:
            os.kill(node.processes()["drain"], signal.SIGKILL)
        time.sleep(3 * scale)
    return None


@fault
def node_lost_holding_the_lock(cluster: Cluster, scale: float) -> Seen:
    """Frozen, as after a pulled cable: its connections stay open and say nothing."""
    with _held_in_mid_batch(cluster) as node:
        node.signal_all(signal.SIGSTOP)
    frozen = time.monotonic()
    views = "SELECT sum(views) FROM experiments_storyhour"
    before = cluster.postgres.query(views)
    eventually(lambda: cluster.postgres.query(views) != before, 60)
    freed = round(time.monotonic() - frozen, 1)
    node.kill()
    seen = _notice(cluster, 180 * scale) or {}
    node.start()
    return seen | {"lock_freed_after": freed}


@fault
def postgres_stopped(cluster: Cluster, scale: float) -> Seen:
    cluster.postgres.stop()
    time.sleep(60 * scale)
    seen = {"dashboard": dashboard_says(cluster), "cms": cluster.client.cms("GET", "slots").status}
    assert all(node.metrics()["spool_backlog_bytes"] > 0 for node in cluster.nodes)
    cluster.postgres.start()
    return seen


@fault
def conversions_without_postgres(cluster: Cluster, scale: float) -> Seen:
    """Clicks and their conversions wait on different nodes, and one node returns much later."""
    cluster.postgres.stop()
    time.sleep(10 * scale)
    cluster.nodes[0].kill()
    cluster.postgres.start()
    eventually(lambda: cluster.nodes[1].metrics()["spool_backlog_bytes"] < 10_000, 60)
    cluster.nodes[0].start()
    return None


@fault
def postgres_crashed(cluster: Cluster, scale: float) -> Seen:
    cluster.postgres.kill()
    time.sleep(5 * scale)
    cluster.postgres.start()
    return None


@fault
def postgres_hung(cluster: Cluster, scale: float) -> Seen:
    """Meanwhile the CMS keeps more requests open than the workers have threads."""
    cluster.postgres.signal_all(signal.SIGSTOP)
    until = time.monotonic() + 30 * scale

    def insist(_: int) -> list[int]:
        statuses = []
        while time.monotonic() < until:
            statuses.append(cluster.client.cms("GET", "slots").status)
            time.sleep(1)
        return statuses

    with ThreadPoolExecutor(callers := _crowd(cluster)) as pool:
        asked = pool.map(insist, range(callers))
        time.sleep(30 * scale)
        try:
            assert all(
                node.metrics()["snapshot_age_seconds"] > 20 * scale for node in cluster.nodes
            )
        finally:
            cluster.postgres.signal_all(signal.SIGCONT)
        return {"cms": dict(Counter(status for statuses in asked for status in statuses))}


@fault
def node_starts_without_postgres(cluster: Cluster, scale: float) -> Seen:
    cluster.postgres.stop()
    for node in cluster.nodes:
        restart(node)
    time.sleep(5 * scale)
    cluster.postgres.start()
    return None


@fault
def redis_stopped_and_flushed(cluster: Cluster, scale: float) -> Seen:
    cluster.redis.kill()
    time.sleep(20 * scale)
    seen = {"takedown": takedown(cluster)}
    started = time.monotonic()
    assert cluster.client.cms("POST", "click-clusters", {}).status == 503  # it needs a task
    seen["refused_after"] = round(time.monotonic() - started, 1)
    cluster.redis.start()
    wait_until_well(cluster, tasks_since=time.time())
    redis.Redis.from_url(cluster.redis.url).flushall()
    return seen


@fault
def beat_dead(cluster: Cluster, scale: float) -> Seen:
    wait_until_well(cluster, tasks_since=time.time())  # a queue that never ran has an infinite lag
    cluster.celery["beat"].kill()
    seen = _notice(cluster, 240 * scale) or {}
    seen["task_lag"] = round(cluster.nodes[0].metrics()["task_lag_seconds quick"])
    seen["takedown"] = takedown(cluster)
    cluster.celery["beat"].start()
    return seen


@fault
def beat_doubled(cluster: Cluster, scale: float) -> Seen:
    """The hourly and daily tasks would not come round, so all are also sent twice at once."""
    workers = [cluster.celery["quick"].log, cluster.celery["slow"].log]

    def errors() -> int:
        return sum(log.read_text().count('"level":"error"') for log in workers)

    before = errors()
    cluster.launch(second := cluster.celery_service("beat", "second-beat"))
    twice = [sys.executable, "-c", _EVERY_TASK_TWICE]
    subprocess.run(twice, env=cluster.environment, cwd=ROOT, check=True)
    time.sleep(25 * scale)
    second.stop()
    assert errors() == before, "a task failed"
    return None


@fault
def torn_spool(cluster: Cluster, scale: float) -> Seen:
    """A node dies in mid-write with a backlog, and a power cut's zeros lie in another file."""
    damaged = "SELECT coalesce(sum(count), 0) FROM experiments_tally WHERE name = 'damaged'"
    ((before,),) = cluster.postgres.query(damaged)
    with _held_in_mid_batch(cluster) as node:
        time.sleep(max(2 * scale, 0.5))
        node.kill()
    files = sorted((node.data / "spool").glob("*.spool"))
    for path in files:
        whole = path.read_bytes()
        path.write_bytes(whole + whole[: whole.index(b"\n", 1) // 2])
    (node.data / "spool" / "0-zeros.spool").write_bytes(bytes(4096))
    node.start()
    eventually(lambda: cluster.postgres.query(damaged) == [(before + len(files) + 1,)], 120)
    return {"damaged_records": len(files) + 1}


@fault
def full_disk(cluster: Cluster, scale: float) -> Seen:
    """First one node's, when nginx turns to the other, and then both."""
    if not all(node.data.is_mount() for node in cluster.nodes):
        raise Missing("mounting a small disk needs root")
    for node in cluster.nodes:
        with contextlib.suppress(OSError), (node.data / "filler").open("wb", buffering=0) as file:
            while file.write(bytes(2**20)):
                pass
        time.sleep(6 * scale)
        assert node.client.request("GET", "/readyz").status == 503
    seen = {"takedown": takedown(cluster)}
    for node in cluster.nodes:
        assert node.metrics()["refusals_total not_kept"] > 0
    seen |= _notice(cluster, 180 * scale) or {}
    for node in cluster.nodes:
        (node.data / "filler").unlink()
    return seen


@fault
def clock_a_minute_off(cluster: Cluster, scale: float) -> Seen:
    node, slowest = cluster.nodes[1], 0.0
    usual = dict(node.environment)
    for seconds in (60, -60):
        hook = cluster.directory / f"clock{seconds}"
        hook.mkdir(exist_ok=True)
        (hook / "sitecustomize.py").write_text(_CLOCK.format(seconds))
        node.environment["PYTHONPATH"] = str(hook)
        restart(node)
        time.sleep(10 * scale)
        wait_until_well(cluster)
        slowest = max(slowest, takedown(cluster))
        assert dashboard_says(cluster) == "fresh", "a false alarm"
    node.environment.clear()
    node.environment.update(usual)
    restart(node)
    return {"takedown": slowest}


@fault
def long_backlog(cluster: Cluster, scale: float) -> Seen:
    """As after hours without the database. Also tried on a single node with SQLite."""
    nodes = [node.client for node in cluster.nodes]
    seen = backlog.catch_up(cluster.client, nodes, cluster.nodes[0].data, scale)
    return seen | {"sqlite": backlog.on_sqlite(cluster.directory / "sqlite", scale)}


@fault
def rolling_restart(cluster: Cluster, scale: float) -> Seen:
    left = 0
    for node in cluster.nodes:
        node.stop()
        left += len(list((node.data / "spool").glob("*.spool")))
        restart(node)
    assert not left, "a node stopped with events in its spool"
    return None
