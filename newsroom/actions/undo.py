"""Taking back an editorial change, for as long as it is the one in force."""

from collections.abc import Callable
from datetime import datetime
from functools import partial

from django.db.models import Q
from django.utils import timezone

from newsroom.actions.base import Actor, Conflict, changing, record
from newsroom.actions.effects import bring_in
from newsroom.actions.periods import replaces, rivals
from newsroom.actions.withdrawals import restore, withdraw_id
from newsroom.actions.wording import describe_control, describe_person, describe_time
from newsroom.models import AuditEntry, Pin, Rule

Undo = Callable[[Actor], None]
GONE = "What it changed no longer exists."


def _control(entry: AuditEntry) -> Pin | Rule:
    if "pin" in entry.detail:
        found: Pin | Rule | None = Pin.objects.filter(pk=entry.detail["pin"]).first()
    else:
        found = Rule.objects.filter(pk=entry.detail["rule"]).first()
    if not found:
        raise Conflict(GONE)
    return found


def _record_return(actor: Actor, control: Pin | Rule) -> None:
    """It stays its author's, and their entry stays the one that undoes it."""
    record(actor, control.site, "put_back", f"Put back {describe_control(control)}")


def _remove(entry: AuditEntry, added: Pin | Rule, actor: Actor) -> None:
    added.ended_at = timezone.now()
    added.save()
    if isinstance(added, Pin):
        record(actor, entry.site, "unpin", f"Unpinned {added}", pin=added.pk)
    else:
        record(actor, entry.site, "end_rule", f"Lifted: {added}", rule=added.pk)
    for pk, until in entry.detail["displaced"]:
        if not (old := type(added).objects.filter(pk=pk).first()):
            continue
        old.until = datetime.fromisoformat(until) if until else None
        if old.until and old.until <= added.ended_at:
            continue
        if old.ended_at and old.ended_at <= entry.time:  # else somebody has ended it since
            old.ended_at = None
        old.save()
        if not old.ended_at:
            _record_return(actor, old)


def _put_back(ended: Pin | Rule, actor: Actor) -> None:
    ended.ended_at = None
    bring_in(ended)
    _record_return(actor, ended)
    verb, key = ("pin", "pin") if isinstance(ended, Pin) else ("add_rule", "rule")
    ended.site.audit.filter(verb=verb, **{f"detail__{key}": ended.pk}).update(undone_at=None)


def _of_adding(entry: AuditEntry) -> Undo:
    if not (added := _control(entry)).is_standing:
        raise Conflict("It has already ended or been replaced.")
    return partial(_remove, entry, added)


def _of_ending(entry: AuditEntry) -> Undo:
    ended = _control(entry)
    if ended.until and ended.until <= timezone.now():
        raise Conflict("Its time is over, so there is nothing to undo.")
    for rival in rivals(ended):
        newer = rival.pk > ended.pk
        if rival.created_at >= entry.time if newer else replaces(ended, rival):
            raise Conflict(f"Its place has gone to {describe_control(rival)}.")
    return partial(_put_back, ended)


def _of_withdrawing_or_restoring(entry: AuditEntry) -> Undo:
    site, detail = entry.site, entry.detail
    # Restoring a placeholder deletes it, so such an entry also has the CMS's id.
    named = Q(cms_id=detail["id"]) if "id" in detail else Q(pk=detail["article"])
    article = site.articles.filter(named).defer("text").first()
    if not article and "id" not in detail:
        raise Conflict(GONE)
    cms_id = article.cms_id if article else detail["id"]
    same = Q(detail__article=article.pk if article else detail["article"]) | Q(detail__id=cms_id)
    since = site.audit.filter(same, pk__gt=entry.pk, verb__in=["withdraw", "restore"])
    if last := since.order_by("pk").last():
        who, when = describe_person(last.actor), describe_time(last.time, site)
        raise Conflict(f"A later change stands, by {who} on {when}: {last.summary}")
    if (entry.verb == "withdraw") != bool(article and article.withdrawn_at):
        raise Conflict("It is no longer in force.")
    if article and article.withdrawn_at:
        return partial(restore, article=article)
    return partial(withdraw_id, site=site, cms_id=cms_id)


# Each returns the opposite action, or raises why there is none.
OPPOSITES: dict[str, Callable[[AuditEntry], Undo]] = {
    "withdraw": _of_withdrawing_or_restoring,
    "restore": _of_withdrawing_or_restoring,
    "pin": _of_adding,
    "unpin": _of_ending,
    "add_rule": _of_adding,
    "end_rule": _of_ending,
}


def _opposite(entry: AuditEntry) -> Undo:
    if entry.undone_at:
        raise Conflict("This was already undone.")
    if entry.verb not in OPPOSITES:
        raise Conflict("This cannot be undone.")
    return OPPOSITES[entry.verb](entry)


def can_undo(entry: AuditEntry) -> bool:
    try:
        _opposite(entry)
    except Conflict:
        return False
    return True


def undo(actor: Actor, entry: AuditEntry) -> None:
    with changing(actor, entry.site):
        entry.refresh_from_db(fields=["undone_at"])
        _opposite(entry)(actor)
        entry.undone_at = timezone.now()
        entry.save(update_fields=["undone_at"])
