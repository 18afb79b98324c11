"""`auto` at the pace of a live node."""

import numpy as np
import pytest

from experiments.engine.policies.base import Story
from tests.harness.live_slot import LiveSlot, stories

pytestmark = pytest.mark.once
SPREAD = np.array([0.2, 0.3, 0.1, 0.45, 0.15, 0.25, 1.0, 0.35, 0.5, 0.06])


def new_slot(best=0.2, age=0.0, **options):
    pool = stories(10, age)
    return LiveSlot(zip(pool, best * SPREAD, strict=True), **options), pool[6]


@pytest.mark.parametrize("age", [0, 5 * 86_400, None])
@pytest.mark.parametrize(("best", "views"), [(0.5, 100), (0.1, 400), (0.03, 1500)])
def test_the_best_story_takes_over_a_new_slot_within_seconds(best, views, age):
    shares = []
    for seed in range(8):
        slot, winner = new_slot(best, age, seed=seed)
        slot.serve(views, 6)
        shares.append(slot.serve(views, 4)[winner])
    assert np.mean(shares) > 0.8


def test_the_first_second_is_spread():
    slot, _ = new_slot()
    assert max(slot.serve(5000).values()) < 0.55


@pytest.mark.parametrize("leader", [0.02, 0.2])
def test_a_new_story_is_explored_but_not_with_the_whole_of_a_busy_second(leader):
    slot, _ = new_slot(leader)
    slot.serve(5000, 20)
    # On a page of stale stories, a fresh one is the best guess by far.
    slot.rates[fresh := Story("fresh", "", slot.now)] = leader / 10
    shares = [slot.serve(5000)[fresh] for _ in range(30)]
    assert 0 < max(shares) < 0.5
    assert sum(shares) < 1


def test_a_better_new_story_takes_over():
    slot, _ = new_slot(0.1)
    slot.serve(1000, 20)
    slot.rates[fresh := Story("fresh", "", slot.now)] = 0.2
    slot.serve(1000, 10)
    assert slot.serve(1000, 5)[fresh] > 0.9


def test_a_collapse_is_noticed_and_the_others_are_explored_again():
    slot, winner = new_slot()
    slot.serve(1000, 60)
    worst = min(slot.rates, key=slot.rates.get)
    slot.rates[winner], slot.rates[worst] = slot.rates[worst], slot.rates[winner]
    slot.serve(1000, 15)
    assert slot.serve(1000, 5)[worst] > 0.8


def test_a_surge_of_an_old_story_is_noticed():
    slot, _ = new_slot(age=3 * 86_400, weights=(1.0, 0.6, 0.4))
    slot.serve(300, 120, seconds=60)
    third = sorted(slot.rates, key=slot.rates.get)[-3]
    slot.rates[third] = 0.4
    slot.serve(300, 4, seconds=60)
    assert slot.serve(300, 2, seconds=60)[third] > 0.9


def test_late_clicks_do_not_count_against_a_new_story():
    slot, winner = new_slot(click_lag=20)
    slot.serve(200, 200)
    ratios = []
    for number in range(10):
        slot.rates[fresh := Story(f"fresh{number}", "", slot.now)] = 0.2
        slot.serve(200, 15)
        means = slot.policy.beliefs(slot.now, [], 1).plan([fresh, winner], 0, 1, slot.rng).means
        ratios.append(means[0] / means[1])
        del slot.rates[fresh]
    # Taken at face value, the clicks so far would put it at a fifth of its equal.
    assert 0.55 < np.median(ratios) < 1.5


@pytest.mark.parametrize("weights", [(1.0, 1.0, 1.0), (1.0, 0.3, 0.2), (1.0, 0.4, 0.8)])
@pytest.mark.slow
def test_position_weights_are_learned_despite_late_clicks(weights):
    slot, _ = new_slot(weights=weights, click_lag=10)
    for number in range(60):
        del slot.rates[next(iter(slot.rates))]
        slot.rates[Story(f"n{number}", "", slot.now)] = slot.rng.uniform(0.05, 0.2)
        slot.serve(100, 12, seconds=20)
    assert slot.policy.positions.weights[:3] == pytest.approx(weights, rel=0.2)


def test_a_topic_keeps_its_lead_with_a_new_article():
    slot, winner = new_slot(age=7200)
    slot.serve(500, 20)
    slot.rates[renewed := winner._replace(published=slot.now)] = slot.rates.pop(winner)
    assert slot.serve(500, 5)[renewed] > 0.7
