"""Everything that is kept about one reader, for a request under data protection law."""

from datetime import UTC, datetime
from typing import Any

from django.db.models import QuerySet

from experiments.events.state import State
from experiments.models import Bucket, Pick
from experiments.reports import trial_readers
from experiments.segments import readers as segments
from experiments.serving.served import Device, Served
from newsroom.models import Site


def picks_of(site: Site, reader: int) -> QuerySet[Pick]:
    # The exclusion lets the database use the index, which leaves anonymous picks out.
    return Pick.objects.filter(reader=reader, slot_id__in=site.slots.values("pk")).exclude(reader=0)


def _describe(pick: Pick, slots: dict[int, str], buckets: dict[int, str]) -> dict[str, Any]:
    served = Served.parse(pick.served)
    state = State.of(pick.seen, pick.clicked, pick.extra)
    return {
        "time": datetime.fromtimestamp(pick.time, UTC).isoformat(),
        "slot": slots.get(pick.slot_id, ""),
        "bucket": buckets.get(served.bucket, "editors"),
        "segment": served.audience,
        "device": Device(served.device).name.lower(),
        "outside_clicks": len(state.outside),
        "articles": [
            {
                "id": shown.article,
                "variant": shown.variant or None,
                "viewed": bool(state.seen >> position & 1),
                "clicked": bool(state.clicked >> position & 1),
                "seconds": state.seconds.get(str(position)),
            }
            for position, shown in enumerate(served.shown, 1)
        ],
    }


def export_reader(site: Site, reader_id: str) -> dict[str, Any]:
    reader = site.reader_hash(reader_id)
    slots = dict(site.slots.values_list("pk", "name"))
    buckets = dict(Bucket.objects.filter(experiment__slot__site=site).values_list("pk", "name"))
    picks = sorted(picks_of(site, reader), key=lambda pick: pick.time)
    return {
        "picks": [_describe(pick, slots, buckets) for pick in picks],
        **segments.export_reader(site, reader),
        **trial_readers.export_reader(site, reader),
    }
