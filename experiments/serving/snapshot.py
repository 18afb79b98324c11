"""The snapshot in a web worker's memory."""

import logging
import math
import pickle
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from experiments.core import counters
from experiments.engine.policies import make_policy
from experiments.engine.policies.base import Beliefs
from experiments.engine.relevance.features import PageView, Weights
from experiments.serving import snapshot_files
from experiments.serving.draws import Draws
from experiments.serving.knowledge import NO_KNOWLEDGE, SiteKnowledge
from experiments.serving.links import id_of_link, ids_of_links
from experiments.serving.model_state import ModelState
from experiments.serving.page_ranker import PageRanker
from experiments.serving.pools import Pool, within_section
from experiments.serving.reader_history import ReaderHistoryFile
from experiments.serving.recent import Recent
from experiments.serving.sampler import SlotSampler
from experiments.serving.site_config import EDITORS, BucketSpec, SiteConfig, SlotSpec
from experiments.serving.tokens import Signer

# Callers choose the candidate sets and the pages, so these caches are bounded.
MAX_POOLS = 256
MAX_PAGES = 256
MAX_SAMPLERS = 256
IDLE_SECONDS = 300  # without a pick, after which a site's next state starts with them empty

log = logging.getLogger(__name__)

_EDITORIAL = make_policy("editorial").beliefs(0, [], 1)


_NOTHING_LEARNED = Weights()


class _Caches:
    """What holds for as long as the config does. Each kind is apart, so none pushes out another."""

    def __init__(self) -> None:
        self.used_at = math.inf
        self.own: dict[int, Pool] = {}
        self.offered = Recent[tuple[int, tuple[str, ...], str], Pool](MAX_POOLS)
        self.sections = Recent[tuple[int, str], Pool](MAX_POOLS)
        self.widened = Recent[tuple[int, str], Pool](MAX_PAGES)
        self.links = Recent[tuple[str, ...], dict[str, str]](MAX_POOLS)
        self.addresses = Recent[str, str](MAX_PAGES)


class SiteSnapshot:
    def __init__(
        self,
        config: SiteConfig,
        state: ModelState,
        before: "SiteSnapshot | None" = None,
        seed: int | None = None,
        knowledge: SiteKnowledge | None = None,
    ) -> None:
        """With a `seed`, equal pools get equal plans, so that previews can be compared."""
        self._seed = seed
        self.id = config.site
        self.config = config
        self.state = state
        self.signer = Signer(config.signing_keys)
        self.knowledge: SiteKnowledge = knowledge or (before.knowledge if before else NO_KNOWLEDGE)
        self._caches: _Caches = before._caches if before and before.config is config else _Caches()
        self._samplers = Recent[tuple[int, int, int], SlotSampler](MAX_SAMPLERS)
        self._rankers = Recent[tuple[SlotSampler, ...], PageRanker](MAX_SAMPLERS)
        self._beliefs: dict[int, Beliefs] = {}
        self._building = threading.Lock()  # or in a burst each thread would build the same plans
        self.failed_buckets = {pk for pk, packed in state.beliefs.items() if packed is None}

    def pool(
        self, slot: SlotSpec, offered: tuple[str, ...] | None, now: float, shapes: str = ""
    ) -> Pool:
        caches = self._caches
        key = None if offered is None else (slot.id, offered, shapes)
        pool = caches.offered[key] if key else caches.own.get(slot.id)
        if pool is None or not pool.since <= now < pool.expires:
            pool = Pool(self.config, slot, offered, now, shapes)
            if key:
                return caches.offered.put(key, pool)
            caches.own[slot.id] = pool
        return pool

    def section_pool(self, slot: SlotSpec, section: str, now: float) -> Pool:
        """The slot's own pool on a section's page. A section with no story changes nothing."""
        if section:
            pool = self._caches.sections[key := (slot.id, section)]
            if pool is None or not pool.since <= now < pool.expires:
                pool = Pool(self.config, within_section(self.config, slot, section), None, now)
                self._caches.sections.put(key, pool)
            if pool.candidates:
                return pool
        return self.pool(slot, None, now)

    def widened(self, pool: Pool, page: str, now: float) -> Pool:
        """With the stories that are proposed from beyond it."""
        if pool.offered or not (page or self.knowledge.tables.surging):
            return pool
        wider = self._caches.widened[key := (pool.serial, page)]
        if wider is None or not wider.since <= now < wider.expires:
            proposed = self.config.catalogue.candidates(self.knowledge.proposals(page))
            wider = self._caches.widened.put(key, pool.widened(proposed, now))
        return wider

    def ids_of(self, links: tuple[str, ...]) -> dict[str, str]:
        cache = self._caches.links
        return cache[links] or cache.put(links, ids_of_links(self.config.catalogue, links))

    def id_at(self, url: str) -> str:
        """As a card with this link would be named."""
        cache = self._caches.addresses
        return cache[url] or cache.put(url, id_of_link(self.config.catalogue, url))

    def beliefs(self, bucket: BucketSpec) -> Beliefs:
        if bucket.id not in self._beliefs:
            packed = self.state.beliefs.get(bucket.id)
            self._beliefs[bucket.id] = pickle.loads(packed) if packed else _EDITORIAL
        return self._beliefs[bucket.id]

    def sampler(self, pool: Pool, bucket: BucketSpec, segment: int, now: float) -> SlotSampler:
        cached = self._samplers[key := (pool.serial, bucket.id, segment)]
        if cached and -1 < now - cached.built_at < 1:
            return cached
        self._caches.used_at = now
        with self._building:
            if (meanwhile := self._samplers[key]) and meanwhile is not cached:
                return meanwhile
            return self._samplers.put(key, self._new_sampler(pool, bucket, segment, now))

    def _new_sampler(self, pool: Pool, bucket: BucketSpec, segment: int, now: float) -> SlotSampler:
        """The editors' order stands in for a policy that fails."""
        unmet = self.state.unmet_guarantees
        if bucket.id not in self.failed_buckets:
            try:
                return SlotSampler(
                    pool, bucket, self.beliefs(bucket), segment, unmet, now, self._seed
                )
            except Exception:
                log.exception("The policy of bucket %s in %s failed", bucket.id, pool.slot.name)
                self.failed_buckets.add(bucket.id)
        counters.add(self.id, "policy_failed", pool.slot.name)
        return SlotSampler(pool, EDITORS, _EDITORIAL, 0, unmet, now)

    def draws(
        self, samplers: tuple[SlotSampler, ...], view: PageView
    ) -> Mapping[SlotSampler, Draws | None]:
        """For slots that are ranked by context and taste."""
        try:
            with self._building:
                if not (ranker := self._rankers[samplers]):
                    learned = self.state.weights
                    weights = [learned.get(s.bucket.id, _NOTHING_LEARNED) for s in samplers]
                    ranker = PageRanker(samplers, weights, self.knowledge)
                    self._rankers.put(samplers, ranker)
                return ranker.draws(view)
        except Exception:
            log.exception("Context and taste failed in %s", samplers[0].pool.slot.name)
            for sampler in samplers:
                sampler.ranked = False  # for its second of life
            return {sampler: sampler.plain() for sampler in samplers}

    def segment(self, segmentation: str, reader: int) -> int:
        table = self.state.segment_tables.get(segmentation)
        return table.segment_of(reader) if table else 0


@dataclass(frozen=True)
class Snapshot:
    time: float  # when the builder last reached the database
    histories: ReaderHistoryFile
    histories_inode: int = 0
    stamps: dict[int, int] = field(default_factory=dict)  # of the sites as they were loaded
    sites: dict[int, SiteSnapshot] = field(default_factory=dict)
    public_keys: dict[str, tuple[SiteSnapshot, float]] = field(default_factory=dict)
    secret_digests: dict[str, tuple[SiteSnapshot, float]] = field(default_factory=dict)


current: Snapshot | None = None
_loaded: tuple[int, int] | None = None
_lock = threading.Lock()


def _load(site: int, before: SiteSnapshot | None, now: float) -> SiteSnapshot:
    state = snapshot_files.read(f"state-{site}")
    in_use = before and now < before._caches.used_at + IDLE_SECONDS
    same = before and in_use and before.state.config_stamp == state.config_stamp
    config = before.config if before and same else snapshot_files.read(f"config-{site}")
    knowledge = (before.knowledge if before else NO_KNOWLEDGE).renewed(site)
    return SiteSnapshot(config, state, before, knowledge=knowledge)


def refresh() -> None:
    """Load the sites that the builder has renewed. One that cannot be read stays as it was."""
    global current, _loaded
    with _lock:
        version = snapshot_files.version(snapshot_files.path(snapshot_files.STAMPS))
        if not version[0] or (version == _loaded and current):
            return
        _loaded = version
        time, inode, stamps = snapshot_files.read(snapshot_files.STAMPS)
        old = current
        if not old or old.histories_inode != inode:
            histories = ReaderHistoryFile(snapshot_files.directory() / snapshot_files.READERS)
            old = replace(old, histories=histories) if old else Snapshot(time, histories)
        new = Snapshot(time, old.histories, inode, stamps)
        for pk in stamps:
            site = old.sites.get(pk)
            try:
                if old.stamps.get(pk) != stamps[pk]:
                    site = _load(pk, site, time)
            except Exception as error:
                if not current:
                    raise  # unready is better than refusing a site's keys
                log.error("The snapshot of site %s cannot be read: %r", pk, error)
                stamps[pk] = 0
            if site:
                new.sites[pk], config = site, site.config
                new.public_keys.update({k: (site, end) for k, end in config.public_keys.items()})
                new.secret_digests.update(
                    {k: (site, at) for k, at in config.secret_digests.items()}
                )
        current = new
