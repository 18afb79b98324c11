"""An editor's words for a slot's goal and for its callers."""

from django.template.defaultfilters import pluralize
from django.utils.text import Truncator

from experiments.engine.goals import GOALS
from experiments.serving.callers import SlotCaller
from experiments.serving.catalogue import Catalogue
from newsroom.models import Slot


def goal_words(slot: Slot) -> str:
    return GOALS[slot.goal].column_label.lower()


def caller_words(caller: SlotCaller, catalogue: Catalogue) -> str:
    if caller.cards is None:
        return "Pages and apps that it fills from the latest stories"
    if not caller.cards:
        return "Pages with no cards of their own"
    first, count = catalogue.candidate(caller.cards[0]), len(caller.cards)
    title = Truncator(first.title or first.id).chars(40)
    return f"Pages with {count} card{pluralize(count)} of their own, starting with “{title}”"
