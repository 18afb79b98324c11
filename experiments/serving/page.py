"""Filling one page's slots together. Picks and the dashboard's previews both run this."""

from collections.abc import Callable, Container, Mapping
from operator import attrgetter
from typing import NamedTuple

from experiments.core.served import Served
from experiments.engine.relevance.features import PageView
from experiments.serving.catalogue import Candidate
from experiments.serving.context import NO_CONTEXT, Context
from experiments.serving.draws import Placement
from experiments.serving.pools import Pool
from experiments.serving.reader_history import ReaderHistory
from experiments.serving.site_config import EDITORS, BucketSpec, SlotSpec
from experiments.serving.slot_filling import fill
from experiments.serving.snapshot import SiteSnapshot

_TURN = attrgetter("turn")
_AGE = attrgetter("slot.id")  # a story pinned in two slots goes to the same one on every page


class SharedDraw(NamedTuple):
    """What a cached page already shows in a slot."""

    bucket: BucketSpec
    placements: list[Placement]
    served: Served
    binding: bool  # the page cannot be rearranged, whichever bucket its reader is in


class FilledSlot(NamedTuple):
    pool: Pool
    bucket: BucketSpec
    segment: int
    placements: list[Placement]
    shared: SharedDraw | None = None


def _claim_pins(pool: Pool, taken: set[str], left_out: Container[str]) -> dict[int, Candidate]:
    pins = {}
    for position, pinned in pool.pins.items():
        if pinned.story.id not in taken and pinned.story.id not in left_out:
            taken.add(pinned.story.id)
            pins[position] = pinned
    return pins


def _for_all(view: PageView) -> PageView:
    """What is true of the page, whoever reads it."""
    return PageView(page=view.page, section=view.section)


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
    claimed = {
        pool: _claim_pins(
            pool, set() if pool.slot.allow_repeats else taken, left_out.get(pool.slot.name, ())
        )
        for pool in (sorted(pools, key=_AGE) if len(pools) > 1 else pools)
        if pool.pins and not observing
    }
    # So are stories that stand where they are in any case.
    filled = []
    drawing = []
    for pool in sorted(pools, key=_TURN):
        bucket = EDITORS if observing or pool.frozen else bucket_in(pool.slot)
        draw = shared.get(pool) if shared else None
        if draw and not draw.binding and (stories := left_out.get(pool.slot.name)):
            draw = None if any(p.candidate.story.id in stories for p in draw.placements) else draw
        if draw and (draw.binding or draw.bucket == bucket):
            filled.append(FilledSlot(pool, draw.bucket, 0, draw.placements, draw))
            standing = [placement.candidate for placement in draw.placements]
        else:
            drawing.append((pool, bucket))
            standing = [*pool.held.values()]
        if standing and not pool.slot.allow_repeats:
            taken.update([candidate.story.id for candidate in standing])
    for pool, bucket in drawing:
        segment = segment_in(bucket.segmentation) if bucket.segmentation else 0
        pins = claimed.get(pool, {})
        alone = observing or pool.slot.allow_repeats
        excluded = {pinned.story.id for pinned in pins.values()} if alone else taken
        if stories := left_out.get(pool.slot.name):
            excluded = excluded.union(stories)
        wider = site.widened(pool, view.page, now) if bucket.uses_context else pool
        sampler = site.sampler(wider, bucket, segment, now)
        own = common = sampler.draws(view if bucket.personal else _for_all(view))
        if pool.slot.same_first and sampler.optimised:
            for_all = site.sampler(wider, bucket, 0, now)
            # The editors' order, which stands in for a failing policy, has other candidates.
            common = for_all.draws(_for_all(view)) if for_all.optimised else own
        placements = fill(sampler, own, common, pins, excluded, history)
        if not alone and len(pools) > 1:
            taken.update([placement.candidate.story.id for placement in placements])
        filled.append(FilledSlot(pool, bucket, segment, placements))
    return filled
