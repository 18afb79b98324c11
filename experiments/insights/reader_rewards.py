"""Each consenting reader's reward over a time, summed by segment, from the raw record."""

from itertools import groupby
from operator import itemgetter

from experiments.core.pick_state import ALL_MUTED, PickState
from experiments.core.served import Served
from experiments.engine.goals import Goal
from experiments.engine.insights.underserved import RewardSums
from experiments.models import Pick
from newsroom.models import Site, Slot


def segment_totals(site: Site, start: int, end: int) -> dict[int, RewardSums]:
    """Readers who saw a slot count, whether they clicked or not. Pinned stories count too."""
    goals = {
        slot.pk: Goal(slot.goal, **slot.goal_settings) for slot in Slot.objects.filter(site=site)
    }
    picks = (
        Pick.objects.filter(time__gte=start, time__lt=end, slot_id__in=goals)
        .exclude(reader=0)
        .exclude(served="")
        .exclude(muted=ALL_MUTED)
        .order_by("reader", "time")
        .values_list("reader", "slot_id", "clicked", "muted", "extra", "served")
    )
    sums: dict[int, RewardSums] = {}
    for _, rows in groupby(picks.iterator(chunk_size=10_000), itemgetter(0)):
        reward = 0.0
        for _, slot, clicked, muted, extra, served in rows:  # noqa: B007
            if clicked := clicked & ~muted:
                reward += PickState.of(clicked, clicked, extra).reward(goals[slot])
        segment = Served.parse(served).general_segment  # where the reader ended the day
        readers, total, squares = sums.get(segment, (0, 0.0, 0.0))
        sums[segment] = RewardSums(readers + 1, total + reward, squares + reward**2)
    return sums
