"""The keys by which slots and buckets name a segmentation, and the names of its segments."""

from experiments.core.segmentation_keys import GENERAL
from experiments.models import Bucket, Segment, Segmentation
from newsroom.models import Site, Slot
from newsroom.search import recent_labels

NO_HISTORY = "New and anonymous readers"
MAX_SEGMENTATIONS = 50


def choices(site: Site) -> list[tuple[str, str]]:
    """Keys and labels for a form: what exists, and what would train by itself."""
    sections = sorted(recent_labels(site, "sections", 2000))
    existing = Segmentation.objects.filter(site=site).values_list("key", flat=True)
    keys = dict.fromkeys([GENERAL, "hot", *existing, *(f"section:{name}" for name in sections)])
    return [("", "No segments"), *((key, str(Segmentation(key=key))) for key in keys)]


def keys_in_use(site: Site) -> set[str]:
    slots = Slot.objects.filter(site=site)
    buckets = Bucket.objects.filter(experiment__slot__site=site, experiment__status="running")
    named = {
        *slots.values_list("segmentation", flat=True),
        *buckets.values_list("segmentation", flat=True),
    }
    return {GENERAL} | named - {""}


def segment_names(site: Site, key: str = GENERAL, *, retired: bool = False) -> dict[int, str]:
    """Labels by number, from 0. Reports on the past also want the `retired` segments."""
    segments = Segment.objects.filter(segmentation__site=site, segmentation__key=key)
    segments = segments if retired else segments.filter(retired_at=None)
    return {0: NO_HISTORY} | {s.number: str(s) for s in segments.defer("signature", "favourites")}
