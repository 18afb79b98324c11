"""`auto` at the pace of a live node."""

import numpy as np
import pytest

from experiments.engine.policies.base import Story
from tests.harness.live_slot import Desk, stories

pytestmark = pytest.mark.once
SPREAD = np.array([0.2, 0.3, 0.1, 0.45, 0.15, 0.25, 1.0, 0.35, 0.5, 0.06])


def new_desk(best=0.2, age=0.0, **options):
    pool = stories(10, age)
    return Desk(zip(pool, best * SPREAD, strict=True), **options), pool[6]


@pytest.mark.parametrize("age", [0, 5 * 86_400, None])
@pytest.mark.parametrize(("best", "views"), [(0.5, 100), (0.1, 400), (0.03, 1500)])
def test_the_best_story_takes_over_a_new_slot_within_seconds(best, views, age):
    shares = []
    for seed in range(8):
        desk, winner = new_desk(best, age, seed=seed)
        desk.serve(views, 6)
        shares.append(desk.serve(views, 4)[winner])
    assert np.mean(shares) > 0.8


def test_the_first_second_is_spread():
    desk, _ = new_desk()
    assert max(desk.serve(5000).values()) < 0.55


@pytest.mark.parametrize("leader", [0.02, 0.2])
def test_a_new_story_gets_a_trial_but_not_the_whole_of_a_busy_second(leader):
    desk, _ = new_desk(leader)
    desk.serve(5000, 20)
    # On a page of stale stories, a fresh one is the best guess by far.
    desk.rates[fresh := Story("fresh", "", desk.now)] = leader / 10
    shares = [desk.serve(5000)[fresh] for _ in range(30)]
    assert 0 < max(shares) < 0.5
    assert sum(shares) < 1


def test_a_better_new_story_takes_over():
    desk, _ = new_desk(0.1)
    desk.serve(1000, 20)
    desk.rates[fresh := Story("fresh", "", desk.now)] = 0.2
    desk.serve(1000, 10)
    assert desk.serve(1000, 5)[fresh] > 0.9


def test_a_collapse_is_noticed_and_the_others_get_a_second_look():
    desk, winner = new_desk()
    desk.serve(1000, 60)
    worst = min(desk.rates, key=desk.rates.get)
    desk.rates[winner], desk.rates[worst] = desk.rates[worst], desk.rates[winner]
    desk.serve(1000, 15)
    assert desk.serve(1000, 5)[worst] > 0.8


def test_a_surge_of_an_old_story_is_noticed():
    desk, _ = new_desk(age=3 * 86_400, weights=(1.0, 0.6, 0.4))
    desk.serve(300, 120, seconds=60)
    third = sorted(desk.rates, key=desk.rates.get)[-3]
    desk.rates[third] = 0.4
    desk.serve(300, 4, seconds=60)
    assert desk.serve(300, 2, seconds=60)[third] > 0.9


def test_late_clicks_do_not_count_against_a_new_story():
    desk, winner = new_desk(click_lag=20)
    desk.serve(200, 200)
    ratios = []
    for number in range(10):
        desk.rates[fresh := Story(f"fresh{number}", "", desk.now)] = 0.2
        desk.serve(200, 15)
        means = desk.policy.beliefs(desk.now, [], 1).plan([fresh, winner], 0, 1, desk.rng).means
        ratios.append(means[0] / means[1])
        del desk.rates[fresh]
    # Taken at face value, the clicks so far would put it at a fifth of its equal.
    assert 0.55 < np.median(ratios) < 1.5


@pytest.mark.parametrize("weights", [(1.0, 1.0, 1.0), (1.0, 0.3, 0.2), (1.0, 0.4, 0.8)])
def test_position_weights_are_learned_despite_late_clicks(weights):
    desk, _ = new_desk(weights=weights, click_lag=10)
    for number in range(60):
        del desk.rates[next(iter(desk.rates))]
        desk.rates[Story(f"n{number}", "", desk.now)] = desk.rng.uniform(0.05, 0.2)
        desk.serve(100, 12, seconds=20)
    assert desk.policy.positions.weights[:3] == pytest.approx(weights, rel=0.2)


def test_a_topic_keeps_its_lead_with_a_new_article():
    desk, winner = new_desk(age=7200)
    desk.serve(500, 20)
    desk.rates[renewed := winner._replace(published=desk.now)] = desk.rates.pop(winner)
    assert desk.serve(500, 5)[renewed] > 0.7
