"""Reading a site's SiteConfig from the database."""

from datetime import datetime, timedelta
from itertools import islice

import orjson
from django.db.models import QuerySet
from django.db.models.functions import Lower
from django.utils import timezone

from experiments.core.addresses import clients_told_apart
from experiments.engine.policies.base import Story
from experiments.models import Bucket, CandidateSet, Phase
from experiments.serving.site_config import (
    FOREVER,
    BucketSpec,
    Candidate,
    PinSpec,
    RuleSpec,
    SiteConfig,
    SlotSpec,
)
from newsroom.models import ApiKey, Article, Pin, Rule, Site, Slot
from newsroom.models.articles import story_key

# Workers hold this many of the latest articles. Older ones join once a page offers them.
LATEST = 5000
LATEST_OF_SECTIONS = 1000
OFFERED = 5000


def _seconds(moment: datetime | None) -> float:
    return moment.timestamp() if moment else FOREVER


def _candidates(articles: QuerySet[Article], limit: int | None = None) -> dict[str, Candidate]:
    rows = articles.order_by("-published_at", "-pk").values_list(
        "cms_id", "title", "url", "image_url", "topic__name", "section", "published_at"
    )
    return {
        cms_id: Candidate(
            cms_id,
            title,
            url,
            image_url,
            Story(story_key(cms_id, topic), section, published.timestamp() if published else None),
        )
        for cms_id, title, url, image_url, topic, section, published in rows[:limit]
    }


def as_candidate(article: Article) -> Candidate:
    return _candidates(Article.objects.filter(pk=article.pk))[article.cms_id]


def _newest(articles: QuerySet[Article], now: datetime, limit: int) -> dict[str, Candidate]:
    embargoed = _candidates(articles.filter(published_at__gt=now))
    return embargoed | _candidates(articles.filter(published_at__lte=now), limit)


def _offered(slots: list[int], now: datetime) -> list[str]:
    since = (now - timedelta(hours=12)).timestamp()
    sets = CandidateSet.objects.filter(slot_id__in=slots, offered=True, last_used__gte=since)
    lists = sets.order_by("-last_used").values_list("articles", flat=True)[:1000]
    return list(islice(dict.fromkeys(x for text in lists for x in orjson.loads(text)), OFFERED))


def last_offered(slot: int, now: float) -> tuple[str, ...] | None:
    """The candidates that pages last named for a slot, or None if they use its own pool."""
    used = CandidateSet.objects.filter(slot_id=slot, last_used__gte=now - 86400)
    last = used.order_by("-last_used").first()
    return tuple(orjson.loads(last.articles)) if last and last.offered else None


def load_site_config(site: Site) -> SiteConfig:
    now = timezone.now()
    articles = Article.objects.filter(site=site)
    servable = articles.filter(withdrawn_at=None)
    phases = list(Phase.objects.filter(slot__site=site, ended_at=None).select_related("slot"))
    pins = list(Pin.standing(now).filter(slot__site=site).select_related("article").order_by("pk"))
    rules = list(
        Rule.standing(now).filter(site=site).select_related("article__topic").order_by("pk")
    )

    candidates = _newest(servable, now, LATEST)
    shortlists: dict[frozenset[str], list[str]] = {frozenset(): list(candidates)}
    wanted = {pin.article.cms_id for pin in pins}
    wanted.update(rule.article.cms_id for rule in rules if rule.article)
    wanted.update(_offered([phase.slot_id for phase in phases], now))
    candidates |= _candidates(servable.filter(cms_id__in=wanted - candidates.keys()))

    buckets = {
        b.pk: BucketSpec(b.pk, b.name, b.policy, b.settings, b.segmentation, b.learns_from_id)
        for b in Bucket.objects.filter(pk__in={pk for phase in phases for pk in phase.shares()})
    }
    slots = {}
    for phase in phases:
        slot = phase.slot
        sections = frozenset(slot.sections)
        if sections not in shortlists:
            spellings = {spelling for name in sections for spelling in _lowered(name)}
            chosen = servable.alias(lowered=Lower("section")).filter(lowered__in=spellings)
            own = _newest(chosen, now, LATEST_OF_SECTIONS)
            shortlists[sections] = list(own)
            candidates |= own
        slots[slot.name] = SlotSpec(
            id=slot.pk,
            name=slot.name,
            size=slot.size,
            pool_size=slot.pool_size,
            max_age=slot.max_age_hours * 3600 if slot.max_age_hours else FOREVER,
            sections=frozenset(name.lower() for name in sections),
            shortlist=shortlists[sections],
            allow_repeats=slot.allow_repeats,
            remember_readers=slot.remember_readers,
            pins=[
                PinSpec(p.article.cms_id, p.position - 1, _seconds(p.starts_at), _seconds(p.until))
                for p in pins
                if p.slot_id == slot.pk
            ],
            rules=[_rule(rule, slot) for rule in rules if rule.slot_id in (None, slot.pk)],
            phase=phase.pk,
            experiment=phase.experiment_id,
            goal=phase.goal,
            holdout=phase.holdout,
            holdout_bucket=buckets[phase.holdout_bucket_id],
            range_ends=[end for _, end in phase.ranges],
            range_buckets=[buckets[pk] for pk, _ in phase.ranges],
        )
    keys = list(ApiKey.valid().filter(site=site))
    withdrawn = articles.filter(withdrawn_at__isnull=False).values_list("cms_id", flat=True)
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
        clients_told_apart=clients_told_apart(site.pk, now.timestamp()),
        articles=candidates,
        withdrawn=frozenset(withdrawn),
        slots=slots,
    )


def _lowered(name: str) -> set[str]:
    """What the database may lower a name's usual spellings to: SQLite lowers only ASCII."""
    usual = (name, name.lower(), name.title(), name.upper())
    return {spelling.encode().lower().decode() for spelling in usual}


def _promotes(rule: Rule, slot: Slot) -> str:
    article = rule.article
    neutral = rule.definition.promotes_above
    if not article or neutral is None or (rule.value or 0) <= neutral:
        return ""
    sections = {name.lower() for name in slot.sections}
    fits = rule.slot_id or not sections or article.section.lower() in sections
    return article.cms_id if fits else ""


def _rule(rule: Rule, slot: Slot) -> RuleSpec:
    return RuleSpec(
        promotes=_promotes(rule, slot),
        id=rule.pk,
        kind=rule.kind,
        story=rule.article.story if rule.article else "",
        section=rule.section,
        value=rule.value or 0.0,
        starts=_seconds(rule.starts_at),
        until=_seconds(rule.until),
    )
