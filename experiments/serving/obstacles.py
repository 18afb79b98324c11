"""Which pins and rules keep a story out of a slot, or down in it.

The page is drawn again without them, so the answer is always the serving code's own.
"""

from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from experiments.serving.catalogue import Candidate
from experiments.serving.pools import Pool
from experiments.serving.previews import DRAWS, SlotPreview
from experiments.serving.site_config import PinSpec, RuleSpec
from newsroom.rule_kinds import BLOCK, FREEZE, NEVER_LEAD, RULE_KINDS, SECTION_CAP
from newsroom.slot_filters import label

MATTERS = 0.2  # of readers, well above the noise between two draws
MATTERS_IF_OUT = 0.05  # for a story that nobody gets
MOST_OF_IT = 0.8  # of the gain, which the controls that are named must account for

Control = PinSpec | RuleSpec


class Obstacles(NamedTuple):
    controls: list[Control]
    position: int  # without them it would stand here or higher,
    share: float  # for this share of readers


def _may_hinder(rule: RuleSpec, article: Candidate) -> bool:
    if rule.kind == SECTION_CAP.name:
        return not rule.section or label("sections", rule.section) in article.labels
    if rule.kind == FREEZE.name:
        return True
    weight = RULE_KINDS[rule.kind].weight
    lowers = rule.kind in (NEVER_LEAD.name, BLOCK.name) or bool(
        weight and weight(rule.value, 1) < 1
    )
    return lowers == (rule.story == article.story.id)


def _reach(preview: SlotPreview, article: Candidate) -> list[float]:
    """The share of readers who get it at each position or higher."""
    own = preview.articles.get(article.id)
    places = range(1, preview.pool.slot.size + 1)
    return list(accumulate(own.positions[n] / DRAWS if own else 0 for n in places))


def obstacles(preview: SlotPreview, article: Candidate) -> Obstacles | None:
    """None of the controls can be left in place without losing most of what the story gains."""
    pool, page = preview.pool, preview.page
    slot, present = pool.slot, {"", *pool.by_story()}
    # Interrupted ones too, which would resume if the newer were lifted.
    pins = [pin for pin in slot.pins if pin.article != article.id]
    rules = [r for r in slot.rules if r.story in present and _may_hinder(r, article)]
    controls: list[Control] = [] if pool.observed else [*pins, *rules]
    suspects = [control for control in controls if control.starts <= page.now < control.until]

    def reach_without(lifted: list[Control]) -> list[float]:
        pins = [pin for pin in slot.pins if pin not in lifted]
        rules = [rule for rule in slot.rules if rule not in lifted]
        spec = replace(slot, pins=pins, rules=rules)
        changed = Pool(page.live.config, spec, pool.cards, page.now, pool.shapes)
        pools = [changed if other is pool else other for other in page.pools]
        return _reach(replace(page, pools=pools).draw()[slot.id], article)

    now = _reach(preview, article)
    if not suspects or now[0] > 1 - MATTERS:
        return None
    freed = reach_without(suspects)
    gains = [after - before for after, before in zip(freed, now, strict=True)]
    if max(gains) < (MATTERS if now[-1] else MATTERS_IF_OUT):
        return None
    place = next(n for n, gain in enumerate(gains) if gain >= MOST_OF_IT * max(gains))
    needed, share = suspects, freed[place]
    for control in suspects:
        if rest := [other for other in needed if other is not control]:
            reach = reach_without(rest)[place]
            if reach - now[place] >= MOST_OF_IT * gains[place]:
                needed, share = rest, reach
    return Obstacles(needed, place + 1, share)
