"""Reading a site's SiteConfig from the database."""

import json
from datetime import datetime

from django.utils import timezone

from experiments.core.addresses import clients_told_apart
from experiments.models import Bucket, Phase
from experiments.serving.catalogue import Catalogue, DatabaseCatalogue
from experiments.serving.site_config import (
    FOREVER,
    BucketSpec,
    PinSpec,
    RuleSpec,
    SiteConfig,
    SlotSpec,
)
from newsroom.models import ApiKey, Pin, Rule, Site, SlotSelectors
from newsroom.slot_filters import Condition, conditions_of, unmet


def _seconds(moment: datetime | None) -> float:
    return moment.timestamp() if moment else FOREVER


def _start(control: Pin | Rule, now: datetime) -> float:
    """One that was to start at once holds even if the clock was ahead when it was made."""
    at_once = control.starts_at <= control.created_at
    return _seconds(min(control.starts_at, now) if at_once else control.starts_at)


def load_site_config(site: Site, catalogue: Catalogue | None = None) -> SiteConfig:
    now, catalogue = timezone.now(), catalogue or DatabaseCatalogue(site.pk)
    phases = list(Phase.objects.filter(slot__site=site, ended_at=None).select_related("slot"))
    pins = list(Pin.standing(now).filter(slot__site=site).select_related("article").order_by("pk"))
    rules = list(
        Rule.standing(now).filter(site=site).select_related("article__topic").order_by("pk")
    )

    buckets = {
        b.pk: BucketSpec(
            b.pk, b.name, b.policy, b.settings, b.segmentation, b.learns_from_id, b.personal
        )
        for b in Bucket.objects.filter(pk__in={pk for phase in phases for pk in phase.shares()})
    }
    slots = {}
    for phase in phases:
        slot, conditions = phase.slot, list(conditions_of(phase.slot))
        slots[slot.name] = SlotSpec(
            id=slot.pk,
            name=slot.name,
            size=slot.size,
            pool_size=slot.pool_size,
            max_age=slot.max_age_hours * 3600 if slot.max_age_hours else FOREVER,
            conditions=conditions,
            allow_repeats=slot.allow_repeats,
            remember_readers=slot.remember_readers,
            same_first=slot.same_first,
            pins=[
                PinSpec(p.article.cms_id, p.position - 1, _start(p, now), _seconds(p.until))
                for p in pins
                if p.slot_id == slot.pk
            ],
            rules=[
                _rule(rule, conditions, catalogue, now)
                for rule in rules
                if rule.slot_id in (None, slot.pk)
            ],
            phase=phase.pk,
            experiment=phase.experiment_id,
            goal=phase.goal,
            holdout=phase.holdout,
            holdout_bucket=buckets[phase.holdout_bucket_id],
            range_ends=[end for _, end in phase.ranges],
            range_buckets=[buckets[pk] for pk, _ in phase.ranges],
        )
    keys = list(ApiKey.objects.filter(site=site))  # expired ones too, to refuse them as such
    return SiteConfig(
        site=site.pk,
        origins=frozenset(site.origins),
        public_keys={key.value: _seconds(key.expires_at) for key in keys if not key.secret},
        secret_digests={key.value: _seconds(key.expires_at) for key in keys if key.secret},
        signing_keys=[
            (bytes.fromhex(key), until)
            for key, until in [(site.signing_key, FOREVER), *site.old_signing_keys]
        ],
        reader_key=bytes.fromhex(site.reader_key),
        observe_only=site.observe_only,
        tests_headlines=site.headlines_only or not site.observe_only,
        selectors=_selectors(site),
        clients_told_apart=clients_told_apart(site.pk, now.timestamp()),
        catalogue=catalogue,
        slots=slots,
    )


def _selectors(site: Site) -> str:
    """As lists, since the snippet's build shortens the names of properties."""
    placed = SlotSelectors.objects.filter(slot__site=site).select_related("slot").order_by("slot")
    rules = [
        [one.pages_pattern, one.slot.name, one.list, one.card, one.headline, one.keep]
        for one in placed
    ]
    return json.dumps(rules, separators=(",", ":")) if rules else ""


def _promotes(rule: Rule, conditions: list[Condition], catalogue: Catalogue) -> str:
    """A rule for one slot overrides its filters. A rule for every slot does not."""
    article = rule.article
    neutral = rule.definition.promotes_above
    if not article or neutral is None or (rule.value or 0) <= neutral:
        return ""
    fits = rule.slot_id or not unmet(conditions, catalogue.candidate(article.cms_id).labels)
    return article.cms_id if fits else ""


def _rule(rule: Rule, conditions: list[Condition], catalogue: Catalogue, now: datetime) -> RuleSpec:
    return RuleSpec(
        promotes=_promotes(rule, conditions, catalogue),
        id=rule.pk,
        kind=rule.kind,
        story=rule.article.story if rule.article else "",
        section=rule.section,
        value=rule.value or 0.0,
        starts=_start(rule, now),
        until=_seconds(rule.until),
        everywhere=rule.slot_id is None,
    )
