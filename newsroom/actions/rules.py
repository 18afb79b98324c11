from datetime import datetime, timedelta
from difflib import get_close_matches

from django.core.exceptions import ValidationError
from django.utils import timezone

from newsroom.actions.base import Actor, changing, record
from newsroom.actions.effects import bring_in, neighbours, stating_effects
from newsroom.actions.periods import check_period, give_way, rivals
from newsroom.actions.wording import describe_start
from newsroom.folding import caseless, distinct
from newsroom.models import Article, Rule, Site, Slot
from newsroom.rule_kinds import RULE_KINDS
from newsroom.search import recent_labels


def section_names(site: Site) -> list[str]:
    main = site.articles.exclude(section="").values_list("section", flat=True).distinct()
    return sorted(distinct([*main, *recent_labels(site, "sections")]))


def _known_section(site: Site, name: str) -> str:
    """The section as the site's articles spell it."""
    sections = {caseless(s): s for s in section_names(site)}
    if spelling := sections.get(caseless(name.strip())):
        return spelling
    near = get_close_matches(caseless(name), sections, 8, 0)
    hint = f" Choose from: {', '.join(sections[key] for key in near)}." if near else ""
    raise ValidationError({"section": f"No article is in a section “{name}”.{hint}"})


def check_rule(rule: Rule) -> None:
    """Also corrects the spelling of its section."""
    if rule.kind not in RULE_KINDS:
        raise ValidationError({"kind": f"Choose one of: {', '.join(RULE_KINDS)}."})
    check_period(rule)
    for name in ("slot", "article"):
        if (part := getattr(rule, name)) and part.site_id != rule.site_id:
            raise ValidationError({name: f"This {name} belongs to another site."})
    if rule.article and rule.article.placeholder:
        message = f"This id is {rule.article.absence}, and is not in the catalogue."
        raise ValidationError({"article": message})
    kind = rule.definition
    if kind.for_article != bool(rule.article):
        need = "needs an article" if kind.for_article else "takes no article"
        raise ValidationError({"article": f"This rule {need}."})
    if rule.section and not kind.for_section:
        raise ValidationError({"section": "This rule takes no section."})
    if rule.section:
        rule.section = _known_section(rule.site, rule.section)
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
    """Add a rule, over any like it. Without a slot it holds for the whole site."""
    with changing(actor, site):
        scope = {"site": site, "kind": kind, "slot": slot, "article": article, "section": section}
        start = starts_at or timezone.now()
        rule = Rule(**scope, value=value, starts_at=start, until=until, created_by=actor.name)
        check_rule(rule)
        if not until and (hours := rule.definition.hours):
            rule.until = max(start, timezone.now()) + timedelta(hours=hours)
        others = rivals(rule)
        displaced = give_way(others, rule)
        bring_in(rule, stated=others)
        summary = f"{rule}{describe_start(rule)}"
        record(actor, site, "add_rule", summary, rule=rule.pk, displaced=displaced)
        return rule


def end_rule(actor: Actor, rule: Rule) -> None:
    with changing(actor, rule.site):
        with stating_effects(rule.site, neighbours(rule)):
            ended = Rule.standing().filter(pk=rule.pk).update(ended_at=timezone.now())
        if ended:
            record(actor, rule.site, "end_rule", f"Lifted: {rule}", rule=rule.pk)
