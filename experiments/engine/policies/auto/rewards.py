"""The expected reward of a click on each story."""

import numpy as np

from experiments.engine.goals import Goal
from experiments.engine.policies.auto.story_counts import StoryCounts
from experiments.engine.policies.base import Floats, Indices

PRIOR_CLICKS = 4.0  # the weight of the slot's usual reading in a story's estimate


class ClickReward:
    """Only clicks that have had time to be read count, so a young story is not taken for bait."""

    def __init__(self, goal: Goal) -> None:
        self.unread = goal.reward(0.0)
        gain = goal.reward(max(60.0, goal.engaged_seconds)) - self.unread
        # A goal may pay for nothing but a longer read.
        self._good_read = gain or goal.reward(goal.max_seconds) - self.unread
        self.varies = self._good_read != 0

    def of(self, table: StoryCounts, rows: Indices) -> tuple[Floats, Floats]:
        """A positive reward and the variance of its log; the last entry is an unseen story's."""
        settled, scale = _settled(table)[rows], abs(self._good_read)
        reward = self.shrunk(table, np.append(settled, 0), np.append(table.reading_reward[rows], 0))
        variance = (scale / 2) ** 2 / (np.append(table.reading_clicks[rows], 0.0) + PRIOR_CLICKS)
        return reward, variance / (reward**2 + 2 * variance)

    def shrunk(self, table: StoryCounts, clicks: Floats, reading: Floats) -> Floats:
        """A positive reward for each click, from the reward that reading added to so many."""
        usual = (table.reading_reward.sum() + 1.4 * self._good_read) / (_settled(table).sum() + 2)
        # The small bonus makes clicks decide where no reading times come at all.
        bonus = 0.02 * abs(self._good_read)
        reward = self.unread + (reading + PRIOR_CLICKS * usual) / (clicks + PRIOR_CLICKS) + bonus
        return np.asarray((reward + np.hypot(reward, bonus)) / 2)


def _settled(table: StoryCounts) -> Floats:
    return np.maximum(table.reading_clicks - table.pending_clicks, 0.0)
