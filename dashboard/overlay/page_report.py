"""One page as the overlay shows it: each slot's order, each card's badge, and the variants."""

from collections.abc import Mapping, Sequence
from hashlib import blake2b
from typing import Any

from django.db.models import F

from dashboard.desk.previewing import reader_choices
from dashboard.overlay.badges import loose_badge, slot_badge
from dashboard.shell.formats import number, percent
from experiments.analytics.recent_ctr import RecentCtr
from experiments.api.public import picks_query
from experiments.api.public.page_pools import page_pools
from experiments.headlines.live_variants import served_variants
from experiments.headlines.reports import tested_counts
from experiments.serving import previews
from experiments.serving.callers import SlotCaller
from experiments.serving.catalogue import Candidate
from experiments.serving.picked_articles import article_of
from experiments.serving.picks import PageOptions, SlotPick, describe_cards
from experiments.serving.pools import Pool
from experiments.serving.previews import Previewer, SlotPreview
from experiments.serving.snapshot import SiteSnapshot
from newsroom.models import Site

_NO_CARDS = picks_query.PicksQuery((), None, False, PageOptions(), "")


def _stamp(pools: list[Pool], asked: object) -> str:
    """It changes with what editors decide and not with what is learned, so that cards stay put."""
    decided = [
        (pool.slot.size, pool.slot.phase, pool.observed, pool.hidden, pool.rules)
        + tuple((position, pinned.id) for position, pinned in pool.pins.items())
        + (() if pool.offered else tuple(pool.ids))
        for pool in pools
    ]
    return blake2b(repr((asked, decided)).encode(), digest_size=8).hexdigest()


def _as_served(
    live: SiteSnapshot, pool: Pool, callers: list[SlotCaller], shown: Sequence[str], now: float
) -> Pool:
    """The page does not say which cards its server offered, but the slot's callers do."""
    for caller in callers:
        if caller.cards and set(shown) <= set(caller.cards):
            return live.pool(pool.slot, caller.cards, now, caller.shapes)
    return pool


def _pick(live: SiteSnapshot, preview: SlotPreview, options: PageOptions) -> SlotPick:
    """As in the reply to a reader, so that the snippet's own code can arrange it."""
    cards = [preview.articles[article].candidate for article in preview.usual]
    reply: SlotPick = {"articles": [*map(article_of, cards)]}
    describe_cards(live, preview.pool, [*preview.usual], reply, options, stands=False)
    return reply


def _tests(site: Site, cards: list[Candidate], now: float) -> dict[str, object]:
    public = {card.id: card for card in cards if card.is_public(now)}
    served = served_variants(site.pk).filter(test__article__cms_id__in=public)
    variants = list(served.select_related("test").annotate(story=F("test__article__cms_id")))
    counts = tested_counts(variants)
    found: dict[str, Any] = {}
    for variant in variants:
        test, card = variant.test, public[variant.story]
        views, _ = counts.get(variant.pk, (0, 0))
        about = {"original_title": card.title, "url": card.url, "running": not test.ended_at}
        found.setdefault(card.id, {**about, "variants": []})["variants"].append(
            {
                "title": variant.title,
                "image_url": variant.image_url,
                "kept": variant.pk == test.kept_id,
                "words": f"Shown to {percent(variant.share, 0)}, {number(views)} views",
            }
        )
    return found


def page_report(
    site: Site, text: str, reader: str, stamp: str, shown: Mapping[str, Sequence[str]], now: float
) -> dict[str, object]:
    """For the page whose query to GET /picks would be `text`, and whose slots have the cards
    `shown`. It is to be arranged anew if the `stamp` in the report is another."""
    live, readers = previews.live_site(site), reader_choices(site)
    reader = reader if reader in readers else ""
    of_view, rest = picks_query.take_view(text)
    query = picks_query.parse(rest) if text else _NO_CARDS
    context, pools, templates, _, _, ids = page_pools(live, query, of_view, "", False, now)
    served = {s.name for s in query.slots if (s.candidates, s.fallback, s.links) == (None,) * 3}
    previewer = Previewer(live, readers[reader][1], now, context)
    pools = [
        _as_served(live, pool, previewer.callers[pool.slot.id], shown.get(pool.slot.name, ()), now)
        if pool.slot.name in served
        else pool
        for pool in pools
    ]
    drawn = previewer.draw(pools)
    new_stamp = _stamp([*pools, *templates], (text, reader))
    catalogue, slots = live.config.catalogue, {}
    on_page = list(loose := catalogue.candidates(query.options.cards or ()))
    for slot in site.slots.filter(pk__in=drawn):
        preview = drawn[slot.pk]
        pick = _pick(live, preview, query.options)
        now_shown = list(shown.get(slot.name, ()))
        stays = stamp == new_stamp or slot.name in served
        picked = now_shown[: slot.size] if stays else [*preview.usual]
        places = {article: place for place, article in enumerate(picked, 1)}
        listed = dict.fromkeys([*picked, *now_shown, *(preview.pool.cards or ())])
        on_page += (cards := catalogue.candidates([*listed]))
        rates = RecentCtr(slot.pk, site.zone, now)
        badges = {c.id: slot_badge(slot, preview, rates, c, places.get(c.id)) for c in cards}
        slots[slot.name] = {**pick, "ids": ids.get(slot.name), "badges": badges}
    for pool in templates:
        slots[pool.slot.name]["withdrawn"] = pool.hidden
    return {
        "stamp": new_stamp,
        "reader": reader,
        "readers": [(key, label) for key, (label, _) in readers.items()],
        "observe": live.config.observe_only,
        "selectors": live.config.selectors,
        "slots": slots,
        "cards": {card.id: loose_badge(card, now) for card in loose},
        "tests": _tests(site, on_page, now),
    }
