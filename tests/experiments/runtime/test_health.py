import re
import shutil
from collections import Counter

import pytest
from celery import Task
from django.db import OperationalError
from kombu.exceptions import OperationalError as BrokerError
from prometheus_client.parser import text_string_to_metric_families

from experiments.core import counters, spool
from experiments.runtime import disk_reserve, metrics, refresher
from experiments.runtime.tasks import quick_heartbeat
from experiments.serving import snapshot
from tests.harness.services import ROOT

TOKEN = {"Authorization": "Bearer a long metrics token"}


@pytest.fixture
def scrape(node, settings, monkeypatch):
    settings.METRICS_TOKEN = "a long metrics token"
    monkeypatch.setattr(counters, "_flushed", Counter())
    monkeypatch.setattr(metrics, "_saved", Counter())

    def read():
        metrics.save_counters()
        text = node.request("GET", "/metrics", headers=TOKEN).body.decode()
        return {
            (sample.name, *(v for k, v in sample.labels.items() if k != "site")): sample.value
            for family in text_string_to_metric_families(text)
            for sample in family.samples
        }

    return read


@pytest.fixture
def free_space(monkeypatch):
    usage = shutil.disk_usage(".")
    return lambda n: monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=n))


def statuses(node):
    return [node.request("GET", path).status for path in ("/livez", "/healthz", "/readyz")]


def test_probes_need_no_database_and_take_any_host(node, scrape, django_assert_num_queries):
    with django_assert_num_queries(0):
        for path in ("/livez", "/healthz", "/readyz", "/metrics"):
            reply = node.request("GET", path, headers={"Host": "10.1.2.3:8000", **TOKEN})
            assert (reply.status, reply.headers["cache-control"]) == (200, "no-store")


def test_a_node_is_alive_before_it_is_ready(node, monkeypatch):
    monkeypatch.setattr(snapshot, "current", None)
    assert statuses(node) == [200, 503, 503]


def test_an_operator_can_take_a_node_out(node, settings):
    (settings.DATA_DIR / "maintenance").touch()
    assert statuses(node) == [200, 200, 503]
    assert node.picks().status == 200


def test_a_nearly_full_disk_refuses_events_and_frees_room_for_takedowns(node, settings, free_space):
    node.put_articles(1)
    node.sync()
    page = {"type": "page", "token": node.pick()["token"]}
    free_space(10**9)
    disk_reserve.reserve()
    assert (settings.DATA_DIR / "ballast").stat().st_size == disk_reserve.BYTES

    free_space(1000)
    spool.writer.sync()
    assert sum(iter(disk_reserve.release, False)) == disk_reserve.BYTES // disk_reserve.PIECE
    disk_reserve.reserve()
    assert (settings.DATA_DIR / "ballast").stat().st_size == 0
    assert (node.events(page).status, statuses(node)) == (503, [200, 200, 503])
    assert node.shown() == ["a0"]

    free_space(10**9)
    with pytest.raises(OSError):  # this round's counters wait for the next
        refresher.flush()
    assert (node.events(page).status, statuses(node)) == (202, [200, 200, 200])


def test_metrics_are_not_public(node, settings):
    assert node.request("GET", "/metrics", headers={"Authorization": "Bearer "}).status == 404
    settings.METRICS_TOKEN = "a long metrics token"
    for offered in ("", "Bearer ", "Bearer é", f"Bearer {node.secret_key}"):
        assert node.request("GET", "/metrics", headers={"Authorization": offered}).status == 401


def test_metrics_follow_the_node(node, scrape):
    node.put_articles(2)
    node.sync()
    for _ in range(3):
        node.report(node.pick())
    node.events({"type": "page", "token": "forged"})
    before = scrape()
    assert before["abovefold_picks_total", "top"] == before["abovefold_events_total", "view"] == 3
    assert before["abovefold_refusals_total", "bad_token"] == 1
    assert before["abovefold_spool_backlog_bytes",] > 0
    assert before["abovefold_task_lag_seconds", "quick"] == float("inf")

    node.sync()
    quick_heartbeat()
    metrics.save_drain_state(node.drain.offsets)
    after = scrape()
    assert after["abovefold_picks_total", "top"] == 3
    assert after["abovefold_spool_backlog_bytes",] == 0
    assert 0 <= after["abovefold_task_lag_seconds", "quick"] < 60
    assert 0 <= after["abovefold_snapshot_age_seconds",] < 60


def test_the_alerts_and_the_manual_name_real_metrics(node, scrape):
    offered = set(
        re.findall(r"TYPE (\w+)", node.request("GET", "/metrics", headers=TOKEN).body.decode())
    )
    assert set(re.findall(r"abovefold_\w+", (ROOT / "deploy/alerts.yaml").read_text())) <= offered
    manual = (ROOT / "docs/operators/monitoring.md").read_text()
    assert all(f"`{name.removeprefix('abovefold_')}`" in manual for name in offered)


def test_an_outage_that_a_view_does_not_expect_is_a_503(node, monkeypatch, client):
    def fail_with(error):
        def fail(*args, **kwargs):
            raise error

        return fail

    monkeypatch.setattr(Task, "apply_async", fail_with(BrokerError()))
    reply = node.cms("POST", "click-clusters", {})
    assert (reply.status, "queue" in reply.json["detail"]) == (503, True)
    monkeypatch.setattr("django.contrib.auth.forms.authenticate", fail_with(OperationalError()))
    page = client.post("/admin/login/", {"username": "a", "password": "b"})
    assert (page.status_code, "database" in page.text) == (503, True)
