"""Adding a batch to the running tests' counts.

A known reader counts once, at first sight. They keep their variant, so their later views would
pile up on the early favourites, and are worth less than a new reader's.
"""

from bisect import bisect

from experiments.core.bulk import Sums, upsert
from experiments.core.pick_state import PickDelta
from experiments.models import FirstExposure, HeadlineTest, Variant, VariantRound

_CHUNK = 5000


def _first_sights(readers: list[int], tests: list[int]) -> dict[tuple[int, int], tuple[int, int]]:
    found: dict[tuple[int, int], tuple[int, int]] = {}
    for start in range(0, len(readers), _CHUNK):
        rows = FirstExposure.objects.filter(
            reader__in=readers[start : start + _CHUNK], test__in=tests
        )
        found |= {row[:2]: row[2:] for row in rows.values_list("reader", "test", "page", "slot_id")}
    return found


def write(changes: list[PickDelta]) -> None:
    gains = [
        (c, gain) for c in changes for gain in c.gains if gain.shown.variant and not gain.muted
    ]
    if not gains:
        return
    running = HeadlineTest.objects.filter(status=HeadlineTest.Status.RUNNING, serving=True)
    rounds = dict(running.values_list("pk", "rounds"))
    test_of = dict(Variant.objects.filter(test__in=list(rounds)).values_list("pk", "test"))
    gains = [(change, gain) for change, gain in gains if gain.shown.variant in test_of]
    gains.sort(key=lambda pair: pair[0].time)
    first = _first_sights(list({change.reader for change, _ in gains} - {0}), list(rounds))
    sums, sights = Sums(), []
    for change, gain in gains:
        test = test_of[gain.shown.variant]
        views, clicks, _, _, _, reward = gain.counts
        if change.reader:
            who, pick = (change.reader, test), (change.page, change.slot)
            if views and who not in first:
                first[who] = pick
                sights.append((*who, *pick))
            if first.get(who) != pick:
                continue
        after = change.after.counts(gain.position, change.goal)[5]
        key = gain.shown.variant, max(bisect(rounds[test], change.time) - 1, 0)
        sums.add(key, (views, clicks, reward, after**2 - (after - reward) ** 2))
    upsert(FirstExposure, ("reader", "test_id"), sights, put=["page", "slot_id"])
    measures = ["views", "clicks", "reward", "squares"]
    upsert(VariantRound, ("variant_id", "round"), sums.rows(), add=measures)
