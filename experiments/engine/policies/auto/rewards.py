"""What a click on each story is worth, and the wait for clicks and reading times."""

import numpy as np

from experiments.engine.goals import Goal
from experiments.engine.policies.auto.table import STAGES, Rows, Table
from experiments.engine.policies.base import Floats

PRIOR_CLICKS = 4.0  # the weight of the slot's usual reading in a story's estimate


def ripen(stages: Floats, elapsed: float, lag: float) -> Floats:
    """Move waiting amounts on, so that they wait `lag` on average. Gives what has come due."""
    moving = elapsed / (elapsed + lag / STAGES)
    flow = np.zeros(len(stages))
    for stage in range(STAGES):
        held = stages[:, stage] + flow
        flow = held * moving
        stages[:, stage] = held - flow
    return flow


class Worth:
    """Only clicks that have had time to be read count, so a young story is not taken for bait."""

    def __init__(self, goal: Goal) -> None:
        self.unread = goal.reward(0.0)
        self._good_read = goal.reward(max(60.0, goal.engaged_seconds)) - self.unread
        self.varies = goal.kind != "clicks" and self._good_read != 0

    def of(self, table: Table, rows: Rows) -> tuple[Floats, Floats]:
        """A positive worth and the variance of its log; the last entry is an unseen story's."""
        usual = (table.reading.sum() + 1.4 * self._good_read) / (table.read_clicks.sum() + 2)
        count = np.append(table.read_clicks[rows], 0.0) + PRIOR_CLICKS
        reading = (np.append(table.reading[rows], 0.0) + PRIOR_CLICKS * usual) / count
        scale = abs(self._good_read)
        # The small bonus makes clicks decide where no reading times come at all.
        worth = self.unread + reading + 0.02 * scale
        worth = (worth + np.hypot(worth, 0.02 * scale)) / 2
        variance = (scale / 2) ** 2 / (count + np.append(table.open_clicks[rows].sum(axis=1), 0.0))
        return worth, variance / (worth**2 + 2 * variance)
