from datetime import datetime

from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from django.utils import timezone

from newsroom.actions.base import Actor, Conflict, changing, record
from newsroom.actions.periods import check_period, give_way, overlapping
from newsroom.models import Article, Pin, Rule, Slot
from newsroom.rule_kinds import BLOCK, NEVER_LEAD


def check_pin(actor: Actor, new: Pin, replace: bool = False) -> QuerySet[Pin]:
    """Raise what is wrong with an unsaved pin, or return the pins that it would displace."""
    slot, article = new.slot, new.article
    check_period(new)
    if article.site_id != slot.site_id:
        raise ValidationError({"article": "This article belongs to another site."})
    if article.withdrawn_at:
        raise ValidationError({"article": "This article is withdrawn. Restore it first."})
    if not 1 <= new.position <= slot.size:
        raise ValidationError({"position": f"{slot} has positions 1 to {slot.size}."})
    bars = [BLOCK.name, *([NEVER_LEAD.name] if new.position == 1 else [])]
    same_story = article.same_story()
    rules = Rule.standing().filter(same_story, Q(slot=slot) | Q(slot=None), kind__in=bars)
    if rule := overlapping(rules, new).first():
        raise Conflict({"article": f"{rule.created_by} set a rule against this: {rule}."})
    rivals = overlapping(
        Pin.standing().filter(Q(position=new.position) | same_story, slot=slot), new
    )
    if not replace and (rival := rivals.exclude(created_by=actor.name).first()):
        end = f" until {rival.until.astimezone(slot.site.zone):%d %b %H:%M}" if rival.until else ""
        raise Conflict({"position": f"Already pinned by {rival.created_by}{end}: {rival}."})
    return rivals


def pin(
    actor: Actor,
    slot: Slot,
    article: Article,
    position: int = 1,
    starts_at: datetime | None = None,
    until: datetime | None = None,
    replace: bool = False,
) -> Pin:
    """Pin an article. One's own pin in the way gives way; someone else's needs `replace`."""
    with changing(actor, slot.site):
        new = Pin(
            slot=slot,
            article=article,
            position=position,
            starts_at=starts_at or timezone.now(),
            until=until,
            created_by=actor.name,
        )
        displaced = give_way(check_pin(actor, new, replace), new)
        new.save()
        record(actor, slot.site, "pin", f"Pinned {new}", pin=new.pk, displaced=displaced)
        return new


def unpin(actor: Actor, old: Pin) -> None:
    with changing(actor, old.site):
        if Pin.standing().filter(pk=old.pk).update(ended_at=timezone.now()):
            record(actor, old.site, "unpin", f"Unpinned {old}", pin=old.pk)
