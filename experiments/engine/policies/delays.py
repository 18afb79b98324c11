"""How long clicks and reading times trail their views, learned from when they arrive."""

import math
from collections.abc import Sequence

HORIZON = 900.0  # anything older is history being loaded, not a slow reader
MEMORY = 3600.0


class Delays:
    """Mean arrival delays of three kinds of mass: views, clicks and the reward for reading."""

    def __init__(self) -> None:
        self.mass = [0.0, 0.0, 0.0]
        self.waited = [0.0, 0.0, 0.0]

    def add(self, elapsed: float, mass: Sequence[float], waited: Sequence[float]) -> None:
        keep = math.exp(-min(elapsed, HORIZON) / MEMORY)
        self.mass = [old * keep + new for old, new in zip(self.mass, mass, strict=True)]
        self.waited = [old * keep + new for old, new in zip(self.waited, waited, strict=True)]

    def still_open(self, elapsed: float) -> tuple[float, float]:
        """The shares of waiting views whose click, and whose reading, is due after `elapsed`.

        Geometric decay at this rate keeps rate x mean lag views waiting, as Little's law asks,
        however often it is applied.
        """
        view, click, reading = (
            waited / mass if mass > 1e-9 else 0.0
            for waited, mass in zip(self.waited, self.mass, strict=True)
        )
        return _open(click - view, elapsed), _open(reading - view, elapsed)


def _open(lag: float, elapsed: float) -> float:
    return lag / (lag + elapsed) if lag > 1e-3 else 0.0
