"""`auto` with old stories, and with more stories than have rows."""

import pickle

import numpy as np
import orjson
import pytest

from experiments.engine.goals import Goal
from experiments.engine.policies.auto import Auto, long_tail
from experiments.engine.policies.base import Observation, Story
from experiments.engine.simulation.runner import START
from tests.harness.simulated_archive import DAY, ArchiveWorld

pytestmark = pytest.mark.once
LAST_YEAR = START - 365 * DAY


def old_stories(count, published=LAST_YEAR):
    return [Story(f"old-{n}", "", published) for n in range(count)]


def means(policy, stories, now):
    return policy.beliefs(now, [], 1).plan(stories, 0, 1, np.random.default_rng(0)).means


def show(policy, stories, rates, views, now, reading=0.0):
    """Each story gets exactly its expected clicks."""
    clicks = np.broadcast_to(np.multiply(rates, views), len(stories))
    rows = zip(stories, clicks, clicks * reading, strict=True)
    policy.observe([Observation(now, story, 0, 0, views, k, r) for story, k, r in rows], now)


@pytest.mark.parametrize("published", [LAST_YEAR, None])
def test_it_remembers_thousands_of_stories_and_a_restart_keeps_them(published):
    policy, stories = Auto(Goal()), old_stories(4000, published)
    rates = np.tile([0.02, 0.2], 2000)
    for hour in range(2):
        show(policy, stories, rates, 30.5, START + hour * 3600)
    before = means(policy, stories, now=START + 7200)
    assert before[1::2].min() > 1.5 * before[::2].max()
    copy = Auto(Goal())
    copy.restore(orjson.loads(orjson.dumps(policy.state(), option=orjson.OPT_SERIALIZE_NUMPY)))
    after = means(copy, stories, now=START + 7200)
    assert after == pytest.approx(before, rel=0.02)


def test_an_old_story_neither_fades_nor_lowers_the_prior_of_new_ones():
    policy, stories, new = Auto(Goal()), old_stories(40), [Story("new", "", START + DAY)]
    for hour in range(6):
        show(policy, stories, 0.004, 2000, START + hour * 3600)
    soon, later = (means(policy, stories, now=START + h * 3600) for h in (6, 24))
    assert soon == pytest.approx(0.004, rel=0.05)
    assert later == pytest.approx(soon, rel=0.02)
    unseen = [Story("unseen", "", LAST_YEAR)]
    assert means(policy, unseen, now=START + DAY) == pytest.approx(0.004, rel=0.1)
    untaught = means(Auto(Goal()), new, now=START + DAY)
    assert means(policy, new, now=START + DAY) == pytest.approx(untaught, rel=0.05)


def test_a_story_takes_its_counts_from_the_tail_to_a_row_and_back():
    policy, stories = Auto(Goal()), old_stories(2000)
    show(policy, stories, np.tile([0.02, 0.3], 1000), 19, START)
    star = stories[-1:]
    in_tail = means(policy, star, now=START + 1900)
    assert star[0].id not in policy.table.index
    policy.beliefs(START + 1901, star, 1)
    assert star[0].id in policy.table.index
    assert means(policy, star, now=START + 1902) > 0.7 * in_tail > 0.15
    assert means(policy, star, now=START + 2 * DAY) == pytest.approx(in_tail, rel=0.3)
    assert star[0].id not in policy.table.index


def test_a_story_of_the_tail_gets_a_row_when_it_is_shown_often_or_has_a_new_article():
    policy, stories = Auto(Goal()), old_stories(2000)
    show(policy, stories, 0.02, 5, START)
    show(policy, stories[-1:], 0.1, 500, START + 1)
    show(policy, [stories[-2]._replace(published=START)], 0.1, 1, START + 2)
    assert [story.id in policy.table.index for story in stories[-3:]] == [False, True, True]


def test_reading_counts_in_the_tail():
    policy, stories = Auto(Goal("engaged")), old_stories(1000)
    show(policy, stories, 0.4, 15, START, reading=np.tile([0.1, 0.9], 500))
    bait, honest = means(policy, stories[-2:], now=START + 60)
    assert honest > 2 * bait


def test_the_tail_keeps_the_stories_shown_most(monkeypatch):
    monkeypatch.setattr(long_tail, "MAX_KEPT", 2000)
    monkeypatch.setattr(long_tail, "MAX_PUBLISHED", 500)
    policy, stories = Auto(Goal()), old_stories(8000)
    show(policy, stories[:400], 0.3, 15, START)
    show(policy, stories[400:], 0.02, 1, START + 4000)
    assert len(policy.archive.tail) < 2500
    beliefs = policy.beliefs(START + 4100, [], 1)
    assert len(pickle.dumps(beliefs.tail)) < 5000
    found = means(policy, stories, now=START + 4100)
    assert found[:400].min() > found[400:].max()


@pytest.mark.slow
def test_it_finds_the_good_stories_of_a_simulated_archive():
    found = ArchiveWorld(articles=6000, days=2, step=3600, views=200).run(Auto(Goal()))
    assert found.clicks > 0.85 * found.oracle
