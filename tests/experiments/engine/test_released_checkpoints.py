"""Checkpoints that release 0.1.0 wrote, with the estimates that it made after restoring them.

Each is from three simulated hours under the `weighted` goal, with two segments, two positions and
reading times that came two minutes late.
"""

import gzip
from pathlib import Path

import numpy as np
import orjson
import pytest

from experiments.engine.goals import Goal
from experiments.engine.policies import make_policy
from experiments.engine.policies.base import Observation, Story
from experiments.engine.policies.feedback_delay import HORIZON

FILE = Path(__file__).with_name("checkpoints_0_1_0.json.gz")
SAVED = orjson.loads(gzip.decompress(FILE.read_bytes()))
NOW, STORIES = SAVED["now"], [Story(*fields) for fields in SAVED["stories"]]


def restored(name, state=None):
    policy = make_policy(name, SAVED[name]["settings"], Goal("weighted"))
    policy.restore(state or SAVED[name]["state"])
    return policy


def saved_again(policy):
    return orjson.loads(orjson.dumps(policy.state(), option=orjson.OPT_SERIALIZE_NUMPY))


@pytest.mark.parametrize("name", ["auto", "ucb"])
def test_the_estimates_are_those_of_the_release(name):
    beliefs = restored(name).beliefs(NOW, [], 1)
    for segment, means in enumerate(SAVED[name]["means"]):
        plan = beliefs.plan(STORIES, segment, 1, np.random.default_rng(0))
        assert plan.means == pytest.approx(means)


def test_auto_saves_exactly_what_it_restored():
    state = saved_again(restored("auto"))
    assert saved_again(restored("auto", state)) == state
    del state["tail"], state["cycle"], state["table"]["archive_median"], state["priors"]["archive"]
    assert state == SAVED["auto"]["state"]


def test_a_classic_policy_keeps_its_counts_and_mean_delays():
    old, new = SAVED["ucb"]["state"], saved_again(restored("ucb"))
    assert new["counts"] == old["counts"]
    counts, total_seconds = old["delays"]
    assert np.sum(new["arrivals"], axis=1) == pytest.approx(counts, rel=1e-4)
    assert new["arrivals"] @ np.arange(HORIZON) == pytest.approx(total_seconds, rel=1e-4)
    assert saved_again(restored("ucb", new)) == new


def test_a_classic_policy_applies_the_restored_delays_at_once():
    """Ten clicks without a reading time yet are not ten bounces."""
    state, fresh, means = SAVED["ucb"]["state"], Story("fresh"), []
    for policy in (restored("ucb"), restored("ucb", {"counts": state["counts"]})):
        policy.observe([Observation(NOW - 60, fresh, 0, 0, 100, 10, 0)], NOW)
        evidence = policy.beliefs(NOW, [], 1).evidence
        means.extend(evidence.of([fresh], evidence.row(0))[1])
    with_delays, without = means
    assert with_delays > 0.1
    assert without == 0
