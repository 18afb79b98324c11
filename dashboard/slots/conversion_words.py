"""What a slot has learned about conversions, in an editor's words."""

from django.template.defaultfilters import pluralize

from dashboard.shell.formats import number
from experiments.engine.policies.base import Story
from experiments.engine.policies.conversions import ClickValues, ConversionBeliefs
from experiments.serving.snapshot import SiteSnapshot

NOTABLE = 0.1  # a smaller difference is not mentioned
NONE_YET = (
    "No conversion has been credited to this slot yet. Until one is, it goes by clicks, and "
    "favours stories that are read for longer."
)


def _learned(live: SiteSnapshot, slot: str) -> ClickValues | None:
    """Of the bucket that knows most. None unless the goal counts conversions."""
    spec = live.config.slots.get(slot)
    beliefs = [live.beliefs(bucket) for bucket in spec.range_buckets] if spec else []
    found = [each.values for each in beliefs if isinstance(each, ConversionBeliefs)]
    return max(found, key=lambda values: values.conversions, default=None)


def about_slot(live: SiteSnapshot, slot: str) -> str:
    if not (values := _learned(live, slot)):
        return ""
    if not (count := round(values.conversions)):
        return NONE_YET
    sections = {name: values.table[1, column] for name, column in values.sections.items() if name}
    best, worst = (pick(sections, key=sections.__getitem__, default="") for pick in (max, min))
    text = f"It is going by about {number(count)} recent conversion{pluralize(count)}."
    if best and sections[best] > (1 + 2 * NOTABLE) * sections[worst]:
        return f"{text} Clicks seem to convert best in {best}, and least in {worst}."
    return f"{text} So far, no section clearly converts better than another."


def about_story(live: SiteSnapshot, slot: str, story: Story) -> list[str]:
    if not (values := _learned(live, slot)):
        return []
    if not round(values.conversions):
        return [NONE_YET]
    section, reading, own = factors = values.of([story])[1:, 0]
    causes = {"its section": section, "how long it is read": reading, "its own conversions": own}
    notable = [f"{name} ({x - 1:+.0%})" for name, x in causes.items() if abs(x - 1) >= NOTABLE]
    if not notable:
        return ["A click on it is expected to convert about as often as on other stories."]
    return [
        f"A click on it is expected to convert {factors.prod():.1f} times as often as usual, going "
        f"by {' and '.join(notable)}."
    ]
