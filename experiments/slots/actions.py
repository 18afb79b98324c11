from collections.abc import Container
from typing import Any

from django.core.exceptions import ValidationError

from experiments.core.segmentation_keys import check_choice
from experiments.engine.goals import GOAL_SETTINGS, GOALS
from experiments.engine.policies import POLICIES, POLICY_LABELS, POLICY_SETTINGS, make_policy
from experiments.models import Experiment, Phase, ResultSums
from experiments.slots.phases import renew_phase
from experiments.slots.sections import known_sections, split_sections
from newsroom import limits
from newsroom.actions.base import Actor, changing, record
from newsroom.actions.consequences import consequence
from newsroom.actions.effects import stating_effects
from newsroom.actions.wording import describe_value
from newsroom.models import Pin, Role, Site, Slot
from newsroom.validators import validate_words

# As forms and the audit log name the settings.
LABELS = {
    "size": "Positions",
    "pool_size": "Stories that compete",
    "sections": "Sections",
    "max_age_hours": "Maximum age in hours",
    "policy": "How stories are chosen",
    "goal": "What counts as success",
    "holdout": "Holdout, in percent",
    "segmentation": "Adapt to readers by",
    "allow_repeats": "Allow repeats",
    "remember_readers": "Remember what readers have seen",
}


def check_slot(slot: Slot) -> None:
    if slot.pool_size < slot.size:
        raise ValidationError({"pool_size": f"A pool must fill all {slot.size} positions."})
    if any(len(name) > limits.LABEL_LENGTH for name in slot.sections):
        raise ValidationError({"sections": f"A name has at most {limits.LABEL_LENGTH} characters."})
    if slot.policy not in POLICIES:
        raise ValidationError({"policy": f"Choose one of: {', '.join(POLICIES)}."})
    if slot.goal not in GOALS:
        raise ValidationError({"goal": f"Choose one of: {', '.join(GOALS)}."})
    for name in ("policy_settings", "goal_settings"):
        if not isinstance(getattr(slot, name), dict):
            raise ValidationError({name: "Enter a JSON object."})
    for name, value in slot.goal_settings.items():
        if name not in GOAL_SETTINGS:
            raise ValidationError({"goal_settings": f"Known are: {', '.join(GOAL_SETTINGS)}."})
        if not GOAL_SETTINGS[name].allows(value):
            message = f"{name} must be {GOAL_SETTINGS[name].allowed}."
            raise ValidationError({"goal_settings": message})
    check_choice(slot.site, slot.segmentation)
    try:
        make_policy(slot.policy, slot.policy_settings)
    except ValueError as error:
        raise ValidationError({"policy_settings": str(error)}) from None


def _describe(key: str, value: Any) -> str:
    match key:
        case "policy_settings" | "goal_settings":
            known = POLICY_SETTINGS if key == "policy_settings" else GOAL_SETTINGS
            parts = [f"{known[name].label}: {describe_value(v)}" for name, v in value.items()]
            return "; ".join(parts) or f"Settings of the {key.partition('_')[0]}: the usual ones"
        case "policy":
            value = POLICY_LABELS.get(value, value)
        case "goal":
            value = GOALS[value].label
        case "holdout":
            value *= 100
        case "sections":
            value = value or "all"
    return f"{LABELS[key]}: {describe_value(value)}"


def _state_consequences(slot: Slot, changed: Container[str], goal_before: str) -> None:
    if "sections" in changed and slot.sections and (known := known_sections(slot.site)):
        missing = [f"“{name}”" for name in slot.sections if name.lower() not in known]
        if missing:
            outcome = "nothing to show" if len(missing) == len(slot.sections) else "only the others"
            consequence(
                f"No recent article is in the section {' or '.join(missing)}. Until one is, the "
                f"slot has {outcome}."
            )
    kind, _, section = slot.segmentation.partition(":")
    if "segmentation" in changed and kind == "section":
        known = known_sections(slot.site)
        if known and section.lower() not in known:
            consequence(f"No recent article is in “{section}”, so it has no reader segments yet.")
    running = slot.experiments.filter(standing=False, status=Experiment.Status.RUNNING).first()
    if running and any(key in changed for key in ("policy", "policy_settings", "segmentation")):
        consequence(
            f"No reader gets this way of ordering yet: the experiment “{running}” keeps them all "
            "until it is stopped."
        )
    if running and "holdout" in changed and slot.holdout >= 1:
        consequence(f"The experiment “{running}” gets no readers: the holdout takes them all.")
    counted = ResultSums.objects.filter(phase_id__in=Phase.objects.filter(slot=slot).values("pk"))
    if ("goal" in changed or "goal_settings" in changed) and counted.exists():
        also = f" and the experiment “{running}” start" if running else " starts"
        consequence(
            f"The comparison with the editors’ order{also} afresh, since results in "
            f"“{GOALS[goal_before].label}” as it was set do not add up with new ones. They come "
            "back if you set it back. Performance keeps its figures."
        )


def put_slot(actor: Actor, site: Site, name: str, **changes: Any) -> tuple[Slot, bool]:
    """Create or change a slot; omitted settings keep their values. Also says if it is new."""
    with changing(actor, site, Role.ADMIN):
        slot = Slot.objects.filter(site=site, name=name).first() or Slot(site=site, name=name)
        new = slot.pk is None
        if new and Slot.objects.filter(site=site).count() >= limits.SLOTS_PER_SITE:
            raise ValidationError({"name": f"A site has at most {limits.SLOTS_PER_SITE} slots."})
        if changes.get("policy", slot.policy) != slot.policy:
            changes.setdefault("policy_settings", {})
        changes.setdefault("pool_size", max(slot.pool_size, changes.get("size", 0)))
        if changes.get("sections", slot.sections) != slot.sections:
            validate_words(changes["sections"])
            changes["sections"] = split_sections(slot, changes["sections"])
        goal_before = slot.goal
        changed = {key: value for key, value in changes.items() if getattr(slot, key) != value}
        for key, value in changed.items():
            setattr(slot, key, value)
        slot.full_clean()
        check_slot(slot)
        with stating_effects(site, [] if new else list(Pin.standing().filter(slot=slot))):
            slot.save()
        _state_consequences(slot, changed, goal_before)
        renew_phase(slot)
        if new:
            record(actor, site, "create_slot", f"Created the slot {slot}")
        elif changed:
            summary = "; ".join(_describe(key, value) for key, value in changed.items())
            record(actor, site, "configure_slot", f"Changed {slot}. {summary}")
        return slot, new
