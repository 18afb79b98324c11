"""What earlier tests say of a new one, and what that may change."""

import numpy as np
import pytest

from experiments.engine.headlines.bandit import WINNER, HeadlineBandit
from experiments.engine.headlines.text_prior import FinishedTest, TextPrior
from tests.harness.simulated_headlines import simulate

pytestmark = pytest.mark.once
LETTERS = list("市長が橋を閉鎖する予算案に反対港町の学校で火災")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def history(rng, effect, count=60):
    """Headlines without spaces. `effect` gives a log rate from a variant's number and title."""
    tests = []
    for _ in range(count):
        titles = ["".join(rng.choice(LETTERS, 12)) + rng.choice(["", "なぜか"]) for _ in range(3)]
        logs = np.array([effect(*pair) for pair in enumerate(titles)]) + rng.normal(0, 0.1, 3)
        tests.append(FinishedTest(range(3), titles, np.expm1(logs - logs[0]), np.full(3, 300.0)))
    return tests


def gap(prior, *titles):
    return np.diff(sum(prior.gaps(range(2), titles).values(), np.zeros(2)))[0]


def test_it_learns_a_wording_in_a_script_without_spaces(rng):
    prior = TextPrior(history(rng, lambda _, title: 0.3 * ("なぜ" in title)))
    assert 0.15 < gap(prior, "港町の学校", "港町の学校なぜか") < 0.35


def test_it_learns_that_originals_do_better(rng):
    prior = TextPrior(history(rng, lambda number, _: 0.2 * (number == 0)))
    assert gap(prior, "港町", "港町") == pytest.approx(-0.2, abs=0.08)


def test_a_sentence_model_carries_over_to_other_words(rng):
    def encode(titles):
        return np.array([[float("なぜ" in title or "Why" in title), 1.0] for title in titles])

    tests = history(rng, lambda _, title: 0.3 * ("なぜ" in title))
    assert gap(TextPrior(tests, encode), "Shut", "Why") > 0.1
    assert abs(gap(TextPrior(tests), "Shut", "Why")) < 0.02


@pytest.mark.slow
def test_noise_seldom_gives_a_head_start(rng):
    priors = [TextPrior(history(rng, lambda *_: rng.normal(0, 0.3), 30)) for _ in range(30)]
    assert sum(gap(prior, "港町の学校", "予算案なぜか") != 0 for prior in priors) <= 3


def test_tests_of_images_alone_or_none_at_all_say_nothing_of_words():
    same = FinishedTest([0, 1], ["A", "A"], np.zeros(2), np.zeros(2))
    assert gap(TextPrior([same] * 20), "A", "B") == gap(TextPrior([]), "A", "B") == 0


def test_a_head_start_moves_the_shares_and_no_result():
    level, guided = HeadlineBandit(3), HeadlineBandit(3, head_start=np.array([[0, 0, 0.6]]))
    for bandit in (level, guided):
        bandit.observe(np.full((1, 3), 1000.0), np.array([[30.0, 40.0, 30.0]]))
    assert (level.lifts() == guided.lifts()).all()
    for to_come in (5000, 0):
        one, other = (b.evaluate(to_come, np.random.default_rng(0)) for b in (level, guided))
        assert all((a == b).all() for a, b in zip(one[1:], other[1:], strict=True))
        assert (one.shares.argmax(), other.shares.argmax()) == ((1, 2) if to_come else (1, 1))


@pytest.mark.slow
def test_a_wrong_head_start_makes_no_false_winners_and_is_overcome(rng):
    start = np.tile([0, 0.3], (100, 1))
    same = simulate(np.full((100, 2), 0.04), 50_000, rng, head_start=start)
    assert (same.outcome == WINNER).mean() <= 0.05
    assert abs(np.log1p(same.lifts[:, 1]).mean()) < 0.05
    worse = simulate(np.tile([0.05, 0.035], (100, 1)), 50_000, rng, head_start=start)
    assert (worse.kept == 0).mean() > 0.95
