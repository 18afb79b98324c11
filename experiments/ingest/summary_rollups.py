"""Adding a batch to the coarser rollups. It costs by the batch's rollup rows, not its events."""

from experiments.core.bulk import Sums, upsert
from experiments.core.pick_state import MEASURES
from experiments.core.served import Reason
from experiments.models.summaries import BucketHour, CutDay, SlotMinute, StoryDay

DAY = 86400
_POSITION, _DEVICE, _SEGMENT = CutDay.Cut.values


def write(minutes: Sums, hours: Sums, audiences: Sums) -> None:
    """From a batch's additions to StoryMinute, StoryHour and AudienceHour."""
    slots, buckets, stories, cuts = Sums(), Sums(), Sums(), Sums()
    for (slot, minute, _, _, _, reason, _), counts in minutes.items():
        slots.add((slot, minute), (*counts, counts[0] if reason == Reason.PINNED else 0))
    for (slot, hour, _, position, article, _), counts in hours.items():
        day = hour - hour % DAY
        stories.add((slot, day, article), counts)
        cuts.add((slot, _POSITION, day, position), counts)
    for (slot, hour, phase, bucket, segment, device, pinned), totals in audiences.items():
        day, counts = hour - hour % DAY, totals[: len(MEASURES)]
        buckets.add((slot, hour, phase, bucket, pinned), totals[: len(MEASURES) + 1])
        cuts.add((slot, _DEVICE, day, device), counts)
        cuts.add((slot, _SEGMENT, day, segment), counts)

    bucket_keys = ("slot_id", "time", "phase_id", "bucket_id", "pinned")
    upsert(SlotMinute, ("slot_id", "time"), slots.rows(), add=(*MEASURES, "pinned_views"))
    upsert(BucketHour, bucket_keys, buckets.rows(), add=(*MEASURES, "pages"))
    upsert(StoryDay, ("slot_id", "time", "article"), stories.rows(), add=MEASURES)
    upsert(CutDay, ("slot_id", "cut", "time", "value"), cuts.rows(), add=MEASURES)
