"""Filling one page's slots together. Picks and the dashboard's previews both run this."""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

from experiments.core.served import Served
from experiments.engine.relevance.features import PageView
from experiments.serving.catalogue import Candidate
from experiments.serving.context import NO_CONTEXT, Context
from experiments.serving.draws import Draws, Placement
from experiments.serving.pools import Pool
from experiments.serving.reader_history import ReaderHistory
from experiments.serving.sampler import SlotSampler
from experiments.serving.site_config import EDITORS, BucketSpec, SlotSpec
from experiments.serving.slot_filling import fill
from experiments.serving.snapshot import SiteSnapshot

_NO_PAGE = PageView()
_NO_PINS: dict[int, Candidate] = {}
_PINS, _TURN = attrgetter("pins"), attrgetter("turn")
_AGE = attrgetter("slot.id")  # a story pinned in two slots goes to the same one on every page


class SharedDraw(NamedTuple):
    """What a cached page already shows in a slot."""

    bucket: BucketSpec
    placements: list[Placement]
    served: Served
    binding: bool  # the page cannot be rearranged, whichever bucket its reader is in


@dataclass(slots=True)
class FilledSlot:
    pool: Pool
    bucket: BucketSpec
    segment: int
    placements: list[Placement]
    excluded: int = 0  # what the first draw had to leave out
    shared: SharedDraw | None = None


def _claim_pins(pool: Pool, taken: set[str], left_out: Container[str]) -> dict[int, Candidate]:
    pins = {}
    for position, pinned in pool.pins.items():
        if pinned.story.id not in taken and pinned.story.id not in left_out:
            taken.add(pinned.story.id)
            pins[position] = pinned
    return pins


def _draws(
    site: SiteSnapshot, samplers: list[SlotSampler], view: PageView, personal: bool = True
) -> Mapping[SlotSampler, Draws | None]:
    """Slots that go by the same knowledge of the page view are ranked together."""
    found: dict[SlotSampler, Draws | None] = {}
    own, for_all = [], []
    for sampler in samplers:
        if not sampler.ranked:
            found[sampler] = sampler.plain()
        elif personal and sampler.bucket.personal:
            own.append(sampler)
        else:
            for_all.append(sampler)
    if own:
        found |= site.draws(tuple(own), view)
    if for_all:  # what is true of the page, whoever reads it
        page = PageView(view.page, "", "", view.section) if view.page or view.section else _NO_PAGE
        found |= site.draws(tuple(for_all), page)
    return found


def fill_page(
    site: SiteSnapshot,
    pools: list[Pool],
    bucket_in: Callable[[SlotSpec], BucketSpec],
    segment_in: Callable[[str], int],
    now: float,
    history: ReaderHistory | None = None,
    shared: Mapping[Pool, SharedDraw] | None = None,
    context: Context = NO_CONTEXT,
) -> list[FilledSlot]:
    """For a reader with this bucket in each slot, and this segment in each segmentation.

    The slots come back in the order in which they chose. Nothing here waits on a database.
    """
    observing = site.config.observe_only
    view, left_out, _ = context
    taken: set[str] = set()
    # Pins are claimed first, so that no slot above draws a pinned story.
    claimed = {}
    for pool in () if observing else sorted(filter(_PINS, pools), key=_AGE):
        unwanted = left_out.get(pool.slot.name, ())
        claimed[pool] = _claim_pins(pool, set() if pool.slot.allow_repeats else taken, unwanted)
    # So are stories that stand where they are in any case.
    filled, drawing, samplers = [], [], []
    common: dict[SlotSampler, SlotSampler] = {}  # for the positions that are the same for all
    for pool in sorted(pools, key=_TURN):
        slot = pool.slot
        bucket = EDITORS if observing or pool.frozen else bucket_in(slot)
        draw = shared.get(pool) if shared else None
        if draw and not draw.binding and (stories := left_out.get(slot.name)):
            draw = None if any(p.candidate.story.id in stories for p in draw.placements) else draw
        if draw and (draw.binding or draw.bucket == bucket):
            filled.append(FilledSlot(pool, draw.bucket, 0, draw.placements, 0, draw))
            if not slot.allow_repeats:
                taken.update([placement.candidate.story.id for placement in draw.placements])
            continue
        if pool.held and not slot.allow_repeats:
            taken.update([candidate.story.id for candidate in pool.held.values()])
        segment = segment_in(bucket.segmentation) if bucket.segmentation else 0
        wider = site.widened(pool, view.page, now) if bucket.uses_context else pool
        samplers.append(sampler := site.sampler(wider, bucket, segment, now))
        drawing.append((pool, bucket, segment, sampler))
        # The editors' order, which stands in for a failing policy, has other candidates.
        if slot.same_first and sampler.optimised:
            for_all = site.sampler(wider, bucket, 0, now)
            common[sampler] = for_all if for_all.optimised else sampler

    draws = _draws(site, samplers, view)
    for_everyone = _draws(site, [*common.values()], view, personal=False) if common else draws
    for pool, bucket, segment, sampler in drawing:
        pins = claimed.get(pool, _NO_PINS)
        alone = observing or pool.slot.allow_repeats
        excluded = {pinned.story.id for pinned in pins.values()} if alone else taken
        if left_out and (stories := left_out.get(pool.slot.name)):
            excluded = excluded.union(stories)
        own = draws[sampler]
        first = for_everyone[common[sampler]] if sampler in common else own
        placements, ruled_out = fill(sampler, own, first, pins, excluded, history)
        if not alone and sampler is not samplers[-1]:
            for placement in placements:
                taken.add(placement.candidate.story.id)
        filled.append(FilledSlot(pool, bucket, segment, placements, ruled_out))
    return filled
