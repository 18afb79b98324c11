from datetime import datetime, timedelta

from django.core.exceptions import ValidationError
from django.db.models import Q
from django.utils import timezone

from newsroom.actions.base import Actor, Conflict, changing, record
from newsroom.actions.effects import bring_in, effects, neighbours, stating_effects
from newsroom.actions.periods import check_period, give_way, overlapping, rivals
from newsroom.actions.wording import describe_person, describe_start, describe_time
from newsroom.models import Article, Pin, Rule, Slot
from newsroom.rule_kinds import BLOCK, NEVER_LEAD

SOON = timedelta(hours=6)  # a pin whose embargo or block lifts within this keeps its place


def check_pin(new: Pin) -> None:
    slot, article = new.slot, new.article
    check_period(new)
    if article.site_id != slot.site_id:
        raise ValidationError({"article": "This article belongs to another site."})
    if article.withdrawn_at:
        raise ValidationError({"article": "This article is withdrawn. Restore it first."})
    if article.placeholder:
        raise ValidationError({"article": "This id is unpublished, and is not in the catalogue."})
    if not 1 <= new.position <= slot.size:
        raise ValidationError({"position": f"{slot} has positions 1 to {slot.size}."})
    bars = [BLOCK.name, *([NEVER_LEAD.name] if new.position == 1 else [])]
    rules = Rule.standing().filter(article.same_story(), Q(slot=slot) | Q(slot=None), kind__in=bars)
    if rule := overlapping(rules, new).first():
        who = describe_person(rule.created_by)
        raise Conflict({"article": f"{who} set a rule against this: {rule}."})


def _spare_colleagues(actor: Actor, new: Pin, others: list[Pin | Rule]) -> list[Pin | Rule]:
    """Refuses if a colleague's pin holds the place. One that shows nothing is left standing."""
    theirs = [other for other in others if other.created_by != actor.name]
    at_start, soon = (effects(new.site, theirs, at) for at in (new.begins, new.begins + SOON))
    for rival, first, then in zip(theirs, at_start, soon, strict=True):
        if not (first.unfit and then.unfit):
            end = f" until {describe_time(rival.until, new.site)}" if rival.until else ""
            raise Conflict({"position": f"Already pinned by {rival.created_by}{end}: {rival}."})
    return theirs


def pin(
    actor: Actor,
    slot: Slot,
    article: Article,
    position: int = 1,
    starts_at: datetime | None = None,
    until: datetime | None = None,
    replace: bool = False,
) -> Pin:
    """Pin an article. Ending or interrupting a colleague's pin needs `replace`."""
    with changing(actor, slot.site):
        # A colleague may have changed either since the caller read it.
        article.refresh_from_db(fields=["withdrawn_at", "published_at", "status", "suspended_at"])
        slot.refresh_from_db(fields=["size"])
        new = Pin(
            slot=slot,
            article=article,
            position=position,
            starts_at=starts_at or timezone.now(),
            until=until,
            created_by=actor.name,
        )
        check_pin(new)
        others = rivals(new)
        spared = [] if replace else _spare_colleagues(actor, new, others)
        displaced = give_way(others, new, spared)
        bring_in(new, stated=others)
        summary = f"Pinned {new}{describe_start(new)}"
        record(actor, slot.site, "pin", summary, pin=new.pk, displaced=displaced)
        return new


def unpin(actor: Actor, old: Pin) -> None:
    with changing(actor, old.site):
        with stating_effects(old.site, neighbours(old)):
            ended = Pin.standing().filter(pk=old.pk).update(ended_at=timezone.now())
        if ended:
            record(actor, old.site, "unpin", f"Unpinned {old}", pin=old.pk)
