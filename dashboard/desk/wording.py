"""An editor's words for a slot's goal and for its callers."""

from django.utils.text import Truncator

from experiments.engine.goals import GOALS
from experiments.serving.callers import SlotCaller
from experiments.serving.catalogue import Catalogue
from newsroom.folding import caseless
from newsroom.models import Article, Slot
from newsroom.slot_filters import Condition, field_text
from newsroom.wording import counted


def goal_words(slot: Slot) -> str:
    return GOALS[slot.goal].column_label.lower()


def own_words(article: Article, condition: Condition) -> str:
    """What the article has instead of what the slot asks for, to follow that."""
    if condition.kind == "fields":
        name = caseless(condition.field)
        own = [field_text(v) for key, v in article.fields.items() if caseless(key) == name]
        return f"; for this story it is {own[0] if own else 'not set'}"
    words = {
        "sections": ("is in", "is in no section"),
        "tags": ("is tagged", "has no tags"),
        "authors": ("is by", "has no author"),
    }
    if condition.kind not in words:
        return "; this story is not"
    verb, without = words[condition.kind]
    listed = Truncator(", ".join(getattr(article, condition.kind))).chars(200)
    return f"; this story {f'{verb} {listed}' if listed else without}"


def caller_words(caller: SlotCaller, catalogue: Catalogue) -> str:
    if caller.cards is None:
        return "Pages and apps that it fills from the latest stories"
    if not caller.cards:
        return "Pages with no cards of their own"
    first, count = catalogue.candidate(caller.cards[0]), len(caller.cards)
    title = Truncator(first.title or first.id).chars(40)
    return f"Pages with {counted(count, 'card')} of their own, starting with “{title}”"
