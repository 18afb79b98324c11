"""A policy that raises costs only its own bucket."""

import time
from dataclasses import replace

import numpy as np
import pytest
import time_machine

from experiments.engine.policies import make_policy
from experiments.models import Checkpoint
from tests.harness.node import train
from tests.harness.person import Person

UCB = type(make_policy("ucb"))
BELIEFS = type(make_policy("ucb").beliefs(0, [], 1))
NOTICE = "Automatic ordering has failed in side."


def fail(*args, **kwargs):
    raise ZeroDivisionError


def nan_plan(*args, plan=BELIEFS.plan):
    return replace(plan(*args), shares=np.array([np.nan]))


FAULTS = {
    "observe": (UCB, "observe", fail),
    "beliefs": (UCB, "beliefs", fail),
    "state": (UCB, "state", fail),
    "plan": (BELIEFS, "plan", fail),
    "a malformed plan": (BELIEFS, "plan", nan_plan),
    "its constructor": (UCB, "__init__", fail),
}


def reasons(node):
    return {node.pick("side")["articles"][0]["reason"] for _ in range(5)}


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_the_bucket_serves_the_editors_order_and_recovers(desk, member, fault):
    node, editor = desk, Person(desk.site, member(desk.site))
    with time_machine.travel(time.time()) as clock:
        with pytest.MonkeyPatch.context() as patch:
            node.put_slot("side", policy="ucb", holdout=0)
            patch.setattr(*FAULTS[fault])
            for _ in range(3):
                node.sync()
                node.report(node.pick("side"), "click")
            train(node, {"a2": 0.5}, 300)
            assert reasons(node) == {"editorial"}
            assert node.shown("side") == ["a0"]
            assert sum(node.shown() == ["a2"] for _ in range(20)) > 15
            assert NOTICE in editor.read("desk")
        for _ in range(4):
            clock.shift(61)
            node.sync()
            node.report(node.pick("side"))
            node.sync()
        assert "editorial" not in reasons(node)
        assert NOTICE not in editor.read("desk")


def test_other_slots_lose_no_counts(desk, monkeypatch):
    node, seen = desk, []
    node.put_slot("side", policy="ucb", holdout=0)
    node.sync()
    monkeypatch.setattr(UCB, "observe", fail)
    monkeypatch.setattr(type(make_policy("auto")), "observe", lambda _, new, now: seen.extend(new))
    for _ in range(5):
        for slot in ("side", "top"):
            node.report(node.pick(slot))
        node.sync()
    assert sum(observation.views for observation in seen) == 5


def test_a_failed_policy_leaves_its_last_checkpoint_alone(desk, monkeypatch):
    desk.put_slot(policy="ucb", holdout=0)
    train(desk, {}, 100)
    desk.builder.finish()
    before = list(Checkpoint.objects.values())
    monkeypatch.setattr(UCB, "observe", fail)
    train(desk, {}, 100)
    desk.builder.finish()
    assert list(Checkpoint.objects.values()) == before
