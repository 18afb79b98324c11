"""What `auto` learns from simulated traffic."""

import pickle
from dataclasses import replace
from functools import cache
from unittest.mock import patch

import numpy as np
import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from experiments.engine.goals import GOALS, Goal
from experiments.engine.policies import make_policy
from experiments.engine.policies.auto import Auto, archive, decay_curves
from experiments.engine.policies.base import Observation, Story
from experiments.engine.simulation import World, run
from experiments.engine.simulation.runner import START
from experiments.engine.simulation.scenario import parse_scenario

pytestmark = pytest.mark.once
PORTAL = World(views_per_day=100_000, days=2, pool=12, lifetime_hours=5, positions=3, segments=3)
PORTAL = replace(PORTAL, position_decay=1.2, taste=0.6, section_spread=0.5, half_life_hours=3)
END = START + 2 * 86_400


@cache
def trained(world=PORTAL):
    scenario, policy = world.scenario(1), Auto(Goal())
    return scenario, policy, run(scenario, policy)


def means(policy, stories, segment=0, now=END):
    return policy.beliefs(now, [], 1).plan(stories, segment, 1, np.random.default_rng(0)).means


def through_json(policy, goal):
    copy = Auto(goal)
    copy.restore(orjson.loads(orjson.dumps(policy.state(), option=orjson.OPT_SERIALIZE_NUMPY)))
    return copy


@pytest.mark.parametrize(("clicks", "expected"), [(0, 0), (0, 4), (3, 1), (40, 90), (9000, 800)])
def test_the_approximate_posterior_is_close_to_the_exact_one(clicks, expected):
    logs = np.linspace(-5, 5, 20_001)
    density = clicks * logs - expected * np.exp(logs) - logs**2 / 0.8
    weights = decay_curves.normalised(density)
    evidence = density.max() + np.log(np.exp(density - density.max()).sum() * 5e-4)
    fit = decay_curves.fit(*np.array([clicks, expected, 0, 0.4]))
    assert fit.offset == pytest.approx(weights @ logs, abs=0.02)
    assert fit.variance == pytest.approx(weights @ logs**2 - (weights @ logs) ** 2, rel=0.05)
    assert fit.log_likelihood == pytest.approx(evidence - np.log(0.8 * np.pi) / 2, abs=0.03)


@pytest.mark.slow
def test_it_has_far_less_regret_than_classic_policies():
    scenario, _, result = trained()
    for settings_ in ({}, {"segmented": True}):
        peer = make_policy("ucb", {"alpha": 0.2, "window_hours": 3, **settings_})
        assert result.regret < 0.7 * run(scenario, peer).regret


@pytest.mark.slow
def test_it_learns_the_position_weights():
    scenario, policy, _ = trained()
    assert policy.positions.weights[:3] == pytest.approx(scenario.positions, rel=0.1)


@pytest.mark.slow
def test_a_new_story_starts_from_its_sections_past_in_each_segment():
    scenario, policy, _ = trained()
    names = sorted(set(scenario.sections))
    members = np.array(scenario.sections) == np.array(names)[:, None]
    truth = members @ scenario.ctr[:, :, 0] / members.sum(axis=1, keepdims=True)
    fresh = [Story(f"new-{name}", name, END) for name in names]
    guess = np.array([means(policy, fresh, segment) for segment in range(3)]).T
    assert np.corrcoef(np.log(guess).ravel(), np.log(truth).ravel())[0, 1] > 0.85
    assert np.median(guess / truth) == pytest.approx(1, abs=0.3)


@pytest.mark.slow
def test_it_learns_how_fast_stories_age_and_that_tastes_do_not_differ():
    quick, slow = (
        trained()[1],
        trained(replace(PORTAL, half_life_hours=50, taste=0, story_taste=0))[1],
    )
    pair = [Story("new", "", END), Story("older", "", END - 6 * 3600)]
    (new, older), (slow_new, slow_older) = means(quick, pair), means(slow, pair)
    assert older / new < 0.5 < 0.75 < slow_older / slow_new
    assert slow.priors.story_taste_variance < 0.01 < quick.priors.story_taste_variance
    assert slow.priors.taste_variance < 0.01 < 0.15 < quick.priors.taste_variance


@pytest.mark.parametrize("swing", [0, 0.4])
def test_it_tells_the_days_common_rise_and_fall_from_the_stories_own(swing):
    policy, stories = Auto(Goal()), [Story(name, "", START - 1e7) for name in "abc"]
    for now in START + 1800 * np.arange(110):
        clicks = 100 * np.exp(swing * np.sin((now - START) / 3600 * np.pi / 12))
        shown = stories if now < START + 2 * 86_400 else stories[:2]
        policy.observe([Observation(now, s, 0, 0, 2000, clicks, clicks) for s in shown], now)
    assert policy.cycle.amplitudes == pytest.approx([0, swing, 0, 0], abs=0.03)
    assert through_json(policy, Goal()).cycle.amplitudes == pytest.approx(policy.cycle.amplitudes)
    # At the day's peak, a story that was last shown at night is as good as those on show.
    assert means(policy, stories, now=now) == pytest.approx(0.05, rel=0.04)


def test_it_explores_at_the_bottom_of_a_list():
    exploring = np.zeros(3)

    def watch(minute):
        for segment, plan in minute.plans.items():
            outsiders = plan.means < np.sort(plan.means)[-3]
            exploring[:] += outsiders[minute.shown[minute.segments == segment]].sum(axis=0)

    run(replace(PORTAL, days=0.5, warmup_hours=0).scenario(), Auto(Goal()), watch=watch)
    assert exploring[2] > 2 * exploring[1] > 4 * exploring[0]


@pytest.mark.slow
def test_what_it_learned_survives_a_restart():
    scenario, policy, _ = trained()
    copy = through_json(policy, Goal())
    pool = [Story(*pair) for pair in zip(scenario.ids[-15:], scenario.sections[-15:], strict=True)]
    pool.append(Story("new", "sport", END))
    twins = pickle.loads(pickle.dumps(policy)), copy
    for twin in twins:
        twin.observe([Observation(END + 600, pool[0], 1, 2, 500, 9, 9)], END + 601)
    for segment in range(4):
        first, second = (means(twin, pool, segment, END + 602) for twin in twins)
        assert first == pytest.approx(second, rel=0.02)


def test_a_state_of_another_version_is_dropped():
    policy = Auto(Goal())
    policy.restore({"counts": {}})
    assert means(policy, [Story("a"), Story("b")]).min() > 0


@pytest.mark.slow
def test_memory_stays_bounded_under_endless_stories_and_sections():
    policy, sizes = Auto(Goal()), []
    for day in range(6):
        now = START + day * 3600
        seen = [
            Observation(now, Story(f"{day}-{n}", f"{day}-{n}"), n % 3, 0, 10, n % 2, n % 2)
            for n in range(1000)
        ]
        policy.observe(seen, now)
        sizes.append(len(pickle.dumps(policy)))
    assert max(sizes) < 4_000_000
    policy.beliefs(now + 2 * 86_400, [], 1)
    assert len(policy.table) == 0


STORIES = st.builds(
    Story,
    st.sampled_from("abcd"),
    st.sampled_from(["", "x", "y"]),
    st.sampled_from([None, 0.0, START - 9e4, START, START + 1e4, START + 1e9]),
)
COUNTS = st.sampled_from([0, 0, 0.01, 1, 3, 1000, 10**7])
BATCHES = st.tuples(
    st.sampled_from([-5, 0, 1, 60, 4000, 10**5, 10**8]),
    st.lists(
        st.tuples(
            st.sampled_from([-9, 0, 30, 5000, 10**6]),
            STORIES,
            st.sampled_from([0, 1, 255]),
            st.sampled_from([0, 1, 29, 99]),
            COUNTS,
            COUNTS,
            st.sampled_from([-3, 0, 1, 5]),
        ),
        max_size=5,
    ),
    st.lists(STORIES, min_size=1, max_size=4, unique_by=lambda story: story.id),
)


@settings(max_examples=120)
@given(st.sampled_from(list(GOALS)), st.lists(BATCHES, max_size=8), st.sampled_from([0, 300]))
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.slow
def test_any_counts_in_any_order_give_a_sound_plan(kind, batches, rows):
    with patch.object(archive, "FREE_ROWS", rows):
        check_plans(Goal(kind, bounce_penalty=4), batches)


def check_plans(goal, batches):
    now = START
    policy = Auto(goal)
    for number, (step, counts, pool) in enumerate(batches):
        now += step
        policy.observe([Observation(now - c[0], *c[1:6], c[5] * c[6]) for c in counts], now)
        beliefs = policy.beliefs(now, pool[: number % 3], number % 2)
        plan = beliefs.plan(pool, number, 1 + number * 4, np.random.default_rng(0))
        for values in (plan.scores, plan.means):
            assert np.isfinite(values).all()
            assert (values > 0).all()
        if number == 4:
            policy = through_json(policy, goal)


def newsroom(stories, hours, pool):
    return parse_scenario(
        {
            "warmup_hours": 1,
            "pool": pool,
            "positions": [1],
            "traffic": [[3000] * hours],
            "stories": stories,
        }
    )


@pytest.mark.parametrize(("kind", "winner"), [("clicks", 0), ("engaged", 1), ("weighted", 1)])
def test_clickbait_wins_on_clicks_alone(kind, winner):
    stories = [
        {"id": "bait", "published": 0, "ctr": [[0.2]], "bounce": 0.9},
        {"id": "honest", "published": 0, "ctr": [[0.1]], "bounce": 0.2},
        {"id": "dull", "published": 0, "ctr": [[0.04]]},
    ]
    result = run(newsroom(stories, 3, 3), Auto(Goal(kind)), goal=Goal(kind))
    assert result.story_views[winner] > 0.9 * result.views


def test_late_reading_times_do_not_count_against_new_stories():
    """All stories are equal, so the newest should be thought as good as the rest."""
    stories = [{"id": n, "published": 20 * n, "ctr": [[0.1]]} for n in range(24)]
    goal, ratios = Goal("engaged"), []

    def watch(minute):
        if minute.time > START + 7200 and 240 <= minute.time - minute.pool[0].published <= 480:
            estimates = minute.plans[0].means
            ratios.append(estimates[0] / estimates[1:].mean())

    run(newsroom(stories, 8, 3), Auto(goal), goal=goal, read_delay=300, watch=watch)
    assert np.mean(ratios) == pytest.approx(1, abs=0.15)
