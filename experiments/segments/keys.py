"""The keys by which slots and buckets name a segmentation, and the names of its segments."""

from django.core.exceptions import ValidationError

from experiments.models import Bucket, Segment, Segmentation
from experiments.serving.pages import GENERAL
from newsroom import limits
from newsroom.models import Article, Site, Slot
from newsroom.validators import validate_id

NO_HISTORY = "New and anonymous readers"
MAX_SEGMENTATIONS = 50


def check_key(key: str, field: str = "segmentation") -> None:
    kind, _, name = key.partition(":")
    named = kind in ("section", "rules") and name and name == name.strip()
    if not (named or key in (GENERAL, "hot")) or len(key) > limits.LABEL_LENGTH:
        raise ValidationError({field: "Choose general, hot, section:NAME or rules:NAME."})
    try:
        validate_id(key)
    except ValidationError as error:
        raise ValidationError({field: error.messages}) from None


def check_choice(site: Site, key: str) -> None:
    """For a slot or bucket. Empty means no segments; interest variants train by themselves."""
    if key:
        check_key(key)
    if key.startswith("rules:") and not Segmentation.objects.filter(site=site, key=key).exists():
        raise ValidationError({"segmentation": f"Define the rules of {key!r} first."})


def choices(site: Site) -> list[tuple[str, str]]:
    """Keys and labels for a form: what exists, and what would train by itself."""
    recent = Article.objects.filter(site=site).order_by("-pk").values_list("section", flat=True)
    sections = sorted(set(recent[:2_000]) - {""})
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
