"""Filling one slot, position by position."""

from bisect import bisect
from random import random

from experiments.core.served import Reason
from experiments.serving.reader_history import ReaderHistory
from experiments.serving.sampler import Placement, SlotSampler
from experiments.serving.site_config import Candidate


def fill(
    layout: SlotSampler,
    pins: dict[int, Candidate],
    taken: set[str],
    reader: ReaderHistory | None = None,
) -> list[Placement]:
    """Draw a slot's stories, none of them in `taken`, which must hold the pinned stories.

    Every rule acts before the draw, so each recorded chance is the true one.
    """
    pool = layout.pool
    everything = layout.everything
    barred = layout.mask(taken) if taken else 0
    kept: dict[int, Placement] = {}
    stale = 0
    if reader and layout.steered and pool.slot.remember_readers:
        kept, stale = _recall(layout, reader, pins, barred)
        barred |= sum(option.bit for option in kept.values())

    placed: list[Placement] = []
    for position in range(pool.slot.size):
        option = kept.get(position) if kept else None
        if position in pins:
            option = Placement(pins[position], 0, 1.0, Reason.PINNED)
        if option:
            if placed or option.card.story.id not in pool.never_lead:
                placed.append(option)
            continue
        out = barred if placed else barred | layout.never_lead
        if out == everything:
            if spare := _backfill(layout, placed, taken):
                placed.append(spare)
            continue
        # Caps and demotions give way rather than leave a hole.
        if layout.capped:
            fixed = [*pins.values(), *(o.card for o in kept.values())]
            over = layout.over_cap([*{o.card for o in placed}.union(fixed)])
            if out | over != everything:
                out |= over
        if stale and out | stale != everything:
            out |= stale
        ends, options = layout.table(len(placed), out, position == layout.last_free)
        option = options[bisect(ends, random())]
        placed.append(option)
        barred |= option.bit
    return placed


def _backfill(layout: SlotSampler, placed: list[Placement], taken: set[str]) -> Placement | None:
    used = taken.union(layout.bits, [option.card.story.id for option in placed])
    if not placed:
        used |= layout.pool.never_lead
    for card in layout.pool.reserve:
        if card.story.id not in used:
            return Placement(card, 0, 1.0, Reason.BACKFILL)
    return None


def _recall(
    layout: SlotSampler, reader: ReaderHistory, pins: dict[int, Candidate], barred: int
) -> tuple[dict[int, Placement], int]:
    """Where this visit already saw which stories, and the stories that the reader is done with."""
    places, done = reader.of_slot(layout.pool.slot.id)
    kept: dict[int, Placement] = {}
    stale = 0
    for index, card in enumerate(layout.cards):
        mark, bit = reader.mark(card.id), 1 << index
        if mark in done:
            stale |= bit
        position = places.get(mark)
        if position is None or barred & bit or position in pins:
            continue
        if position < layout.pool.slot.size and not (position == 0 and layout.never_lead & bit):
            kept[position] = Placement(card, bit, 1.0, Reason.KEPT)
    return kept, stale
