"""Each consenting reader's reward over a time, summed by segment, from the raw record."""

from collections import defaultdict
from itertools import groupby
from operator import itemgetter

from experiments.core.pick_state import PickState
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
        .order_by("reader", "time")
        .values_list("reader", "slot_id", "clicked", "muted", "extra", "served")
    )
    sums: dict[int, list[float]] = defaultdict(lambda: [0, 0.0, 0.0])
    for _, rows in groupby(picks.iterator(chunk_size=10_000), itemgetter(0)):
        reward = 0.0
        for _, slot, clicked, muted, extra, served in rows:  # noqa: B007
            if clicked := clicked & ~muted:
                state = PickState.of(clicked, clicked, extra)
                positions = range(1, clicked.bit_length())
                reward += sum(state.counts(position, goals[slot])[5] for position in positions)
        total = sums[Served.parse(served).audience]  # where the reader ended the day
        total[0] += 1
        total[1] += reward
        total[2] += reward**2
    return {
        segment: RewardSums(int(n), reward, squares)
        for segment, (n, reward, squares) in sums.items()
    }
