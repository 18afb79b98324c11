"""Removing a slot or a site. It is gone at once; `ingest.purge` then deletes its history."""

import logging
import secrets
import time

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db.models import QuerySet

from experiments.core.bulk import exclusive
from experiments.core.periods import DAY
from experiments.models import (
    Experiment,
    HeadlineTest,
    HealthCount,
    Phase,
    RemovedSlot,
    ResultSums,
)
from newsroom.actions.base import Actor, Conflict, changing, record
from newsroom.actions.consequences import consequence
from newsroom.actions.members import is_own_account
from newsroom.models import Article, AuditEntry, Pin, Role, Rule, Site, Slot, Topic

log = logging.getLogger(__name__)


def _asked_lately(site: Site) -> QuerySet[HealthCount]:
    return HealthCount.objects.filter(site_id=site.pk, time__gte=time.time() - DAY, name="pick")


def _delete_slots(slots: QuerySet[Slot]) -> None:
    with exclusive():  # no drain may add to the sums of a phase that is going
        RemovedSlot.objects.bulk_create(RemovedSlot(slot.pk) for slot in slots)
        phases = Phase.objects.filter(slot__in=slots).values("pk")
        ResultSums.objects.filter(phase_id__in=phases).delete()
        slots.delete()


def remove_slot(actor: Actor, slot: Slot) -> None:
    site = slot.site
    with changing(actor, site, Role.ADMIN):
        if not (found := site.slots.filter(pk=slot.pk)):
            raise Conflict("This slot has been removed already.")
        if _asked_lately(site).filter(detail=slot.name).exists():
            consequence(
                f"Pages have asked for {slot} in the last day. They will show their own cards in "
                "their own order, withdrawn stories included, and a template stays empty."
            )
        for pin in Pin.standing().filter(slot=slot).order_by("position", "pk"):
            consequence(f"The pin of “{pin.article}” by {pin.created_by} ends.")
        for rule in Rule.standing().filter(slot=slot).order_by("pk"):
            consequence(f"This rule by {rule.created_by} ends: {rule}.")
        for experiment in slot.experiments.filter(standing=False).order_by("pk"):
            running = "running " if experiment.status == Experiment.Status.RUNNING else ""
            consequence(f"The {running}experiment “{experiment}” is deleted, with any results.")
        if site.slots.count() == 1:
            consequence("It is the site’s only slot, so no page gets picks any more.")
        consequence(
            f"The views, clicks and results of {slot}, and what it has learned, are deleted for "
            "good, also from the site’s totals. A new slot of this name starts from nothing."
        )
        record(actor, site, "remove_slot", f"Removed the slot {slot}")
        _delete_slots(found)


def remove_site(actor: Actor, site: Site) -> None:
    if settings.DEMO:
        raise ValidationError("The demo needs its site. Start it again with --fresh instead.")
    with changing(actor, site, Role.ADMIN):
        if not Site.objects.filter(pk=site.pk).exists():
            raise Conflict("This site has been removed already.")
        asked = (
            "Pages have asked for picks in the last day. " if _asked_lately(site).exists() else ""
        )
        consequence(
            f"{asked}The keys of {site} stop working at once. Pages will show their own cards in "
            "their own order, withdrawn stories included, and the CMS’s calls will be refused."
        )
        running = Experiment.objects.filter(standing=False, status=Experiment.Status.RUNNING)
        for experiment in running.filter(slot__site=site).order_by("pk"):
            consequence(f"The running experiment “{experiment}” ends without a result.")
        consequence(
            "Its articles, feeds, slots, pins, rules, tests, results and activity log, and all "
            "that is stored about its readers, are deleted for good. Backups keep what they hold."
        )
        members = site.members.select_related("user").order_by("user__username")
        own = [member.user for member in members if is_own_account(member.user, site)]
        if own:
            consequence(f"These accounts are deleted: {', '.join(map(str, own))}.")
        if others := [str(member.user) for member in members if member.user not in own]:
            consequence(f"These accounts stay, and lose this site: {', '.join(others)}.")
        _delete_slots(site.slots.all())
        HeadlineTest.of_site(site.pk).delete()
        for relation in Site._meta.get_fields(include_hidden=True):
            model = relation.related_model
            if isinstance(model, type) and model not in (Article, Topic, AuditEntry):  # the large
                model._base_manager.filter(site=site).delete()
        for user in own:
            user.delete()
        # Its name is free again, and no hash can be traced to a reader any more.
        name = f"removed-{secrets.token_hex(8)}"
        Site.objects.filter(pk=site.pk).update(removed=True, name=name, slug=name, reader_key="")
    log.warning("%s removed the site %s", actor.name, site)  # its own log goes with it
