"""Taking back an editorial change, by the opposite action."""

from collections.abc import Callable
from datetime import datetime
from typing import TypedDict

from django.core.exceptions import ObjectDoesNotExist
from django.utils import timezone

from newsroom.actions.base import Actor, Conflict, changing
from newsroom.actions.periods import Displaced
from newsroom.actions.pins import pin, unpin
from newsroom.actions.rules import add_rule, end_rule
from newsroom.actions.withdrawals import restore, withdraw, withdraw_id
from newsroom.models import Article, AuditEntry, Pin, Rule, Site

OVER = "Its time is over, so there is nothing to undo."


class AuditDetail(TypedDict):
    """Each entry has the part that its verb needs."""

    article: int
    id: str
    pin: int
    rule: int
    displaced: list[Displaced]


def _reinstate(actor: Actor, old: Pin | Rule) -> None:
    if old.until and old.until <= timezone.now():
        raise Conflict(OVER)
    if isinstance(old, Pin):
        start = max(old.starts_at, timezone.now())
        new: Pin | Rule = pin(actor, old.slot, old.article, old.position, start, old.until)
    else:  # its own start, so that a boost fades and a guarantee counts as before
        scope = (old.kind, old.slot, old.article, old.section, old.value)
        new = add_rule(actor, old.site, *scope, old.starts_at, old.until)
    new.created_by = old.created_by
    new.save(update_fields=["created_by"])


def _remove(actor: Actor, added: Pin | Rule, displaced: list[Displaced]) -> None:
    model = type(added)
    if not model.standing().filter(pk=added.pk).exists():
        raise Conflict("It has already ended or been replaced.")
    if isinstance(added, Pin):
        unpin(actor, added)
    else:
        end_rule(actor, added)
    for pk, until in displaced:
        old = model.objects.get(pk=pk)
        old.until = datetime.fromisoformat(until) if until else None
        if old.until and old.until <= timezone.now():
            continue
        if model.standing().filter(pk=pk).exists():  # it had only been shortened
            old.save(update_fields=["until"])
        else:
            _reinstate(actor, old)


def _withdraw_again(actor: Actor, site: Site, detail: AuditDetail) -> None:
    if "id" in detail:
        withdraw_id(actor, site, detail["id"])
    else:  # an entry from an earlier release
        withdraw(actor, Article.objects.get(pk=detail["article"]))


OPPOSITES: dict[str, Callable[[Actor, Site, AuditDetail], None]] = {
    "withdraw": lambda actor, _, d: restore(actor, Article.objects.get(pk=d["article"])),
    "restore": _withdraw_again,
    "pin": lambda actor, _, d: _remove(actor, Pin.objects.get(pk=d["pin"]), d["displaced"]),
    "unpin": lambda actor, _, d: _reinstate(actor, Pin.objects.get(pk=d["pin"])),
    "add_rule": lambda actor, _, d: _remove(actor, Rule.objects.get(pk=d["rule"]), d["displaced"]),
    "end_rule": lambda actor, _, d: _reinstate(actor, Rule.objects.get(pk=d["rule"])),
}


def can_undo(entry: AuditEntry) -> bool:
    return entry.verb in OPPOSITES and entry.undone_at is None


def undo(actor: Actor, entry: AuditEntry) -> None:
    with changing(actor, entry.site):
        entry.refresh_from_db()
        if not can_undo(entry):
            raise Conflict(
                "This was already undone." if entry.undone_at else "This cannot be undone."
            )
        try:
            OPPOSITES[entry.verb](actor, entry.site, entry.detail)
        except ObjectDoesNotExist:
            raise Conflict("What it changed no longer exists.") from None
        entry.undone_at = timezone.now()
        entry.save(update_fields=["undone_at"])
