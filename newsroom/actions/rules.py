from datetime import datetime, timedelta

from django.core.exceptions import ValidationError
from django.utils import timezone

from newsroom import limits
from newsroom.actions.base import Actor, changing, record
from newsroom.actions.periods import check_period, give_way, overlapping
from newsroom.models import Article, Rule, Site, Slot

Kind = Rule.Kind
VALUES: dict[str, tuple[float, float]] = {
    Kind.BOOST: (0.1, 10),
    Kind.NEWS_VALUE: (1, 5),
    Kind.GUARANTEE: (1, 100_000_000),
    Kind.SECTION_CAP: (1, limits.POSITIONS),
}
USUAL_LENGTH: dict[str, timedelta] = {
    Kind.BOOST: timedelta(hours=3),
    Kind.NEWS_VALUE: timedelta(hours=24),
    Kind.GUARANTEE: timedelta(days=7),
}


def check_rule(rule: Rule) -> None:
    if rule.kind not in Kind.values:
        raise ValidationError({"kind": f"Choose one of: {', '.join(Kind.values)}."})
    check_period(rule)
    for name in ("slot", "article"):
        if (part := getattr(rule, name)) and part.site_id != rule.site_id:
            raise ValidationError({name: f"This {name} belongs to another site."})
    needs_article = rule.kind not in (Kind.SECTION_CAP, Kind.FREEZE)
    if needs_article != bool(rule.article):
        need = "needs an article" if needs_article else "takes no article"
        raise ValidationError({"article": f"This rule {need}."})
    if rule.section and rule.kind != Kind.SECTION_CAP:
        raise ValidationError({"section": "Only a section cap takes a section."})
    if rule.kind in VALUES:
        low, high = VALUES[rule.kind]
        if rule.value is None or not low <= rule.value <= high:
            raise ValidationError({"value": f"Enter a number from {low:,} to {high:,}."})
    elif rule.value is not None:
        raise ValidationError({"value": "This rule takes no value."})


def add_rule(
    actor: Actor,
    site: Site,
    kind: str,
    slot: Slot | None = None,
    article: Article | None = None,
    section: str = "",
    value: float | None = None,
    starts_at: datetime | None = None,
    until: datetime | None = None,
) -> Rule:
    """Add a rule, in place of any like it. Without a slot it holds for the whole site."""
    with changing(actor, site):
        scope = {"site": site, "kind": kind, "slot": slot, "article": article, "section": section}
        start = starts_at or timezone.now()
        rule = Rule(**scope, value=value, starts_at=start, until=until, created_by=actor.name)
        check_rule(rule)
        if not until and kind in USUAL_LENGTH:
            rule.until = max(start, timezone.now()) + USUAL_LENGTH[kind]
        displaced = give_way(overlapping(Rule.standing().filter(**scope), rule), rule)
        rule.save()
        record(actor, site, "add_rule", str(rule), rule=rule.pk, displaced=displaced)
        return rule


def end_rule(actor: Actor, rule: Rule) -> None:
    with changing(actor, rule.site):
        if Rule.standing().filter(pk=rule.pk).update(ended_at=timezone.now()):
            record(actor, rule.site, "end_rule", f"Lifted: {rule}", rule=rule.pk)
