"""What every policy takes and gives. Times are Unix seconds; positions count from 0."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


class Story(NamedTuple):
    """One arm: a topic, or an article without one."""

    id: str
    section: str = ""
    published: float | None = None  # None where only a caller knows the id


class Observation(NamedTuple):
    """An addition to the counts of picks made at `time`.

    Clicks and rewards come later than their views, under the same `time`, so `views` may be 0.
    `reward` may be negative: a click is a bounce until its reading time arrives.
    """

    time: float
    story: Story
    segment: int
    position: int
    views: float
    clicks: float
    reward: float


@dataclass(frozen=True, slots=True)
class Plan:
    """A mixture of rankings of some stories.

    Each position draws one ranking by `shares` and shows its best story that is still free, or,
    with chance `explore`, any free story. Rankings stay meaningful when a pin, a rule or another
    slot takes the favourite away, which rescaled weights do not.
    """

    scores: Floats  # [row, ranking, story], positive; row p is position p, the last row the rest
    shares: Floats  # [ranking], summing to 1
    means: Floats  # [story], the plain estimates: they tell "best" from "exploring"
    explore: float = 0.0


class Beliefs(Protocol):
    """What a policy knows at one moment: small, picklable, never changed, shared by threads."""

    def plan(
        self, stories: Sequence[Story], segment: int, size: int, rng: np.random.Generator
    ) -> Plan:
        """Rank one or more `stories`, which come in the editors' order and may be unheard of."""


class Policy(Protocol):
    """A learner for one bucket of one slot."""

    def observe(self, observations: Sequence[Observation], now: float) -> None: ...

    def beliefs(self, now: float, pool: Sequence[Story], lasts: float) -> Beliefs:
        """Beliefs to serve for about `lasts` seconds. `pool` is empty where callers name it."""

    def state(self) -> dict[str, Any]:
        """What was learned, as JSON types and NumPy arrays."""

    def restore(self, state: Mapping[str, Any]) -> None:
        """Take back `state()` after a trip through JSON, so with lists for arrays."""


def single_ranking(scores: Floats, explore: float = 0.0) -> Plan:
    return Plan(scores.reshape(1, 1, -1), np.ones(1), scores, explore)
