"""What experiments and headline tests hold about one reader."""

from typing import Any

import orjson
from django.db.models import QuerySet

from experiments.models import FirstSight, ReaderTotals
from newsroom.models import Site, Slot

_CELL = ("phase", "bucket", "segment", "device", "page_views", "reward", "page_clicks")


def _rows(site: Site, reader: int) -> tuple[QuerySet[ReaderTotals], QuerySet[FirstSight]]:
    own = {"reader": reader, "slot_id__in": Slot.objects.filter(site=site).values("pk")}
    return ReaderTotals.objects.filter(**own), FirstSight.objects.filter(**own)


def export_reader(site: Site, reader: int) -> dict[str, Any]:
    totals, sights = _rows(site, reader)
    slots = dict(Slot.objects.filter(site=site).values_list("pk", "name"))
    return {
        "experiment_totals": [
            {"slot": slots[row.slot_id], **dict(zip(_CELL, cell, strict=True))}
            for row in totals
            for cell in orjson.loads(row.cells)
        ],
        "headline_tests": list(sights.values_list("test__article__cms_id", flat=True)),
    }


def erase_reader(site: Site, reader: int) -> None:
    """Results stay as they are: their sums name no reader. Call it under `bulk.exclusive`."""
    for rows in _rows(site, reader):
        rows.delete()
