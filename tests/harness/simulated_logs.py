"""Logs with a known truth."""

import numpy as np

from experiments.engine.policies import make_policy
from experiments.engine.policies.base import Story
from experiments.engine.replay.log import Log
from experiments.engine.simulation.runner import START, run


def simulated_log(scenario, policy, seed=0, settings=None):
    """What serving would log. Below the top, only a random policy's propensities are marginal."""
    index = {name: number for number, name in enumerate(scenario.ids)}
    pools, parts = {}, []

    def watch(minute):
        pool = tuple(index[story.id] for story in minute.pool)
        pages, size = minute.shown.shape
        propensities = np.full((pages, size), 1 / len(pool))
        if policy != "random":
            propensities = np.where(np.arange(size) == 0, minute.probabilities(), np.nan)
        columns = (
            minute.time + np.arange(pages)[:, None] * 60 / pages,
            np.array(pool)[minute.shown],
            minute.segments[:, None],
            np.arange(size),
            minute.clicked.astype(float),
            propensities,
            pools.setdefault(pool, len(pools)),
        )
        parts.append([np.broadcast_to(column, (pages, size)).ravel() for column in columns])

    run(scenario, make_policy(policy, settings), seed, watch=watch)
    time, story, segment, position, click, propensity, pool = map(
        np.concatenate, zip(*parts, strict=True)
    )
    born = (START + scenario.published * 60).tolist()
    stories = list(map(Story, scenario.ids, scenario.sections, born))
    return Log(
        stories,
        time,
        story,
        segment,
        position,
        click,
        click,
        propensity,
        list(map(np.array, pools)),
        pool,
    )


def steady_log(rates, propensities, rows, seed=0):
    """One position, constant click rates, and a logging policy with constant propensities."""
    rng, propensities = np.random.default_rng(seed), np.array(propensities)
    story = rng.choice(len(rates), rows, p=propensities)
    click = (rng.random(rows) < np.array(rates)[story]).astype(float)
    zeros = np.zeros(rows, np.int64)
    stories = [Story(f"s{number}") for number in range(len(rates))]
    return Log(
        stories, START + np.arange(rows), story, zeros, zeros, click, click, propensities[story],
        [np.arange(len(rates))], zeros,
    )  # fmt: skip
