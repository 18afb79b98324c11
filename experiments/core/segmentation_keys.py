"""The keys by which slots and buckets name a segmentation."""

from django.core.exceptions import ValidationError

from experiments.models import Segmentation
from newsroom import limits
from newsroom.models import Site
from newsroom.validators import validate_id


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


GENERAL = "general"  # the segmentation that reports use
