from collections import Counter

import pytest

from experiments.abtests.presets import PRESETS
from experiments.models import Phase
from newsroom.models import AuditEntry
from tests.harness.traffic import call, draft, running

A, B = {"name": "a", "policy": "auto"}, {"name": "b", "policy": "ucb"}
READERS = [f"r{n}" for n in range(1000)]


def buckets(node):
    return {reader: node.pick(reader=reader)["bucket"] for reader in READERS}


def test_from_draft_to_decided(desk):
    b = {**B, "settings": {"alpha": 0.2}, "segmentation": "hot"}
    path = draft(desk, buckets=[A, b])
    assert desk.pick()["bucket"] == "auto"
    assert call(desk, "POST", f"{path}/start")["status"] == "running"
    before = buckets(desk)
    assert set(before.values()) == {"a", "b"}
    assert call(desk, "POST", f"{path}/stop")["status"] == "stopped"
    assert desk.pick()["bucket"] == "auto"
    call(desk, "POST", f"{path}/start")
    assert buckets(desk) == before

    decided = call(desk, "POST", f"{path}/decide", {"winner": "b"})
    assert (decided["status"], decided["winner"]) == ("decided", "b")
    slot = call(desk, "GET", "slots/top")
    assert (slot["policy"], slot["policy_settings"]) == ("ucb", {"alpha": 0.2})
    assert slot["segmentation"] == "hot"
    assert desk.pick()["bucket"] == "ucb"
    assert AuditEntry.objects.filter(verb__endswith="_experiment").count() == 5
    for step in ("start", "stop"):
        call(desk, "POST", f"{path}/{step}", status=409)


def test_a_ramp_only_moves_readers_out_of_the_control(desk):
    path = draft(desk, buckets=[A, B, {**B, "name": "c"}])
    call(desk, "POST", f"{path}/ramp", {"share": 0.01})
    call(desk, "POST", f"{path}/start")
    before = buckets(desk)
    assert Counter(before.values())["a"] > 965
    for share in (0.2, 0.6):
        call(desk, "POST", f"{path}/ramp", {"share": share})
        after = buckets(desk)
        assert all(after[reader] == was for reader, was in before.items() if was != "a")
        assert Counter(after.values())["b"] == pytest.approx(500 * share, abs=70)
        before = after
    phases = Phase.objects.count()
    call(desk, "POST", f"{path}/ramp", {"share": 0.6})
    desk.put_slot(pool_size=5)
    assert Phase.objects.count() == phases
    call(desk, "POST", f"{path}/ramp", {"weights": {"c": 0}})
    assert "c" not in buckets(desk).values()


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_serves(desk, preset):
    path = running(desk, preset=preset)
    names = {bucket["name"] for bucket in call(desk, "GET", path)["buckets"]}
    assert {desk.pick()["bucket"] for _ in range(100)} == names
    found = call(desk, "GET", f"{path}/results")
    assert {c["verdict"]["kind"] for c in found["comparisons"]} == {"not_yet"}
    assert preset in [entry["name"] for entry in call(desk, "GET", "experiment-presets")]


def test_a_deployment_bucket_cannot_win_alone(desk):
    path = running(desk, preset="thesis")
    assert "winner" in call(desk, "POST", f"{path}/decide", {"winner": "deployment"}, 400)
    assert "winner" in call(desk, "POST", f"{path}/decide", {"winner": "nobody"}, 400)


def test_only_a_draft_is_redesigned_or_deleted_and_one_runs_at_a_time(desk):
    first, second = running(desk), draft(desk)
    assert "Trial" in call(desk, "POST", f"{second}/start", status=409)["status"][0]
    call(desk, "PATCH", first, {"buckets": [A, B]}, 409)
    call(desk, "DELETE", first, status=409)
    assert call(desk, "PATCH", first, {"name": "New {}"})["name"] == "New {}"
    assert call(desk, "PATCH", second, {"buckets": [B, A]})["buckets"][0]["control"]
    call(desk, "PATCH", second, {"buckets": [A, A]}, 400)
    assert call(desk, "GET", f"{second}/results")["control"] == "b"
    call(desk, "DELETE", second, status=204)
    listed = call(desk, "GET", "experiments", slot="top")["results"]
    assert [entry["standing"] for entry in listed] == [False, True]
    call(desk, "POST", f"experiments/{listed[1]['id']}/stop", status=409)


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"buckets": [A]}, "buckets"),
        ({"buckets": [A, {**B, "name": "no spaces"}]}, "buckets"),
        ({"buckets": [A, {**B, "settings": {"alpha": "much"}}]}, "buckets"),
        ({"buckets": [A, {**B, "segmentation": "rules:none"}]}, "buckets"),
        ({"buckets": [A, {**B, "weight": 0}]}, "buckets"),
        ({"buckets": [A, {**B, "weight": "nan"}]}, "buckets"),
        ({"buckets": [A, {**B, "weight": 1e-9}]}, "buckets"),
        ({"buckets": [{**A, "control": True}, {**B, "control": True}]}, "buckets"),
        ({"buckets": [A, {**B, "learns_from": "a"}]}, "buckets"),
        ({"buckets": [A, {**B, "policy": "greedy", "learns_from": "b"}]}, "buckets"),
        ({"buckets": [A, B], "preset": "aa"}, "buckets"),
        ({}, "buckets"),
        ({"preset": "none"}, "preset"),
        ({"preset": "aa", "margin": 5}, "margin"),
        ({"preset": "aa", "name": "a\0"}, "name"),
    ],
)
def test_a_bad_design_is_refused(node, fields, field):
    assert field in node.cms("POST", "experiments", {"slot": "top", "name": "x", **fields}).json
    assert node.cms("GET", "experiments").json["count"] == 1


def test_a_bad_ramp_is_refused(desk):
    path = running(desk)
    for body in ({}, {"share": 1}, {"weights": {"x": 1}}, {"weights": {"control": 0}}):
        assert {"share", "weights"} & call(desk, "POST", f"{path}/ramp", body, 400).keys()


def test_another_site_sees_and_changes_nothing(desk):
    path, rival = running(desk), desk.another_site()
    assert rival.cms("GET", "experiments").json["count"] == 1
    for method, tail in [("GET", ""), ("GET", "/results"), ("PATCH", ""), ("DELETE", "")] + [
        ("POST", f"/{step}") for step in ("start", "ramp", "stop", "decide")
    ]:
        body = {"/ramp": {"share": 0.5}, "/decide": {"winner": "b"}}.get(tail, {})
        assert rival.cms(method, path + tail, body).status == 404
        assert desk.request(method, f"/api/v1/{path}{tail}", body).status == 401
