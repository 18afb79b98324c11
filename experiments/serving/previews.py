"""What readers get at this moment, found by drawing pages that count nowhere."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from django.db.models import Sum

from experiments.core.segmentation_keys import GENERAL
from experiments.core.served import Reason
from experiments.models import AudienceHour, Pick
from experiments.serving import snapshot
from experiments.serving.config_loader import last_offered, load_site_config
from experiments.serving.model_state import ModelState
from experiments.serving.page import claim_pins
from experiments.serving.pools import Pool
from experiments.serving.sampler import SlotSampler
from experiments.serving.site_config import EDITORS, BucketSpec, Candidate
from experiments.serving.slot_filling import fill
from experiments.serving.snapshot import SiteSnapshot
from newsroom.models import Site

DRAWS = 300
_GOLDEN = 0.6180339887  # spreads the draws evenly over buckets, whatever their segments


@dataclass(frozen=True)
class PreviewAudience:
    """Whose page to draw. By default everyone's outside the holdout, as they come."""

    segmentation: str = ""
    segment: int = 0
    holdout: bool = False


@dataclass
class ArticlePreview:
    """Where one article lands in one slot."""

    card: Candidate
    positions: Counter[int] = field(default_factory=Counter)  # from 1
    reasons: Counter[Reason] = field(default_factory=Counter)

    @property
    def share(self) -> float:
        return self.positions.total() / DRAWS

    @property
    def reason(self) -> Reason | None:
        return self.reasons.most_common(1)[0][0] if self.reasons else None


@dataclass
class SlotPreview:
    pool: Pool
    placings: dict[str, ArticlePreview]
    beside: list[str]  # the other slots on its page

    @cached_property
    def usual(self) -> dict[str, int]:
        """The page that most readers see: each article's position on it."""
        found: dict[str, int] = {}
        for position in range(1, self.pool.slot.size + 1):
            free = [p for p in self.placings.values() if p.share and p.card.id not in found]
            if free:
                upto = range(1, position + 1)
                pinned = self.pool.pins.get(position - 1)
                best = max(
                    free, key=lambda p: (p.card == pinned, sum(p.positions[n] for n in upto))
                )
                found[best.card.id] = position
        return found


def live_site(site: Site) -> SiteSnapshot:
    """This worker's snapshot; until it has one, the editors' order."""
    loaded = snapshot.current.sites.get(site.pk) if snapshot.current else None
    return loaded or SiteSnapshot(load_site_config(site), ModelState(0))


def _pages(slots: list[int], now: float) -> list[list[int]]:
    """Which slots share a page, going by the latest page views. Each slot is in one group."""
    recent = Pick.objects.filter(time__gte=now - 900, slot_id__in=slots).order_by("-time")
    seen: dict[int, set[int]] = defaultdict(set)
    for page, slot in recent.values_list("page", "slot_id")[:400]:
        seen[page].add(slot)
    groups, left = [], set(slots)
    for together, _ in Counter(map(frozenset, seen.values())).most_common():
        if together <= left:
            groups.append(sorted(together))
            left -= together
    return groups + [[slot] for slot in left]


def _crowd(slots: list[int], audience: PreviewAudience, now: float) -> list[Mapping[str, int]]:
    """For each draw, the reader's segment by segmentation."""
    if audience != PreviewAudience():
        return [{audience.segmentation: audience.segment}] * DRAWS
    rows = AudienceHour.objects.filter(slot_id__in=slots, time__gte=now - 7200)
    pages = dict(rows.values_list("segment").annotate(Sum("pages")))
    crowd: list[Mapping[str, int]] = []
    total, passed = sum(pages.values()), 0
    for segment, count in pages.items() if total else ():
        passed += count
        crowd += [{GENERAL: segment}] * (round(DRAWS * passed / total) - len(crowd))
    return crowd or [{}] * DRAWS


def _bucket(pool: Pool, observing: bool, audience: PreviewAudience, draw: int) -> BucketSpec:
    slot = pool.slot
    if observing or pool.frozen:
        return EDITORS
    if audience.holdout or slot.holdout == 1:
        return slot.holdout_bucket
    place = draw * _GOLDEN % 1
    ranges = zip(slot.range_ends, slot.range_buckets, strict=True)
    return next((bucket for end, bucket in ranges if place < end), slot.range_buckets[-1])


def draw_pages(
    live: SiteSnapshot, wanted: set[int], audience: PreviewAudience, now: float
) -> dict[int, SlotPreview]:
    """By slot id: the `wanted` slots, and those that share a page with them."""
    specs = {slot.id: slot for slot in live.edition.slots.values()}
    observing = live.edition.observe_only
    crowd = _crowd(list(specs), audience, now)
    drawn = {}
    for group in _pages(list(specs), now):
        if wanted.isdisjoint(group):
            continue
        pools = [live.pool(specs[pk], last_offered(pk, now), now) for pk in group]
        pinned: set[str] = set()
        claimed = {} if observing else claim_pins(pools, pinned)
        pools.sort(key=lambda pool: len(pool.cards) if pool.tight else 1 << 30)
        layouts: dict[tuple[int, int, int], SlotSampler] = {}
        counts: Counter[tuple[int, int, Candidate, Reason]] = Counter()
        for draw, reader in enumerate(crowd):
            taken = set(pinned)
            for pool in pools:
                bucket = _bucket(pool, observing, audience, draw)
                key = (pool.slot.id, bucket.id, reader.get(bucket.segmentation, 0))
                if key not in layouts:
                    layouts[key] = live.layout(pool, bucket, key[2], now)
                pins = claimed.get(pool.serial, {})
                alone = pool.slot.allow_repeats or observing
                placed = fill(
                    layouts[key], pins, {c.story.id for c in pins.values()} if alone else taken
                )
                for position, option in enumerate(placed, 1):
                    counts[pool.slot.id, position, option.card, option.reason] += 1
                if not alone:
                    taken.update([option.card.story.id for option in placed])
        for pool in pools:
            placings = {card.id: ArticlePreview(card) for card in pool.stories(latest=True)}
            drawn[pool.slot.id] = SlotPreview(
                pool, placings, [p.slot.name for p in pools if p is not pool]
            )
        for (slot, position, card, reason), count in counts.items():
            placing = drawn[slot].placings.setdefault(card.id, ArticlePreview(card))
            placing.positions[position] += count
            placing.reasons[reason] += count
    return drawn
