"""Keeping the node's snapshot in step with the database."""

import logging
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

from django.db import DatabaseError, InterfaceError

from experiments.core.count_batch import KEEP_SECONDS
from experiments.headlines.live_variants import live_variants
from experiments.learning import guarantees, removed_sites
from experiments.learning.registry import BATCHES_A_STEP, LearnerRegistry
from experiments.learning.site_files import SiteFiles, note_reads
from experiments.segments.lookup import node_tables
from experiments.serving import snapshot_files
from experiments.serving.catalogue_file import CatalogueWriter
from experiments.serving.config_loader import load_site_config
from experiments.serving.model_state import ModelState
from experiments.serving.reader_history import ReaderHistoryFile
from experiments.serving.site_config import SiteConfig
from newsroom.models import Site

RECOMPILE_SECONDS = 30  # even without a change, for what depends on the clock or on traffic

log = logging.getLogger(__name__)


@contextmanager
def _contained(outcome: str) -> Iterator[None]:
    """A fault in learning must not hold up a takedown."""
    try:
        yield
    except (DatabaseError, InterfaceError):
        raise
    except Exception:
        log.exception(outcome)


@dataclass
class _Published:
    revision: int
    compiled_at: float
    config: SiteConfig
    state: ModelState
    guarantees_due: float = 0.0


class SnapshotBuilder:
    def __init__(self) -> None:
        directory = snapshot_files.directory()
        directory.mkdir(mode=0o700, exist_ok=True)
        self._last_step = directory.stat().st_mtime  # each snapshot is renamed into it
        self._histories = ReaderHistoryFile(directory / snapshot_files.READERS)
        self._files: dict[int, SiteFiles] = {}
        self._learners = self._new_learners()
        self._sites: dict[int, _Published] = {}
        self._catalogues: dict[int, CatalogueWriter] = {}
        self._published_at = 0.0
        self._pace = 0.25
        self._learned = False

    def _new_learners(self) -> LearnerRegistry:
        self._files.clear()
        return LearnerRegistry(self._histories, partial(note_reads, self._files))

    def step(self, force: bool = False) -> bool:
        """Publish what has changed. Says whether more batches are waiting."""
        now = time.time()
        revisions = dict(Site.objects.values_list("pk", "revision"))
        if now > self._last_step + KEEP_SECONDS / 2:
            # Count batches and erasures may have expired unread: start from the checkpoints.
            self._histories.clear()
            self._learners, self._sites = self._new_learners(), {}
        self._last_step = now
        tidy = not self._published_at or self._sites.keys() - revisions.keys()
        if tidy and removed_sites.remove_files(revisions):
            self._histories.clear()  # its rows do not say whose readers they are
        changed = self._renew_configs(revisions, now)
        batches = 0
        with _contained("A count batch was not learned"):
            batches = self._learners.learn(now)
        self._learned |= batches > 0
        if changed:  # first, since a takedown may be among the changes
            self._publish(now, force)
        more = self._renew_files(now, force)
        waited = abs(now - self._published_at)
        if force or waited >= (self._pace if self._learned else 1):
            self._publish(now, force)
        self._learners.checkpoint(now)
        self._histories.sweep(now)
        return more or batches == BATCHES_A_STEP

    def _renew_files(self, now: float, force: bool) -> bool:
        more = False
        for pk, files in self._files.items():
            with _contained(f"Site {pk} keeps its last reads"):
                more |= files.reads.step()
            with _contained(f"Site {pk} keeps its last text vectors"):
                more |= files.texts.step(force)
            with _contained(f"Site {pk} keeps its last visits"):
                files.write_tables(self._learners.sites[pk], now, force)
        return more

    def finish(self) -> None:
        self._learners.checkpoint(time.time(), everything=True)

    def _renew_configs(self, revisions: dict[int, int], now: float) -> bool:
        changed = False
        for pk in self._sites.keys() - revisions.keys():
            self._learners.sync(pk, None, now)
            del self._sites[pk], self._files[pk]
            self._catalogues.pop(pk).remove()
            changed = True
        for pk, revision in revisions.items():
            old = self._sites.get(pk)
            if old and old.revision == revision and 0 <= now - old.compiled_at < RECOMPILE_SECONDS:
                continue
            if not (site := Site.objects.filter(pk=pk).first()):
                continue  # removed this instant
            catalogue = self._catalogues.setdefault(pk, CatalogueWriter(pk)).renew(site.revision)
            config = load_site_config(site, catalogue)
            if old and config == old.config:
                old.revision, old.compiled_at = site.revision, now
                continue
            with _contained(f"Site {pk} keeps its last learners"):
                self._learners.sync(pk, config, now)
            snapshot_files.write(snapshot_files.config_name(pk), config)
            if pk not in self._files:
                self._files[pk] = SiteFiles(pk)
            stamp = secrets.randbits(63)
            state = replace(old.state, config_stamp=stamp) if old else ModelState(stamp)
            self._sites[pk] = _Published(site.revision, now, config, state)
            changed = True
        return changed

    def _publish(self, now: float, force: bool) -> None:
        started = time.process_time()
        ttl = self._pace if self._learned else 1
        for pk, site in self._sites.items():
            with _contained(f"Site {pk} keeps its last state"):
                site.state = ModelState(
                    config_stamp=site.state.config_stamp,
                    beliefs=self._learners.beliefs(pk, now, ttl),
                    variants=live_variants(pk),
                    segment_tables=node_tables(pk),
                    unmet_guarantees=self._unmet_guarantees(site, force),
                    weights=self._learners.weights(pk, now, self._files[pk].texts.index),
                )
        snapshot_files.write(
            snapshot_files.STATES, (now, {pk: site.state for pk, site in self._sites.items()})
        )
        if not self._published_at:
            snapshot_files.remove_other_versions()
        self._published_at, self._learned = now, False
        # Up to four times a second while there is news, within a twentieth of a core.
        self._pace = min(max(20 * (time.process_time() - started), 0.25), 1)

    def _unmet_guarantees(self, site: _Published, force: bool) -> frozenset[int]:
        started = time.monotonic()
        if started < site.guarantees_due and not force:
            return site.state.unmet_guarantees
        unmet_guarantees = guarantees.unmet(site.config)
        site.guarantees_due = started + 50 * (time.monotonic() - started)
        return unmet_guarantees
