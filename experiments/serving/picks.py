"""A reader's page: what each slot shows, and the tokens that record it."""

from random import getrandbits
from typing import NotRequired, TypedDict

from experiments.core.segmentation_keys import GENERAL
from experiments.core.served import Reason, Served, Shown
from experiments.serving import tokens
from experiments.serving.assignment import bucket_for, variant_for
from experiments.serving.page import fill_page
from experiments.serving.pools import Pool
from experiments.serving.reader_history import ReaderHistoryFile
from experiments.serving.site_config import EDITORS, BucketSpec, SlotSpec
from experiments.serving.snapshot import SiteSnapshot

_REASONS = [reason.name.lower() for reason in Reason]


class PickedArticle(TypedDict):
    id: str
    title: str
    url: str
    image_url: str
    section: str
    reason: str
    variant: NotRequired[str]
    variant_image: NotRequired[bool]


class SlotPick(TypedDict, total=False):
    bucket: str
    articles: list[PickedArticle]
    token: str
    ref: str
    withdrawn: list[str]
    unknown: list[str]


def pick_page(
    site: SiteSnapshot,
    histories: ReaderHistoryFile,
    pools: list[Pool],
    reader: int,
    device: int,
    now: float,
    crawler: bool = False,
) -> dict[str, SlotPick]:
    """The reply for each slot, by name."""
    page, second, sign = getrandbits(63), int(now), site.signer.sign
    variants = {} if site.config.observe_only or crawler else site.state.variants
    general_segment = site.segment(GENERAL, reader) if reader else 0
    history = None
    if reader and (variants or any(pool.slot.remember_readers for pool in pools)):
        history = histories.load(reader, now)

    def bucket_in(slot: SlotSpec) -> BucketSpec:
        return EDITORS if crawler else bucket_for(slot, reader or page)

    def segment_in(name: str) -> int:
        return site.segment(name, reader) if reader and name != GENERAL else general_segment

    replies: dict[str, SlotPick] = {pool.slot.name: {} for pool in pools}
    for pool, bucket, segment, placements in fill_page(
        site, pools, bucket_in, segment_in, now, history
    ):
        slot, reply = pool.slot, replies[pool.slot.name]
        articles, shown = [], []
        first_excluded = None
        for candidate, _, propensity, reason, excluded in placements:
            if first_excluded is None:
                first_excluded = excluded
            article: PickedArticle = {
                "id": candidate.id,
                "title": candidate.title,
                "url": candidate.url,
                "image_url": candidate.image_url,
                "section": candidate.story.section,
                "reason": _REASONS[reason],
            }
            if candidate.id in variants:
                variant, share = variant_for(variants[candidate.id], reader, history)
                article["title"] = variant.title or candidate.title
                if variant.image_url:
                    article["image_url"], article["variant_image"] = variant.image_url, True
                article["variant"] = str(variant.id)
                shown.append(
                    Shown(candidate.id, _round(propensity), reason, variant.id, _round(share))
                )
            else:
                shown.append(Shown(candidate.id, _round(propensity), reason))
            articles.append(article)

        reply["bucket"], reply["articles"] = bucket.name, articles
        if crawler:
            reply["token"] = sign(tokens.UNCOUNTED, second, 0, slot.id, 0, b"")
        else:
            phase, mask = 0 if bucket is EDITORS else slot.phase, f"{first_excluded or 0:x}"
            served = Served(
                phase, bucket.id, segment, general_segment, device, pool.digest, shown, mask
            )
            reply["token"] = sign(tokens.PICK, second, page, slot.id, reader, served.dump())
            reply["ref"] = sign(tokens.REFERENCE, second, page, slot.id, 0, b"")
        if pool.offered:
            reply["withdrawn"], reply["unknown"] = pool.hidden, pool.unknown
    return replies


def _round(propensity: float) -> float:
    """Short in JSON, and still exact enough to divide by."""
    return int(propensity * 1e6 + 0.5) / 1e6 if propensity > 0.01 else float(f"{propensity:.4g}")
