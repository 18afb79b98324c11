"""How far guarantees have got."""

from django.db.models import Sum

from experiments.models import StoryMinute
from experiments.serving.site_config import RuleSpec, SiteConfig
from newsroom.models import Article
from newsroom.rule_kinds import GUARANTEE


def guarantees(config: SiteConfig) -> dict[int, RuleSpec]:
    rules = (rule for slot in config.slots.values() for rule in slot.rules)
    return {rule.id: rule for rule in rules if rule.kind == GUARANTEE.name}


def views_so_far(config: SiteConfig, rule: RuleSpec) -> int:
    """Of its story, in all the slots that it holds for."""
    slots = [s.id for s in config.slots.values() if any(own.id == rule.id for own in s.rules)]
    kind, _, name = rule.story.partition(":")
    topic = Article.objects.filter(topic__site_id=config.site, topic__name=name)
    articles = topic.values("cms_id") if kind == "t" else [name]
    minutes = StoryMinute.objects.filter(
        slot_id__in=slots, time__gt=rule.starts - 60, article__in=articles, muted=False
    )
    return int(minutes.aggregate(total=Sum("views", default=0))["total"])
