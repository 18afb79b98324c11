import time
from collections import Counter

import pytest
import time_machine

from experiments.abtests.actions import start_preset
from experiments.learning.tasks import recompute_greedy
from experiments.models import Checkpoint, CountBatch, GreedyTopic, StoryMinute
from experiments.tasks import SCHEDULE
from newsroom.actions.base import OPERATOR
from tests.harness.node import train


def leader(node, bucket=None):
    picks = [node.pick() for _ in range(300)]
    leads = Counter(p["articles"][0]["id"] for p in picks if bucket in (None, p["bucket"]))
    article, count = leads.most_common(1)[0]
    return article if count > 0.7 * leads.total() else None


@pytest.mark.parametrize("policy", ["auto", "ucb", "epsilon-greedy", "thompson"])
def test_the_better_story_takes_over_and_a_restart_keeps_it_there(node, policy):
    node.put_articles(4)
    node.put_slot(policy=policy, holdout=0)
    train(node, {"a2": 0.3}, 800)
    assert leader(node) == "a2"
    node.builder.finish()
    CountBatch.objects.all().delete()
    StoryMinute.objects.all().delete()
    node.restart()
    assert leader(node) == "a2"


@pytest.mark.parametrize("loss", ["the last minute", "the checkpoint"])
def test_learning_survives_a_crash_that_loses(node, loss):
    node.put_articles(4)
    node.put_slot(holdout=0)
    train(node, {"a2": 0.3}, 800)
    if loss == "the checkpoint":
        Checkpoint.objects.update(state=b"garbage")
    node.restart()
    assert leader(node) == "a2"


def test_a_policy_does_not_learn_from_the_holdout(node):
    node.put_articles(2)
    node.put_slot(policy="greedy", holdout=0.5)
    node.sync()
    for pick in [node.pick() for _ in range(200)]:
        lead = pick["articles"][0]["id"]
        node.report(pick, "click" if (pick["bucket"] == "control") == (lead == "a0") else "view")
    for pick in [node.pick() for _ in range(100)]:
        if pick["bucket"] == "greedy":
            node.report(pick)
    node.sync()
    assert leader(node, "greedy") == "a1"


def test_a_topics_next_article_inherits_what_was_learned(node):
    node.put_articles(3)
    node.put_article("a2", topic="flood")
    node.put_slot(policy="ucb", holdout=0)
    train(node, {"a2": 0.3}, 600)
    node.put_article("follow-up", topic="flood")
    node.sync()
    assert leader(node) == "follow-up"


def test_the_deployment_bucket_serves_the_ten_minute_greedy_topic(node):
    assert len(SCHEDULE[recompute_greedy.name].minute) == 6
    node.put_articles(4)
    node.put_slot(holdout=0)
    start_preset(OPERATOR, node.slot, "thesis")
    train(node, {"a2": 0.3}, 800)
    assert leader(node, "deployment") == "a0"
    recompute_greedy()
    node.sync()
    assert leader(node, "deployment") == node.stats()["greedy"]["article"] == "a2"
    with time_machine.travel(time.time() + 13 * 3600):
        recompute_greedy()
    assert [topic.ranking for topic in GreedyTopic.objects.all()] == [[], []]
