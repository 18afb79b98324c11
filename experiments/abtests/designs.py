"""Checking an experiment's design."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.core.exceptions import ValidationError

from experiments.core.segmentation_keys import check_choice
from experiments.engine.policies import policy_settings
from experiments.models import Bucket, Experiment
from newsroom.validators import validate_slot_name

MAX_BUCKETS = 10
MAX_WEIGHT = 1e6
MIN_SHARE = 0.001


def replace_buckets(experiment: Experiment, design: Sequence[Mapping[str, Any]]) -> None:
    """Each has `name` and `policy`, and may have `settings`, `segmentation`, `personal`, `weight`,
    `control` and `learns_from`. Unless one is marked, the control is the one so named, or else the
    first."""
    if not 2 <= len(design) <= MAX_BUCKETS:
        raise ValidationError({"buckets": f"An experiment has 2 to {MAX_BUCKETS} buckets."})
    experiment.buckets.all().delete()
    buckets: dict[str, Bucket] = {}
    for given in design:
        bucket = _bucket(experiment, given)
        if buckets.setdefault(bucket.name, bucket) is not bucket:
            raise ValidationError({"buckets": f"Two buckets are named {bucket.name}."})
    controls = [bucket for bucket in buckets.values() if bucket.control]
    if len(controls) > 1:
        raise ValidationError({"buckets": "Only one bucket can be the control."})
    if not controls:
        buckets.get("control", buckets[design[0]["name"]]).control = True
    Bucket.objects.bulk_create(buckets.values())
    followers = {
        given["name"]: given["learns_from"] for given in design if given.get("learns_from")
    }
    for name, source in followers.items():
        if source not in buckets or source in followers:
            message = f"{name} must learn from another bucket that learns for itself."
            raise ValidationError({"buckets": message})
        if buckets[name].policy != "greedy" or buckets[name].settings:
            message = f"{name} serves the best story of {source}: give it greedy, with no settings."
            raise ValidationError({"buckets": message})
        buckets[name].learns_from = buckets[source]
        buckets[name].save()
    check_weights(list(buckets.values()), "buckets")


def _bucket(experiment: Experiment, given: Mapping[str, Any]) -> Bucket:
    usual = {"segmentation": experiment.slot.segmentation, "personal": experiment.slot.personal}
    fields = {**usual, **given, "learns_from": None}
    bucket = Bucket(experiment=experiment, **fields)
    try:
        validate_slot_name(bucket.name)
        bucket.clean_fields()
        check_choice(experiment.slot.site, bucket.segmentation)
        policy_settings(bucket.policy, bucket.settings)
    except (ValidationError, ValueError) as error:
        why = " ".join(getattr(error, "messages", [str(error)]))
        raise ValidationError({"buckets": f"Bucket {bucket.name!r}: {why}"}) from None
    return bucket


def check_weights(buckets: Sequence[Bucket], field: str) -> None:
    """A weight of 0 pauses a bucket."""
    weights = {bucket.pk: bucket.weight for bucket in buckets}
    if not all(0 <= weight <= MAX_WEIGHT for weight in weights.values()):
        raise ValidationError({field: f"A weight is a number from 0 to {MAX_WEIGHT:,.0f}."})
    if {bucket.control for bucket in buckets if bucket.weight} != {True, False}:
        raise ValidationError({field: "The control and at least one other bucket need traffic."})
    for bucket in (bucket for bucket in buckets if bucket.weight):
        if bucket.weight < MIN_SHARE * sum(weights.values()) * 0.999:
            raise ValidationError({field: f"{bucket} would get under {MIN_SHARE:.1%} of readers."})
        if bucket.learns_from_id and not weights[bucket.learns_from_id]:
            raise ValidationError({field: f"{bucket} learns from a bucket without traffic."})


def ramped_weights(buckets: Sequence[Bucket], share: float) -> dict[str, float]:
    """In per cent. The buckets besides the control keep their proportions."""
    if not 0.01 <= share <= 0.99:
        raise ValidationError({"share": "Choose a share from 0.01 to 0.99."})
    others = sum(bucket.weight for bucket in buckets if not bucket.control)
    return {
        b.name: round(100 * (1 - share if b.control else share * b.weight / others), 6)
        for b in buckets
    }
