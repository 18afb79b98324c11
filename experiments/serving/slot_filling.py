"""Filling one slot, position by position."""

from experiments.core.served import Reason
from experiments.serving.catalogue import Candidate
from experiments.serving.draws import Draws, Placement
from experiments.serving.reader_history import ReaderHistory, article_digest
from experiments.serving.sampler import SlotSampler


def fill(
    sampler: SlotSampler,
    own: Draws | None,
    common: Draws | None,
    pins: dict[int, Candidate],
    taken: set[str],
    history: ReaderHistory | None = None,
) -> list[Placement]:
    """Draw a slot's stories, none of them in `taken`, which must hold the pinned stories.

    `own` is for this reader, and `common` for the positions that are the same for all.
    Every rule acts before the draw, so each recorded propensity is the true one.
    """
    pool, ranker, same_first = sampler.pool, sampler.ranker, sampler.pool.slot.same_first
    everything = sampler.everything
    excluded = sampler.mask(taken) if taken else 0
    kept: dict[int, Placement] = {}
    demoted = 0
    remembered = history if sampler.optimised and pool.slot.remember_readers else None
    shown = 0
    if ranker and (pins or pool.held):
        shown = sampler.mask({c.story.id for c in (*pins.values(), *pool.held.values())})

    placed: list[Placement] = []
    misfits = sampler.misfits
    for position in range(len(misfits) or pool.slot.size):
        if remembered and position == same_first:
            kept, demoted = _from_history(sampler, remembered, pins, excluded)
            held_back = sum(placement.bit for placement in kept.values())
            excluded, shown = excluded | held_back, shown | held_back
        placement = kept.get(position) if kept else None
        if position in pins:
            placement = Placement(pins[position], 0, 1.0, Reason.PINNED)
        elif position in pool.held:
            placement = Placement(pool.held[position], 0, 1.0, Reason.HELD)
        if placement:
            if placed or misfits or placement.candidate.story.id not in pool.never_lead:
                if ranker and own:
                    bit = sampler.bits.get(placement.candidate.story.id, 0)
                    placement = placement._replace(trace=own.trace(bit, len(placed)))
                placed.append(placement)
            continue
        ruled_out = excluded if placed else excluded | sampler.never_lead
        if misfits and (ruled_out := ruled_out | misfits[position]) == everything:
            placed.append(_left_over(sampler, position, [*placed, *kept.values()], pins))
            excluded |= placed[-1].bit
            continue
        if ruled_out == everything or not (own and common):
            if spare := _backfill(sampler, placed, taken):
                placed.append(spare)
            continue
        # Caps, demotions and the rule against one subject give way rather than leave a hole.
        if sampler.capped:
            fixed = [*pins.values(), *(o.candidate for o in kept.values())]
            over = sampler.over_cap([*{o.candidate for o in placed}.union(fixed)])
            if ruled_out | over != everything:
                ruled_out |= over
        if demoted and ruled_out | demoted != everything:
            ruled_out |= demoted
        if ranker and shown and (alike := ruled_out | ranker.crowded(shown)) != everything:
            ruled_out = alike
        draws = common if position < same_first else own
        placement = draws.draw(len(placed), ruled_out, position == sampler.last_free)
        if draws is not own:  # a trace tells how likely this reader is to click
            placement = placement._replace(trace=own.trace(placement.bit, len(placed)))
        placed.append(placement)
        excluded |= placement.bit
        shown |= placement.bit
    return placed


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
    places, to_demote = history.of_slot(sampler.pool.slot.id)
    kept: dict[int, Placement] = {}
    demoted = 0
    for index, candidate in enumerate(sampler.candidates):
        digest, bit = article_digest(candidate.id), 1 << index
        if digest in to_demote:
            demoted |= bit
        position = places.get(digest)
        if position is None or excluded & bit or position in pins:
            continue
        if position < sampler.pool.slot.same_first:
            continue
        if sampler.misfits and (
            position >= len(sampler.misfits) or sampler.misfits[position] & bit
        ):
            continue
        if position < sampler.pool.slot.size and not (position == 0 and sampler.never_lead & bit):
            kept[position] = Placement(candidate, bit, 1.0, Reason.KEPT)
    return kept, demoted
