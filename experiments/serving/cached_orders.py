"""An order that many readers share for some seconds, so that their page can be cached.

Only the draw is shared. Each reader's browser still gets a bucket and a token of its own, and is
rearranged unless that is the bucket which drew the order. So the holdout and experiments stay
randomised by page view, and the logged propensities are those of the draw that was shown.
"""

from itertools import repeat
from typing import NamedTuple

import orjson

from experiments.core import counters
from experiments.core.served import Reason, Served
from experiments.serving import tokens
from experiments.serving.context import Context
from experiments.serving.draws import Placement
from experiments.serving.page import SharedDraw
from experiments.serving.pools import Pool
from experiments.serving.site_config import EDITORS, SlotSpec
from experiments.serving.snapshot import SiteSnapshot
from newsroom import limits

GRACE = 30  # seconds for the page to reach its last reader


class CachedOrder(NamedTuple):
    until: float
    cards: list[str]  # in the editors' order
    served: Served


def as_cards(site: SiteSnapshot, pool: Pool, context: Context, now: float) -> Pool:
    """The same candidates as a page's own cards, which is how browsers will offer them."""
    if (cards := pool.cards) is None:
        slot, left_out = pool.slot, context.left_out.get(pool.slot.name, ())
        own = [card for card in pool.candidates if card.story.id not in left_out]
        spare = [card for card in pool.reserve if card.story.id not in left_out]
        own += spare[: len(pool.candidates) - len(own)]
        pins = list(pool.pins.values())
        if all(bucket.uses_context for bucket in slot.range_buckets):
            beyond = site.widened(pool, context.view.page, now).candidates[len(pool.candidates) :]
            own += beyond[: max(limits.CANDIDATES - len(own) - len(pins), 0)]
        cards = tuple(card.id for card in (*own, *pins) if card.story.id not in left_out)
    shown = dict.fromkeys(card for card in cards if card not in pool.hidden)
    return site.pool(pool.slot, tuple(shown), now)


def seal(site: SiteSnapshot, pool: Pool, served: bytes, now: float, seconds: int) -> str:
    body = orjson.dumps([seconds, pool.cards, served.rstrip(b"\0").decode()])
    return site.signer.sign(tokens.ORDER, int(now), 0, pool.slot.id, 0, body)


def unseal(site: SiteSnapshot, slot: SlotSpec, text: str, now: float) -> CachedOrder:
    """Raises BadToken."""
    token = site.signer.verify(text, now)
    if token.kind != tokens.ORDER or token.slot != slot.id:
        raise tokens.BadToken("bad_token")
    seconds, cards, served = orjson.loads(token.body)
    return CachedOrder(token.time + seconds + GRACE, cards, Served.parse(served))


def resume(
    site: SiteSnapshot,
    slot: SlotSpec,
    order: CachedOrder,
    offered: tuple[str, ...],
    marks: str,
    now: float,
) -> tuple[Pool, SharedDraw | None]:
    """The pool of a page that shows this order, and the draw for as long as that holds."""
    served, mark_of = order.served, dict(zip(offered, marks, strict=False))
    cards = tuple(dict.fromkeys([*(card for card in order.cards if card in offered), *offered]))
    pool = site.pool(slot, cards, now, "".join(mark_of.get(card, "") for card in cards))
    # A page that cannot show the editors' order has no holdout. This must not depend on the reader.
    incomplete = not set(order.cards) <= set(offered)
    binding = incomplete or bool(pool.positions and not pool.positions.uniform)
    if binding:
        why = "incomplete" if incomplete else "shapes"
        counters.add(site.id, "order_fixed", f"{slot.name}:{why}")
    pinned = {shown.article for shown in served.shown if shown.reason == Reason.PINNED}
    unchanged = (served.phase, served.candidates) == (slot.phase, pool.digest)
    unchanged = unchanged and pinned == {card.id for card in pool.pins.values()}
    if not binding and not (unchanged and now < order.until):
        return pool, None
    bucket = next((bucket for bucket in slot.range_buckets if bucket.id == served.bucket), EDITORS)
    placements = [
        Placement(
            site.config.candidate(shown.article),
            0,
            shown.propensity,
            Reason(shown.reason),
            trace,
        )
        for shown, trace in zip(served.shown, served.traces or repeat(""), strict=False)
        if shown.article in offered and shown.article not in pool.hidden
    ]
    return pool, SharedDraw(bucket, placements, served, binding)
