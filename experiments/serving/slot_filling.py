"""Filling one slot, position by position."""

from dataclasses import replace

from experiments.core.served import Reason
from experiments.serving.catalogue import Candidate
from experiments.serving.draws import Draws, Placement
from experiments.serving.reader_history import ReaderHistory
from experiments.serving.sampler import SlotSampler

_HELD, _PINNED = Reason.HELD, Reason.PINNED  # an enum's members are slow to look up


def fill(
    sampler: SlotSampler,
    own: Draws | None,
    common: Draws | None,
    pins: dict[int, Candidate],
    taken: set[str],
    history: ReaderHistory | None = None,
) -> tuple[list[Placement], int]:
    """Draw a slot's stories, none of them in `taken`, which must hold the pinned stories.

    With them comes what the first draw had to leave out.
    `own` is for this reader, and `common` for the positions that are the same for all.
    Every rule acts before the draw, so each recorded propensity is the true one.
    """
    pool, everything, misfits = sampler.pool, sampler.everything, sampler.misfits
    same_first, last_free, caps = pool.slot.same_first, sampler.last_free, sampler.caps
    crowded = own.crowded if own else None
    excluded = sampler.mask(taken) if taken else 0
    remembered = history if history and sampler.optimised and pool.slot.remember_readers else None
    fixed: dict[int, Placement] = {}  # by position: what needs no draw
    shown = demoted = tally = 0
    if pins or pool.held:
        for reason, standing in ((_HELD, pool.held), (_PINNED, pins)):
            for position, candidate in standing.items():
                fixed[position] = Placement(candidate, 0, 1.0, reason)
                shown |= sampler.bits.get(candidate.story.id, 0)
        if caps is not None:
            tally = sum(map(caps.step, {each.candidate for each in fixed.values()}))

    placed: list[Placement] = []
    at_first = None
    for position in sampler.positions:
        if remembered and position == same_first:
            kept, demoted = _from_history(sampler, remembered, pins, excluded)
            for placement in kept.values():
                excluded, shown = excluded | placement.bit, shown | placement.bit
                tally += 0 if caps is None else caps.step(placement.candidate)
            fixed = kept | fixed
        if position in fixed:
            placement = fixed[position]
            if placed or misfits or placement.candidate.story.id not in pool.never_lead:
                if own:
                    bit = sampler.bits.get(placement.candidate.story.id, 0)
                    placement = own.standing(placement, bit, len(placed))
                placed.append(placement)
            continue
        ruled_out = excluded if placed else excluded | sampler.never_lead
        if misfits and (ruled_out := ruled_out | misfits[position]) == everything:
            standing_by = [each for each in fixed.values() if each.reason == Reason.KEPT]
            placement = _left_over(sampler, position, [*placed, *standing_by], pins)
        elif ruled_out == everything or not (own and common):
            if not (spare := _backfill(sampler, placed, taken)):
                continue
            placement = spare
        else:
            # Caps, demotions and the rule against one subject give way rather than leave a hole.
            if tally and (capped := ruled_out | caps[tally]) != everything:  # type: ignore[index]
                ruled_out = capped
            if demoted and ruled_out | demoted != everything:
                ruled_out |= demoted
            if (
                shown
                and crowded is not None
                and (alike := ruled_out | crowded[shown]) != everything
            ):
                ruled_out = alike
            draws = common if position < same_first else own
            placement = draws.draw(len(placed), ruled_out, position == last_free)
            if draws is not own:  # a trace tells how likely this reader is to click
                trace, _ = own.explain(placement.bit.bit_length() - 1, len(placed))
                placement = replace(placement, trace=trace)
            if at_first is None:
                at_first = ruled_out
            shown |= placement.bit
        placed.append(placement)
        excluded |= placement.bit
        if caps is not None and position < last_free:
            tally += caps.steps.get(placement.candidate.id) or caps.step(placement.candidate)
    return placed, at_first or 0


def _left_over(
    sampler: SlotSampler, position: int, placed: list[Placement], pins: dict[int, Candidate]
) -> Placement:
    """No card of this position's shape competes, but one of them still stands there."""
    assert sampler.pool.positions
    used = {*pins.values(), *(placement.candidate for placement in placed)}
    ids = {candidate.id for candidate in used}
    card = next(c for c in sampler.pool.positions.cards_for(position) if c.id not in ids)
    bit = sum(1 << index for index, other in enumerate(sampler.candidates) if other.id == card.id)
    return Placement(card, bit, 1.0, Reason.HELD)


def _backfill(sampler: SlotSampler, placed: list[Placement], taken: set[str]) -> Placement | None:
    used = taken.union(sampler.bits, [placement.candidate.story.id for placement in placed])
    if not placed:
        used |= sampler.pool.never_lead
    for candidate in sampler.pool.reserve:
        if candidate.story.id not in used:
            return Placement(candidate, 0, 1.0, Reason.BACKFILL)
    return None


def _from_history(
    sampler: SlotSampler, history: ReaderHistory, pins: dict[int, Candidate], excluded: int
) -> tuple[dict[int, Placement], int]:
    """Where this visit already saw which stories, and the stories to demote."""
    slot, bits, misfits = sampler.pool.slot, sampler.by_key(), sampler.misfits
    kept: dict[int, Placement] = {}
    for position, key in history.places.get(slot.id, {}).items():
        bit = bits.get(key, 0) & ~excluded
        if not bit or position in pins or not slot.same_first <= position < slot.size:
            continue
        if misfits and (position >= len(misfits) or misfits[position] & bit):
            continue
        if position or not sampler.never_lead & bit:
            candidate = sampler.candidates[bit.bit_length() - 1]
            kept[position] = Placement(candidate, bit, 1.0, Reason.KEPT)
            excluded |= bit
    return kept, sum([bits[key] for key in history.done if key in bits])
