from django.db.models import Sum

from experiments.models import StoryMinute
from experiments.serving.site_config import SiteConfig


def owed(edition: SiteConfig) -> frozenset[int]:
    """The guarantees whose stories have not had their views yet."""
    slots: dict[int, list[int]] = {}
    rules = {}
    for slot in edition.slots.values():
        for rule in slot.rules:
            if rule.kind == "guarantee":
                rules[rule.id] = rule
                slots.setdefault(rule.id, []).append(slot.id)
    unmet = set()
    for pk, rule in rules.items():
        articles = [card.id for card in edition.cards.values() if card.story.id == rule.story]
        views = StoryMinute.objects.filter(
            slot_id__in=slots[pk], time__gt=rule.starts - 60, article__in=articles, muted=False
        )
        if (views.aggregate(total=Sum("views"))["total"] or 0) < rule.value:
            unmet.add(pk)
    return frozenset(unmet)
