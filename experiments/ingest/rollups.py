"""Adding a batch to the tables that pages read."""

from experiments.core.bulk import Sums, upsert
from experiments.core.pick_state import MEASURES, PickDelta
from experiments.core.served import Reason
from experiments.ingest import summary_rollups
from experiments.models import AudienceHour, StoryHour, StoryMinute, StorySegmentDay


def write(changes: list[PickDelta]) -> None:
    # Summed at the finest grain first: a busy batch has far fewer such keys than events.
    finest, pages = Sums(), Sums()
    for change in changes:
        served = change.served
        who = (
            change.slot,
            change.hour,
            served.phase,
            served.bucket,
            served.audience,
            served.device,
        )
        more_clicks = change.page_clicks_after - change.page_clicks_before
        if change.new_page or more_clicks:
            pages.add(who, (int(change.new_page), more_clicks))
        minute = change.time - change.time % 60
        for position, shown, article, muted, counts in change.gains:
            finest.add((who, minute, position, article, shown.reason, muted), counts)

    minutes, hours, audiences, days = Sums(), Sums(), Sums(), Sums()
    for (who, minute, position, article, reason, muted), total in finest.items():
        slot, hour, _, bucket, segment, _ = who
        pinned = reason == Reason.PINNED
        minutes.add((slot, minute, bucket, position, article, reason, muted), total)
        hours.add((slot, hour, bucket, position, article, pinned), total)
        audiences.add((*who, pinned), (*total, 0, 0))
        days.add((slot, minute - minute % 86400, article, segment), total)
    for who, total in pages.items():
        audiences.add((*who, False), (*[0] * len(MEASURES), *total))

    story = ("slot_id", "time", "bucket_id", "position", "article")
    audience = ("slot_id", "time", "phase_id", "bucket_id", "segment", "device", "pinned")
    upsert(StoryMinute, (*story, "reason", "muted"), minutes.rows(), add=MEASURES)
    upsert(StoryHour, (*story, "pinned"), hours.rows(), add=MEASURES)
    upsert(AudienceHour, audience, audiences.rows(), add=(*MEASURES, "pages", "page_clicks"))
    upsert(StorySegmentDay, ("slot_id", "time", "article", "segment"), days.rows(), add=MEASURES)
    summary_rollups.write(minutes, hours, audiences)
