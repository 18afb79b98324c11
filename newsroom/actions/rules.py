from datetime import datetime, timedelta

from django.core.exceptions import ValidationError
from django.utils import timezone

from newsroom.actions.base import Actor, changing, record
from newsroom.actions.periods import check_period, give_way, overlapping
from newsroom.models import Article, Rule, Site, Slot
from newsroom.rule_kinds import RULE_KINDS


def check_rule(rule: Rule) -> None:
    if rule.kind not in RULE_KINDS:
        raise ValidationError({"kind": f"Choose one of: {', '.join(RULE_KINDS)}."})
    check_period(rule)
    for name in ("slot", "article"):
        if (part := getattr(rule, name)) and part.site_id != rule.site_id:
            raise ValidationError({name: f"This {name} belongs to another site."})
    if rule.article and rule.article.placeholder:
        raise ValidationError({"article": "This id is withdrawn, and is not in the catalogue."})
    kind = rule.definition
    if kind.for_article != bool(rule.article):
        need = "needs an article" if kind.for_article else "takes no article"
        raise ValidationError({"article": f"This rule {need}."})
    if rule.section and not kind.for_section:
        raise ValidationError({"section": "This rule takes no section."})
    if kind.value:
        low, high = kind.value.low, kind.value.high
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
        if not until and (hours := rule.definition.hours):
            rule.until = max(start, timezone.now()) + timedelta(hours=hours)
        displaced = give_way(overlapping(Rule.standing().filter(**scope), rule), rule)
        rule.save()
        record(actor, site, "add_rule", str(rule), rule=rule.pk, displaced=displaced)
        return rule


def end_rule(actor: Actor, rule: Rule) -> None:
    with changing(actor, rule.site):
        if Rule.standing().filter(pk=rule.pk).update(ended_at=timezone.now()):
            record(actor, rule.site, "end_rule", f"Lifted: {rule}", rule=rule.pk)
