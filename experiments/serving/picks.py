"""A reader's page: what each slot shows, and the tokens that record it."""

from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from random import getrandbits, random
from typing import NamedTuple, TypedDict

from experiments.core.segmentation_keys import GENERAL
from experiments.core.served import Device, Served, served_body
from experiments.engine.relevance.features import PageView
from experiments.serving import cached_orders, tokens
from experiments.serving.assignment import bucket_at, bucket_for, variant_for
from experiments.serving.context import NO_CONTEXT, Context
from experiments.serving.page import SharedDraw, fill_page
from experiments.serving.picked_articles import PickedArticle, article_of, described, with_variant
from experiments.serving.pools import Pool
from experiments.serving.positions import FREE
from experiments.serving.reader_history import ReaderHistoryFile
from experiments.serving.site_config import EDITORS, BucketSpec, SlotSpec
from experiments.serving.snapshot import SiteSnapshot
from experiments.serving.variants import PageTests, draw_variants

_ARTICLE = attrgetter("candidate.id")
_DEVICES = [device.name.lower() for device in Device]
_ONLY_DEVICE = [Context(PageView(device=name)) for name in _DEVICES]


class SlotPick(TypedDict, total=False):
    bucket: str
    articles: list[PickedArticle]
    token: str
    ref: str
    order: str
    rest: list[PickedArticle]
    layout: list[str | None]
    shapes: str
    ids: dict[str, str]
    withdrawn: list[str]
    unknown: list[str]


class PageOptions(NamedTuple):
    """What a caller asks for besides its picks."""

    cards: Sequence[str] | None = None  # outside its slots; given if it shows variants itself
    details: bool = False
    cache: int = 0  # seconds


def pick_page(
    site: SiteSnapshot,
    histories: ReaderHistoryFile,
    pools: list[Pool],
    reader: int,
    device: int,
    now: float,
    crawler: bool = False,
    options: PageOptions = PageOptions(),  # noqa: B008
    shared: Mapping[Pool, SharedDraw] | None = None,
    context: Context = NO_CONTEXT,
) -> tuple[dict[str, SlotPick], PageTests | None]:
    """Each slot's reply, by name, and the variants for a page that shows them itself."""
    page, second, sign = getrandbits(63), int(now), site.signer.sign
    cards, details, cache = options
    live = site.state.variants if site.config.tests_headlines and not (crawler or cache) else {}
    variants = live if cards is None else {}
    general_segment = site.segment(GENERAL, reader) if reader else 0
    remembers = personal = False
    for pool in pools if reader else ():
        remembers |= pool.slot.remember_readers
        personal |= pool.slot.is_personal
    history = histories.load(reader, now) if remembers or (reader and live) else None
    reads = site.knowledge.reads.load(reader) if personal and site.knowledge.reads else None
    if context is NO_CONTEXT and reads is None and not cache:
        context = _ONLY_DEVICE[device]
    elif not cache:  # a cached order is for readers on any device
        view = PageView(*context.view[:4], _DEVICES[device], () if reads is None else reads)
        context = Context(view, context.left_out, context.on_article)

    def bucket_in(slot: SlotSpec) -> BucketSpec:
        if cache and slot.holdout < 1:
            return bucket_at(slot, random())
        return EDITORS if crawler else bucket_for(slot, reader or page)

    def segment_in(name: str) -> int:
        return site.segment(name, reader) if reader and name != GENERAL else general_segment

    left_out = context.left_out
    replies: dict[str, SlotPick] = {pool.slot.name: {} for pool in pools}
    for filled in fill_page(site, pools, bucket_in, segment_in, now, history, shared, context):
        pool, bucket, draw = filled.pool, filled.bucket, filled.shared
        slot, placements = pool.slot, filled.placements
        if left_out and (stories := left_out.get(slot.name)):  # the page's design holds its card
            placements = [p for p in placements if p.candidate.story.id not in stories]
        articles, shown, traces = [], [], []
        for placed in placements:
            if not (both := placed.described):
                both = described(placed.candidate, placed.propensity, placed.reason, placed.because)
                placed.described = both
            if variants and (tested_as := variants.get(placed.candidate.id)):
                both = with_variant(both, *variant_for(tested_as, reader, history))
            articles.append(both[0])
            shown.append(both[1])
            traces.append(placed.trace)

        phase = 0 if bucket is EDITORS else slot.phase
        mask = f"{filled.excluded:x}" if filled.excluded else "0"
        head = phase, bucket.id, filled.segment, general_segment, device, pool.digest
        if draw:
            drawn, mask = draw.served, draw.served.excluded
            phase = 0 if draw.binding else phase
            head = phase, drawn.bucket, drawn.segment, general_segment, device, drawn.candidates
        body = served_body(
            head, shown, mask, 1 if draw else 0, traces if bucket.uses_context else ()
        )
        reply = replies[slot.name]
        reply["bucket"], reply["articles"] = bucket.name, articles
        if cache:
            reply["order"] = cached_orders.seal(site, pool, body, now, cache)
        elif crawler:
            reply["token"] = sign(tokens.UNCOUNTED, second, 0, slot.id, 0, b"")
        else:
            reply["token"] = sign(tokens.PICK, second, page, slot.id, reader, body)
            reply["ref"] = sign(tokens.REFERENCE, second, page, slot.id, 0, b"")
        if pool.offered or details:
            stands = draw.binding if draw else False
            describe_cards(site, pool, map(_ARTICLE, filled.placements), reply, options, stands)

    if not live or cards is None:
        return replies, None
    on_page = {
        pool: pool.cards or [article["id"] for article in replies[pool.slot.name]["articles"]]
        for pool in pools
    }
    in_slots = [card for listed in on_page.values() for card in listed]
    tested, under_test = draw_variants(site, [*in_slots, *cards], reader, history, now)
    if not tested:
        return replies, None
    # The phase names the goal: that of the first slot with a story under test.
    phase = next((p.slot.phase for p in pools if not live.keys().isdisjoint(on_page[p])), 0)
    body = Served(phase, 0, 0, general_segment, device, 0, under_test).dump()
    return replies, {
        "token": sign(tokens.PICK, second, page, tokens.NO_SLOT, reader, body),
        "ref": sign(tokens.REFERENCE, second, page, tokens.NO_SLOT, 0, b""),
        "articles": tested,
    }


def describe_cards(
    site: SiteSnapshot,
    pool: Pool,
    picks: Iterable[str],
    reply: SlotPick,
    options: PageOptions,
    stands: bool,
) -> None:
    """What becomes of the page's own cards besides the picks, and the articles' details."""
    if pool.offered:
        reply["withdrawn"], reply["unknown"] = pool.hidden, pool.unknown
    if not (pool.positions or options.details or options.cache):
        return
    positions, catalogue, picks = pool.positions, site.config.catalogue, [*picks]
    if positions and not stands:
        reply["layout"] = positions.layout(picks)
    if positions and positions.marks:
        reply["shapes"] = positions.marks
    fills_templates = options.details and positions and FREE in positions.shapes
    if pool.offered and (options.cache or fills_templates):
        rest = [card for card in pool.cards or () if card not in picks and card not in pool.hidden]
        reply["rest"] = [*map(article_of, catalogue.candidates(rest))]
    if options.details:
        reply["articles"] = [article.copy() for article in reply["articles"]]
        for article in (*reply["articles"], *reply.get("rest", ())):
            article.update(catalogue.details(article["id"]))  # type: ignore[typeddict-item]
