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
        settled = np.maximum(table.reading_clicks - table.pending_clicks, 0.0)
        usual = (table.reading_reward.sum() + 1.4 * self._good_read) / (settled.sum() + 2)
        count = np.append(settled[rows], 0.0) + PRIOR_CLICKS
        reading = (np.append(table.reading_reward[rows], 0.0) + PRIOR_CLICKS * usual) / count
        scale = abs(self._good_read)
        # The small bonus makes clicks decide where no reading times come at all.
        reward = self.unread + reading + 0.02 * scale
        reward = (reward + np.hypot(reward, 0.02 * scale)) / 2
        variance = (scale / 2) ** 2 / (np.append(table.reading_clicks[rows], 0.0) + PRIOR_CLICKS)
        return reward, variance / (reward**2 + 2 * variance)
