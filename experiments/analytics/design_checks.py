"""What a site's page design keeps Abovefold from doing, and how to change that."""

from collections import Counter
from collections.abc import Iterator

from experiments.analytics.installation_check import LISTED, Check, HealthCounts
from experiments.models import CandidateSet
from experiments.serving.positions import FIXED, FREE
from newsroom.models import Site

_HOW_TO_FREE = (
    "Cards trade places only with cards of their own shape. If a class is all that sets these "
    'apart, let it stay with the position: data-abovefold-keep="lead" on the list. Otherwise put '
    '<template data-abovefold-position="1"> and another for "rest" in the list.'
)
_ORDER_FAULTS = {
    "incomplete": "the page lacks some of the cards in “rest”",
    "shapes": "not all of its cards can trade places, or the script came too late",
}


def _listed(positions: list[int]) -> str:
    return f"position{'s' * (len(positions) > 1)} {', '.join(map(str, positions))}"


def _limits_of(shapes: str, size: int) -> str:
    counts = Counter(shapes)
    picked = list(enumerate(shapes[:size], 1))
    held = [position for position, shape in picked if counts[shape] == 1]
    findings = [f"{_listed(held)} {'are' if held[1:] else 'is'} held"] if held else []
    if len(shapes) - len(held) > max(counts.values()):
        for shape in dict.fromkeys(shape for _, shape in picked if counts[shape] > 1):
            positions = [position for position, other in picked if other == shape]
            cards = f"{counts[shape]} of its {len(shapes)} cards"
            findings.append(f"{_listed(positions)} can take only {cards}")
    return "; ".join(findings)


def _positions(site: Site, since: float) -> Iterator[Check]:
    findings, templated = [], False
    slots = {slot.pk: slot for slot in site.slots.all()}
    used = CandidateSet.objects.filter(slot_id__in=slots, last_used__gte=since, offered=True)
    # Cards that were fixed because one reader had seen them say nothing about the design.
    rows = used.exclude(shapes__contains=FIXED).order_by("last_used", "first_used")
    for pk, shapes in dict(rows.values_list("slot_id", "shapes")).items():
        if shapes and (limits := _limits_of(shapes, slots[pk].size)):
            findings.append(f"In {slots[pk]}, {limits}.")
            templated |= FREE in shapes
    if findings:
        also = " A template with a picture takes only stories that have one." if templated else ""
        finding = " ".join(findings[:LISTED])
        yield Check("positions", "Positions free", "warn", finding, _HOW_TO_FREE + also)


def design_checks(site: Site, counts: HealthCounts, since: float) -> Iterator[Check]:
    """They are shown only while they fail."""
    yield from _positions(site, since)
    if unchanged := [article for article, _ in counts["unchanged"].most_common(LISTED)]:
        yield Check(
            "headlines",
            "Headlines found",
            "warn",
            f"The headline or picture under test was not found for sure in cards of "
            f"{', '.join(unchanged)}. They were left alone, and count for no variant.",
            "Mark each headline with data-abovefold-title, or give the slot a selector for it.",
        )
    if fixed := [detail.rpartition(":") for detail in counts["order_fixed"]]:
        why = " ".join(f"In {slot}, {_ORDER_FAULTS[cause]}." for slot, _, cause in fixed[:LISTED])
        yield Check(
            "orders",
            "Holdout on cached pages",
            "warn",
            f"Some cached pages cannot show the editors’ order, and so measure no lift. {why}",
            "Render every card of the order in one shape, or give the positions templates.",
        )
