"""A few rows of a story that was never on offer do not spoil a random log."""

from dataclasses import replace

import numpy as np
import pytest

from experiments.engine.policies.base import Story
from experiments.engine.replay.evaluate import evaluate
from experiments.engine.replay.log import without_strays
from tests.harness.simulated_logs import steady_log

RATES = [0.1, 0.4, 0.2, 0.1]


@pytest.mark.parametrize(
    ("rows", "propensities"), [([9], True), ([9, 390], True), ([5, 99, 300], False)]
)
def test_the_estimate_is_as_without_them(rows, propensities):
    log = replace(steady_log(RATES, [0.25] * 4, 400), pool=None)
    log = log if propensities else replace(log, propensity=None)
    columns = ("time", "story", "segment", "position", "click", "reward", "propensity")
    cells = {name: column for name in columns if (column := getattr(log, name)) is not None}
    cells = {name: np.insert(column, rows, column[rows]) for name, column in cells.items()}
    cells["story"][np.add(rows, range(len(rows)))] = 4
    spoilt = replace(log, **cells, stories=[*log.stories, Story("typo")])
    found, clean = (evaluate(one, "ucb", np.random.default_rng(0)) for one in (spoilt, log))
    assert found.ctr == clean.ctr
    assert any("typo" in note for note in found.notes)


def test_a_story_that_a_policy_seldom_chose_is_no_stray():
    log = replace(steady_log(RATES, [0.005, 0.8, 0.1, 0.095], 600), pool=None)
    assert without_strays(log) is log
