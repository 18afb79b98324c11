"""The snapshot in a web worker's memory."""

import logging
import pickle
import threading
from dataclasses import dataclass, field

from experiments.core import counters
from experiments.engine.policies import make_policy
from experiments.engine.policies.base import Beliefs
from experiments.serving import snapshot_files
from experiments.serving.links import ids_of_links
from experiments.serving.model_state import ModelState
from experiments.serving.pools import Pool
from experiments.serving.reader_history import ReaderHistoryFile
from experiments.serving.sampler import SlotSampler
from experiments.serving.site_config import EDITORS, BucketSpec, SiteConfig, SlotSpec
from experiments.serving.tokens import Signer

# Callers choose the candidate sets, so these caches are emptied when full.
MAX_POOLS = 256
MAX_SAMPLERS = 2048

log = logging.getLogger(__name__)

# NumPy keeps letting go of the GIL, so threads that planned at once would hold each other up.
_planning = threading.Lock()
_EDITORIAL = make_policy("editorial").beliefs(0, [], 1)


class SiteSnapshot:
    def __init__(
        self,
        config: SiteConfig,
        state: ModelState,
        before: "SiteSnapshot | None" = None,
        seed: int | None = None,
    ) -> None:
        """With a `seed`, equal pools get equal plans, so that previews can be compared."""
        self._seed = seed
        self.id = config.site
        self.config = config
        self.state = state
        self.signer = Signer(config.signing_keys)
        self._pools: dict[tuple[int, tuple[str, ...] | None, str], Pool] = {}
        self._links: dict[tuple[str, ...], dict[str, str]] = {}
        if before and before.config is config:
            self._pools, self._links = before._pools, before._links
        self._samplers: dict[tuple[int, int, int], SlotSampler] = {}
        self._beliefs: dict[int, Beliefs] = {}
        self.failed_buckets = {pk for pk, packed in state.beliefs.items() if packed is None}

    def pool(
        self, slot: SlotSpec, offered: tuple[str, ...] | None, now: float, shapes: str = ""
    ) -> Pool:
        pool = self._pools.get(key := (slot.id, offered, shapes))
        if pool is None or not pool.since <= now < pool.expires:
            if len(self._pools) >= MAX_POOLS:
                self._pools.clear()
            pool = self._pools[key] = Pool(self.config, slot, offered, now, shapes)
        return pool

    def ids_of(self, links: tuple[str, ...]) -> dict[str, str]:
        if (ids := self._links.get(links)) is None:
            if len(self._links) >= MAX_POOLS:
                self._links.clear()
            ids = self._links[links] = ids_of_links(self.config.catalogue, links)
        return ids

    def beliefs(self, bucket: BucketSpec) -> Beliefs:
        if bucket.id not in self._beliefs:
            packed = self.state.beliefs.get(bucket.id)
            self._beliefs[bucket.id] = pickle.loads(packed) if packed else _EDITORIAL
        return self._beliefs[bucket.id]

    def sampler(self, pool: Pool, bucket: BucketSpec, segment: int, now: float) -> SlotSampler:
        key = (pool.serial, bucket.id, segment)
        cached = self._samplers.get(key)
        if cached and abs(now - cached.built_at) < 1:
            return cached
        with _planning:
            if (sampler := self._samplers.get(key)) is None or sampler is cached:
                if len(self._samplers) >= MAX_SAMPLERS:
                    self._samplers.clear()
                sampler = self._samplers[key] = self._new_sampler(pool, bucket, segment, now)
            return sampler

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

    def segment(self, segmentation: str, reader: int) -> int:
        table = self.state.segment_tables.get(segmentation)
        return table.segment_of(reader) if table else 0


@dataclass(frozen=True)
class Snapshot:
    time: float  # when the builder last reached the database
    histories: ReaderHistoryFile
    sites: dict[int, SiteSnapshot] = field(default_factory=dict)
    public_keys: dict[str, tuple[SiteSnapshot, float]] = field(default_factory=dict)
    secret_digests: dict[str, tuple[SiteSnapshot, float]] = field(default_factory=dict)


current: Snapshot | None = None
_loaded: tuple[int, int] | None = None
_lock = threading.Lock()


def refresh() -> None:
    """Load what the builder has written since last time. On failure the old snapshot stays."""
    global current, _loaded
    with _lock:
        try:
            status = snapshot_files.path(snapshot_files.STATES).stat()
        except FileNotFoundError:
            return
        version = (status.st_ino, status.st_mtime_ns)
        if version == _loaded and current:
            return
        _loaded = version
        time, states = snapshot_files.read(snapshot_files.STATES)
        readers = snapshot_files.directory() / snapshot_files.READERS
        new = Snapshot(time, current.histories if current else ReaderHistoryFile(readers))
        for site_id, state in states.items():
            before = current.sites.get(site_id) if current else None
            if before and before.state.config_stamp == state.config_stamp:
                config = before.config
            else:
                config = snapshot_files.read(snapshot_files.config_name(site_id))
            site = new.sites[site_id] = SiteSnapshot(config, state, before)
            new.public_keys.update({k: (site, end) for k, end in config.public_keys.items()})
            new.secret_digests.update({k: (site, end) for k, end in config.secret_digests.items()})
        current = new
