"""One client against simulated readers, through the API. `pytest -s` prints the shares."""

import os
import random
import time
from collections import Counter

import pytest
import time_machine

from tests.harness.node import LIFTED

RATES = [0.04, 0.03, 0.10, 0.05, 0.03, 0.04, 0.05, 0.02]
FAVOURITE = "a7"
SEEDS = int(os.environ.get("CLICK_LOOP_SEEDS", 3))
ROUNDS = 12  # of five minutes


def honest_round(node, draw, readers):
    for _ in range(readers):
        address = f"198.18.{draw.randrange(256)}.{draw.randrange(256)}"
        pick = node.pick(headers={"address": address})
        article = pick["articles"][0]["id"]
        kind = "click" if draw.random() < RATES[int(article[1:])] else "view"
        event = {"type": kind, "token": pick["token"], "article": article}
        assert node.events(event, headers={"address": address}).status == 202


def cheating_round(node):
    """It names its candidates to get any story at will, and also views the rivals unclicked."""
    events = []
    for n in range(300):
        article = FAVOURITE if n % 2 else f"a{n // 2 % 7}"
        pick = node.pick(candidates=article, reader=f"disguise-{random.random()}")
        kind = "click" if article == FAVOURITE else "view"
        events.append({"type": kind, "token": pick["token"], "article": article})
    assert node.events(*events).json["accepted"] == len(events)


def shares(node, settings, rate_limit, readers, seed=0):
    """Of the policy's picks in the second half hour."""
    random.seed(seed)
    draw, shown = random.Random(seed), Counter()
    settings.RATE_LIMIT = rate_limit
    with time_machine.travel(time.time() // 86400 * 86400 + 43200) as clock:
        node.put_articles(len(RATES))
        node.restart()
        for number in range(ROUNDS):
            cheating_round(node)
            honest_round(node, draw, readers)
            for _ in range(2):
                node.sync()
                clock.shift(150)
            for _ in range(10 * (number >= ROUNDS / 2)):
                node.sync()
                picks = [node.pick() for _ in range(10)]
                shown.update(p["articles"][0]["id"] for p in picks if p["bucket"] == "auto")
        assert node.stats()["clicks"] > 150 * ROUNDS  # reports still count what was sent
    result = {article: round(count / shown.total(), 2) for article, count in shown.most_common()}
    print(f"\nrate limit {rate_limit}, {readers * ROUNDS} readers an hour: {result}")
    return Counter(result)


@pytest.mark.slow
@pytest.mark.once
@pytest.mark.parametrize(("readers", "seed"), [(500, 0), *((100, seed) for seed in range(SEEDS))])
def test_a_click_loop_cannot_make_a_top_story(node, settings, readers, seed):
    assert shares(node, settings, 6000, readers, seed)[FAVOURITE] < 0.2


@pytest.mark.slow
@pytest.mark.once
def test_it_could_without_the_guard(node, settings):
    assert shares(node, settings, LIFTED, 100)[FAVOURITE] > 0.8
