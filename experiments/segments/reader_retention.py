"""How long reading history and attributes are kept."""

import time
from collections.abc import Iterator

from experiments.core.count_batch import announce_history
from experiments.models import ReaderAttributes, Reading
from newsroom.models import Site

HISTORY_DAYS = 92  # the three months of the click-history clusters
ATTRIBUTE_DAYS = 400


def reader_ranges(parts: int = 256) -> Iterator[tuple[int, int]]:
    """Inclusive ranges of hashes: a way through a large table in short queries on its key."""
    width = 2**64 // parts
    return ((low, low + width - 1) for low in range(-(2**63), 2**63, width))


def expire_readers(site: Site) -> None:
    for model, days in ((Reading, HISTORY_DAYS), (ReaderAttributes, ATTRIBUTE_DAYS)):
        old = model.objects.filter(site_id=site.pk, time__lt=int(time.time()) - days * 86_400)
        for span in reader_ranges():
            old.filter(reader__range=span).delete()
    announce_history(site.pk)
