"""Placing a slot on pages by CSS selectors, where nobody can change their templates."""

from typing import Any

from newsroom.actions.base import Actor, changing, record
from newsroom.actions.consequences import consequence
from newsroom.models import Role, Slot, SlotSelectors


def place_slot(actor: Actor, slot: Slot, **changes: Any) -> None:
    with changing(actor, slot.site, Role.ADMIN):
        selectors = SlotSelectors.objects.filter(slot=slot).first() or SlotSelectors(slot=slot)
        for name, value in changes.items():
            setattr(selectors, name, value)
        selectors.full_clean()
        selectors.save()
        others = SlotSelectors.objects.filter(slot__site=slot.site, list=selectors.list)
        for other in others.exclude(slot=slot).select_related("slot"):
            if set(other.pages) & set(selectors.pages):
                first = min(slot, other.slot, key=lambda one: one.pk)
                consequence(f"{other.slot} names the same list, and only {first} will fill it.")
        record(actor, slot.site, "place_slot", f"Placed {slot} at {selectors}")


def unplace_slot(actor: Actor, slot: Slot) -> None:
    with changing(actor, slot.site, Role.ADMIN):
        if selectors := SlotSelectors.objects.filter(slot=slot).first():
            record(actor, slot.site, "place_slot", f"Removed {slot} from {selectors}")
            selectors.delete()
