"""Answering one page's slots together."""

from random import getrandbits
from typing import Any

import orjson

from experiments.core import counters
from experiments.core.segmentation_keys import GENERAL
from experiments.core.served import Reason
from experiments.serving import tokens
from experiments.serving.assignment import bucket_for, variant_for
from experiments.serving.pools import Pool
from experiments.serving.reader_history import ReaderHistoryFile
from experiments.serving.site_config import EDITORS, Candidate
from experiments.serving.slot_filling import fill
from experiments.serving.snapshot import SiteSnapshot

_REASONS = [reason.name.lower() for reason in Reason]


def claim_pins(pools: list[Pool], taken: set[str]) -> dict[int, dict[int, Candidate]]:
    """Each slot's pins. They are claimed first, so that no slot above draws a pinned story."""
    claimed = {}
    for pool in pools:
        own = set() if pool.slot.allow_repeats else taken
        pins = {}
        for position, card in pool.pins.items():
            if card.story.id not in own:
                own.add(card.story.id)
                pins[position] = card
        claimed[pool.serial] = pins
    return claimed


def pick_page(
    site: SiteSnapshot,
    memory: ReaderHistoryFile,
    pools: list[Pool],
    reader: int,
    device: int,
    now: float,
    crawler: bool = False,
) -> dict[str, Any]:
    """The reply for each slot, by name. Nothing here waits on a database or the network."""
    page, second = getrandbits(63), int(now)
    observing = site.edition.observe_only
    variants = {} if observing or crawler else site.frame.variants
    audience = site.segment(GENERAL, reader) if reader else 0
    seen = None
    if reader and (variants or any(pool.slot.remember_readers for pool in pools)):
        seen = memory.recall(reader, now)
    taken: set[str] = set()
    claimed = {} if observing else claim_pins([pool for pool in pools if pool.pins], taken)
    replies: dict[str, Any] = {}
    several = len(pools) > 1
    if several:
        replies = dict.fromkeys([pool.slot.name for pool in pools])
        # A slot with nothing to spare chooses first, or the others could leave it empty.
        pools = sorted(pools, key=lambda pool: len(pool.cards) if pool.tight else 1 << 30)

    for pool in pools:
        slot = pool.slot
        if crawler or observing or pool.frozen:
            bucket, phase = EDITORS, 0
        else:
            bucket, phase = bucket_for(slot, reader or page), slot.phase
        segment = 0
        if reader and (name := bucket.segmentation):
            segment = audience if name == GENERAL else site.segment(name, reader)
        pins = claimed.get(pool.serial, {})
        alone = slot.allow_repeats or observing
        barred = {card.story.id for card in pins.values()} if alone else taken
        placed = fill(site.layout(pool, bucket, segment, now), pins, barred, seen)
        if several and not alone:
            taken.update([option.card.story.id for option in placed])

        articles = []
        shown: list[tuple[Any, ...]] = []
        left_out = None
        for card, _, chance, reason, out in placed:
            if left_out is None:
                left_out = out
            article: dict[str, Any] = {
                "id": card.id,
                "title": card.title,
                "url": card.url,
                "image_url": card.image_url,
                "section": card.story.section,
                "reason": _REASONS[reason],
            }
            record: tuple[Any, ...] = (card.id, _brief(chance), reason)
            if card.id in variants:
                variant, share = variant_for(variants[card.id], reader, seen)
                article["title"] = variant.title or card.title
                if variant.image_url:
                    article |= {"image_url": variant.image_url, "variant_image": True}
                article["variant"] = str(variant.id)
                record += (variant.id, _brief(share))
            articles.append(article)
            shown.append(record)

        sign = site.signer.sign
        reply = replies[slot.name] = {"bucket": bucket.name, "articles": articles}
        if crawler:
            reply["token"] = sign(tokens.UNCOUNTED, second, 0, slot.id, 0, b"")
        else:
            served = (phase, bucket.id, segment, audience, device, pool.digest, shown)
            body = orjson.dumps((*served, f"{left_out:x}") if left_out else served)
            reply["token"] = sign(tokens.PICK, second, page, slot.id, reader, body)
            reply["ref"] = sign(tokens.REFERENCE, second, page, slot.id, 0, b"")
            counters.add(site.id, "pick", slot.name)
            counters.used_candidates(slot.id, pool.digest, pool.ids, pool.offered)
        if pool.offered:
            reply["withdrawn"] = pool.hidden
            reply["unknown"] = pool.unknown
    return replies


def _brief(chance: float) -> float:
    """Short in JSON, and still exact enough to divide by."""
    return int(chance * 1e6 + 0.5) / 1e6 if chance > 0.01 else float(f"{chance:.4g}")
