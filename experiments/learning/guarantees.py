from django.db.models import Sum

from experiments.models import StoryMinute
from experiments.serving.site_config import SiteConfig
from newsroom.models import Article
from newsroom.rule_kinds import GUARANTEE


def unmet(config: SiteConfig) -> frozenset[int]:
    """The guarantees whose stories have not had their views yet."""
    slots: dict[int, list[int]] = {}
    rules = {}
    for slot in config.slots.values():
        for rule in slot.rules:
            if rule.kind == GUARANTEE.name:
                rules[rule.id] = rule
                slots.setdefault(rule.id, []).append(slot.id)
    found = set()
    for pk, rule in rules.items():
        kind, _, name = rule.story.partition(":")
        topic = Article.objects.filter(topic__site_id=config.site, topic__name=name)
        articles = topic.values("cms_id") if kind == "t" else [name]
        views = StoryMinute.objects.filter(
            slot_id__in=slots[pk], time__gt=rule.starts - 60, article__in=articles, muted=False
        )
        if (views.aggregate(total=Sum("views"))["total"] or 0) < rule.value:
            found.add(pk)
    return frozenset(found)
