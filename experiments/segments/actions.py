"""What people change about segments."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction

from experiments.core.segmentation_keys import check_key
from experiments.engine.segmentation import attribute_rules
from experiments.engine.segmentation.training_config import MAX_SEGMENTS, MAX_THEMES
from experiments.models import ReaderAttributes, Segment, Segmentation
from experiments.segments import tasks
from experiments.segments.attributes import apply_rules, parse_rule
from experiments.segments.click_history import ClusterSettings
from experiments.segments.naming import MAX_SEGMENTATIONS, keys_in_use
from experiments.segments.reader_retention import HISTORY_DAYS
from newsroom import limits
from newsroom.actions.base import Actor, Conflict, changing, record
from newsroom.models import Site
from newsroom.validators import validate_id

RANGES = {"segments": (2, MAX_SEGMENTS), "themes": (2, MAX_THEMES), "days": (1, HISTORY_DAYS)}
INSTANT_READERS = 20_000  # rules over more readers are applied in the background


def check_settings(segmentation: Segmentation) -> None:
    check_key(segmentation.key, "key")
    for name, (low, high) in RANGES.items():
        value = getattr(segmentation, name)
        if value is not None and not low <= value <= high:
            raise ValidationError({name: f"Choose a number from {low} to {high}."})
    if segmentation.kind != "rules":
        if segmentation.rules:
            raise ValidationError({"rules": "Only a key of the form rules:NAME takes rules."})
        return
    if not 1 <= len(segmentation.rules) <= attribute_rules.MAX_RULES:
        raise ValidationError({"rules": f"Give from 1 to {attribute_rules.MAX_RULES} rules."})
    for rule in segmentation.rules:
        _check_name(rule["name"], "rules")
        try:
            parse_rule(rule["when"])
        except ValueError as error:
            raise ValidationError({"rules": str(error)}) from None


def _check_name(name: str, field: str) -> None:
    if len(name) > limits.LABEL_LENGTH:
        raise ValidationError({field: f"A name has at most {limits.LABEL_LENGTH} characters."})
    try:
        validate_id(name)
    except ValidationError as error:
        raise ValidationError({field: error.messages}) from None


def put_segmentation(
    actor: Actor, site: Site, key: str, **changes: Any
) -> tuple[Segmentation, bool]:
    """Create or change one; omitted settings keep their values. Also says if it is new."""
    with changing(actor, site):
        existing = Segmentation.objects.filter(site=site)
        segmentation = existing.filter(key=key).first() or Segmentation(key=key)
        segmentation.site, new = site, segmentation.pk is None
        if new and existing.count() >= MAX_SEGMENTATIONS:
            raise ValidationError({"key": f"A site has at most {MAX_SEGMENTATIONS} segmentations."})
        changed = {name: v for name, v in changes.items() if getattr(segmentation, name) != v}
        for name, value in changed.items():
            setattr(segmentation, name, value)
        check_settings(segmentation)
        if not (new or changed):
            return segmentation, new
        segmentation.tried_at = None  # makes it due
        segmentation.save()
        record(actor, site, "put_segmentation", f"Set up the segments “{segmentation}”")
    if segmentation.kind == "rules":
        readers = ReaderAttributes.objects.filter(site_id=site.pk)
        if readers[:INSTANT_READERS].count() < INSTANT_READERS:
            apply_rules(segmentation)
        segmentation.refresh_from_db()
    return segmentation, new


def delete_segmentation(actor: Actor, segmentation: Segmentation) -> None:
    site = segmentation.site
    with changing(actor, site):
        if segmentation.key in keys_in_use(site):
            raise Conflict("Reports, a slot or a running experiment use these segments.")
        record(actor, site, "delete_segmentation", f"Deleted the segments “{segmentation}”")
        segmentation.delete()


def retrain(actor: Actor, segmentation: Segmentation) -> None:
    with changing(actor, segmentation.site):
        Segmentation.objects.filter(pk=segmentation.pk).update(tried_at=None)
        record(actor, segmentation.site, "retrain", f"Asked to renew “{segmentation}”")
        # If the broker is down, the periodic task still finds it due.
        transaction.on_commit(tasks.train_due.delay, robust=True)


def measure_perplexity(actor: Actor, segmentation: Segmentation) -> None:
    if segmentation.kind == "rules":
        raise ValidationError("Segments made by rules have no themes.")
    with changing(actor, segmentation.site):
        record(
            actor, segmentation.site, "perplexity", f"Asked how many themes suit “{segmentation}”"
        )
    tasks.measure_perplexity.delay(segmentation.pk)


def recluster(actor: Actor, site: Site, **selection: Any) -> None:
    with changing(actor, site):
        ClusterSettings(**selection)  # refuses bad settings now, not in the task
        record(actor, site, "recluster", "Asked for new click clusters")
    tasks.cluster_clicks.delay(site.pk, selection)


def name_segment(actor: Actor, segment: Segment, name: str) -> None:
    """An empty name brings back the segment's own words."""
    site, name = segment.segmentation.site, name.strip()
    with changing(actor, site):
        _check_name(name, "name")
        if segment.segmentation.kind == "rules":
            raise ValidationError({"name": "This segment is named in its rule."})
        before, segment.name = str(segment), name
        segment.save(update_fields=["name"])
        record(actor, site, "name_segment", f"Renamed the segment “{before}” to “{segment}”")
