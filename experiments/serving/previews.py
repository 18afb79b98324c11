"""What readers get at this moment, found by drawing pages that count nowhere."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property, partial

from django.db.models import Sum

from experiments.core.segmentation_keys import GENERAL
from experiments.core.served import Reason
from experiments.engine.keys import article_key
from experiments.engine.relevance.features import MAX_READS, REASONS, Feature
from experiments.models import AudienceHour
from experiments.serving import snapshot
from experiments.serving.assignment import bucket_at
from experiments.serving.callers import SlotCaller, slot_callers
from experiments.serving.catalogue import Candidate
from experiments.serving.config_loader import load_site_config
from experiments.serving.context import Context, page_context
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
    page: str = ""  # the article being read
    source: str = ""
    region: str = ""
    section: str = ""
    reads: tuple[str, ...] = ()  # articles, newest first


@dataclass
class ArticlePreview:
    """Where one article lands in one slot."""

    candidate: Candidate
    positions: Counter[int] = field(default_factory=Counter)  # from 1
    reasons: Counter[Reason] = field(default_factory=Counter)
    because: str = ""  # what lifted it most, in an editor's words

    @property
    def share(self) -> float:
        return self.positions.total() / DRAWS

    @property
    def reason(self) -> Reason | None:
        return self.reasons.most_common(1)[0][0] if self.reasons else None


@dataclass(eq=False, repr=False)
class SlotPreview:
    pool: Pool
    articles: dict[str, ArticlePreview]
    page: "PreviewPage"
    beside: list["SlotPreview"] = field(default_factory=list)  # the other slots on its page
    turn: int = 0  # in which the page's slots chose
    beyond_pool: frozenset[str] = frozenset()  # articles that compete as read next, or surging

    @cached_property
    def usual(self) -> dict[str, int]:
        """The page that most readers see: each article's position on it."""
        pool, found = self.pool, dict[str, int]()
        before = [] if pool.slot.allow_repeats or pool.observed else self.beside
        taken = {
            other.articles[article].candidate.story.id
            for other in before
            if other.turn < self.turn and not other.pool.slot.allow_repeats
            for article in other.usual
        }
        for index in range(pool.slot.size):
            ranks = {
                article: (
                    own.candidate == pool.pins.get(index),
                    own.candidate.story.id not in taken,
                    sum(own.positions[n + 1] for n in range(index + 1)),
                )
                for article, own in self.articles.items()
                if own.share and article not in found and pool.fits(own.candidate, index)
            }
            if not ranks:
                break
            found[max(ranks, key=ranks.__getitem__)] = index + 1
        return found


def live_site(site: Site) -> SiteSnapshot:
    """This worker's snapshot; until it has one, the editors' order."""
    loaded = snapshot.current.sites.get(site.pk) if snapshot.current else None
    if not loaded:
        return SiteSnapshot(load_site_config(site), ModelState(0), seed=0)
    return SiteSnapshot(loaded.config, loaded.state, loaded, seed=0)


def _readers(slots: list[int], audience: PreviewAudience, now: float) -> list[Counter[str]]:
    """For each draw, the reader's segment by segmentation, which is 0 unless named."""
    if audience.segmentation or audience.holdout or audience.reads:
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


@dataclass(frozen=True)
class PreviewPage:
    live: SiteSnapshot
    pools: list[Pool]
    audience: PreviewAudience
    readers: list[Counter[str]]
    now: float
    context: Context

    def _beyond(self, pool: Pool) -> frozenset[str]:
        if self.audience.holdout or not any(b.uses_context for b in pool.slot.range_buckets):
            return frozenset()
        wider = self.live.widened(pool, self.context.view.page, self.now)
        return frozenset(candidate.id for candidate in wider.candidates).difference(pool.ids)

    def draw(self) -> dict[int, SlotPreview]:
        """By slot id."""
        previews = {
            pool.slot.id: SlotPreview(
                pool, {c.id: ArticlePreview(c) for c in pool.stories(latest=True)}, self
            )
            for pool in self.pools
        }
        counts: Counter[tuple[int, int, Candidate, Reason]] = Counter()
        lifts: Counter[tuple[int, str, Feature]] = Counter()
        for draw, segments in enumerate(self.readers):
            bucket_in = partial(_bucket, self.audience, draw)
            page = fill_page(
                self.live,
                self.pools,
                bucket_in,
                segments.__getitem__,
                self.now,
                context=self.context,
            )
            for turn, filled in enumerate(page):
                previews[filled.pool.slot.id].turn = turn
                for position, placed in enumerate(filled.placements, 1):
                    counts[filled.pool.slot.id, position, placed.candidate, placed.reason] += 1
                    if placed.because is not None:
                        lifts[filled.pool.slot.id, placed.candidate.id, placed.because] += 1
        for (slot, position, candidate, reason), count in counts.items():
            article = previews[slot].articles.setdefault(candidate.id, ArticlePreview(candidate))
            article.positions[position] += count
            article.reasons[reason] += count
        for (slot, cms_id, feature), _ in reversed(lifts.most_common()):
            previews[slot].articles[cms_id].because = REASONS[feature]
        for preview in previews.values():
            preview.beyond_pool = self._beyond(preview.pool)
            preview.beside = [other for other in previews.values() if other is not preview]
        return previews


def _context(live: SiteSnapshot, audience: PreviewAudience, now: float) -> Context:
    labels = {"source": audience.source, "region": audience.region, "section": audience.section}
    context = page_context(live, now, live.config.slots, audience.page, "", {}, **labels)
    reads = tuple(map(article_key, audience.reads[:MAX_READS]))
    return context._replace(view=context.view._replace(reads=reads))


class Previewer:
    """Draws pages for one audience. A real page's `context` stands in for the audience's own."""

    def __init__(
        self,
        live: SiteSnapshot,
        audience: PreviewAudience,
        now: float,
        context: Context | None = None,
    ) -> None:
        self._live, self._audience, self._now = live, audience, now
        self._specs = {slot.id: slot for slot in live.config.slots.values()}
        self._readers = _readers(list(self._specs), audience, now)
        self._context = context or _context(live, audience, now)
        self._drawn: dict[tuple[SlotCaller, ...], dict[int, SlotPreview]] = {}

    @cached_property
    def callers(self) -> dict[int, list[SlotCaller]]:
        return slot_callers(self._live.config, self._now)

    def draw(self, pools: list[Pool]) -> dict[int, SlotPreview]:
        """By slot id."""
        who = self._audience, self._readers
        return PreviewPage(self._live, pools, *who, self._now, self._context).draw()

    def _pool(self, caller: SlotCaller) -> Pool:
        slot, context = self._specs[caller.slot], self._context
        if caller.cards is None and not context.on_article:
            return self._live.section_pool(slot, self._audience.section, self._now)
        return self._live.pool(slot, caller.cards, self._now, caller.shapes)

    def of(self, caller: SlotCaller) -> SlotPreview:
        """On its usual page, which is drawn once."""
        if (together := tuple(caller.page)) not in self._drawn:
            self._drawn[together] = self.draw([*map(self._pool, together)])
        return self._drawn[together][caller.slot]
