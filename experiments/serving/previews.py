"""What readers get at this moment, found by drawing pages that count nowhere."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property, partial

from django.db.models import Sum

from experiments.core.segmentation_keys import GENERAL
from experiments.core.served import Reason
from experiments.models import AudienceHour, Pick
from experiments.serving import snapshot
from experiments.serving.assignment import bucket_at
from experiments.serving.catalogue import Candidate
from experiments.serving.config_loader import last_offered, load_site_config
from experiments.serving.model_state import ModelState
from experiments.serving.page import fill_page
from experiments.serving.pools import Pool
from experiments.serving.site_config import BucketSpec, SlotSpec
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

    candidate: Candidate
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
    articles: dict[str, ArticlePreview]
    beside: list[str]  # the other slots on its page

    @cached_property
    def usual(self) -> dict[str, int]:
        """The page that most readers see: each article's position on it."""
        found: dict[str, int] = {}
        for position in range(1, self.pool.slot.size + 1):
            free = [p for p in self.articles.values() if p.share and p.candidate.id not in found]
            if free:
                upto = range(1, position + 1)
                pinned = self.pool.pins.get(position - 1)
                best = max(
                    free, key=lambda p: (p.candidate == pinned, sum(p.positions[n] for n in upto))
                )
                found[best.candidate.id] = position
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


def _readers(slots: list[int], audience: PreviewAudience, now: float) -> list[Counter[str]]:
    """For each draw, the reader's segment by segmentation, which is 0 unless named."""
    if audience != PreviewAudience():
        return [Counter({audience.segmentation: audience.segment})] * DRAWS
    rows = AudienceHour.objects.filter(slot_id__in=slots, time__gte=now - 7200)
    pages = dict(rows.values_list("segment").annotate(Sum("pages")))
    readers: list[Counter[str]] = []
    total, passed = sum(pages.values()), 0
    for segment, count in pages.items() if total else ():
        passed += count
        readers += [Counter({GENERAL: segment})] * (round(DRAWS * passed / total) - len(readers))
    return readers or [Counter()] * DRAWS


def _bucket(audience: PreviewAudience, draw: int, slot: SlotSpec) -> BucketSpec:
    if audience.holdout or slot.holdout == 1:
        return slot.holdout_bucket
    return bucket_at(slot, draw * _GOLDEN % 1)


def draw_pages(
    live: SiteSnapshot, wanted: set[int], audience: PreviewAudience, now: float
) -> dict[int, SlotPreview]:
    """By slot id: the `wanted` slots, and those that share a page with them."""
    specs = {slot.id: slot for slot in live.config.slots.values()}
    readers = _readers(list(specs), audience, now)
    previews = {}
    for group in _pages(list(specs), now):
        if wanted.isdisjoint(group):
            continue
        pools = [live.pool(specs[pk], last_offered(pk, now), now) for pk in group]
        for pool in pools:
            articles = {c.id: ArticlePreview(c) for c in pool.stories(latest=True)}
            beside = [other.slot.name for other in pools if other is not pool]
            previews[pool.slot.id] = SlotPreview(pool, articles, beside)
        counts: Counter[tuple[int, int, Candidate, Reason]] = Counter()
        for draw, segments in enumerate(readers):
            bucket_in = partial(_bucket, audience, draw)
            for filled in fill_page(live, pools, bucket_in, segments.__getitem__, now):
                for position, placed in enumerate(filled.placements, 1):
                    counts[filled.pool.slot.id, position, placed.candidate, placed.reason] += 1
        for (slot, position, candidate, reason), count in counts.items():
            article = previews[slot].articles.setdefault(candidate.id, ArticlePreview(candidate))
            article.positions[position] += count
            article.reasons[reason] += count
    return previews
