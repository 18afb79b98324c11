"""Keeping the node's snapshot in step with the database."""

import logging
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from django.db import DatabaseError, InterfaceError

from experiments.headlines.live_variants import live_variants
from experiments.ingest.count_batches import KEEP_SECONDS
from experiments.learning import guarantees
from experiments.learning.registry import LESSONS_A_STEP, LearnerRegistry
from experiments.segments.lookup import node_tables
from experiments.serving import snapshot_files
from experiments.serving.config_loader import load_site_config
from experiments.serving.model_state import ModelState
from experiments.serving.reader_history import ReaderHistoryFile
from experiments.serving.site_config import SiteConfig
from newsroom.models import Site

RECOMPILE_SECONDS = 30  # even without a change, for old articles that pages have begun to offer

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
    edition: SiteConfig
    frame: ModelState
    owed_due: float = 0.0


class SnapshotBuilder:
    def __init__(self) -> None:
        readers = snapshot_files.path("readers")
        readers.parent.mkdir(mode=0o700, exist_ok=True)
        self._memory = ReaderHistoryFile(readers)
        frames = snapshot_files.path(snapshot_files.FRAMES)
        self._last_step = frames.stat().st_mtime if frames.exists() else 0.0
        self._school = LearnerRegistry(self._memory)
        self._sites: dict[int, _Published] = {}
        self._published_at = 0.0
        self._pace = 0.25
        self._taught = False

    def step(self, force: bool = False) -> bool:
        """Publish what has changed. Says whether more lessons are waiting."""
        now = time.time()
        revisions = dict(Site.objects.values_list("pk", "revision"))
        if now > self._last_step + KEEP_SECONDS / 2:
            # Lessons, erasures among them, may have expired unread: start from the checkpoints.
            self._memory.clear()
            self._school, self._sites = LearnerRegistry(self._memory), {}
        self._last_step = now
        changed = self._renew_editions(revisions, now)
        lessons = 0
        with _contained("A lesson was not learned"):
            lessons = self._school.learn(now)
        self._taught |= lessons > 0
        waited = abs(now - self._published_at)
        if force or changed or waited >= (self._pace if self._taught else 1):
            self._publish(now, force)
        self._school.checkpoint(now)
        self._memory.sweep(now)
        return lessons == LESSONS_A_STEP

    def finish(self) -> None:
        self._school.checkpoint(time.time(), everything=True)

    def _renew_editions(self, revisions: dict[int, int], now: float) -> bool:
        changed = False
        for pk in self._sites.keys() - revisions.keys():
            self._school.enrol(pk, None, now)
            del self._sites[pk]
            snapshot_files.path(snapshot_files.edition_name(pk)).unlink(missing_ok=True)
            changed = True
        for pk, revision in revisions.items():
            old = self._sites.get(pk)
            if old and old.revision == revision and now < old.compiled_at + RECOMPILE_SECONDS:
                continue
            site = Site.objects.get(pk=pk)
            edition = load_site_config(site)
            if old and edition == old.edition:
                old.revision, old.compiled_at = site.revision, now
                continue
            with _contained(f"Site {pk} keeps its last learners"):
                self._school.enrol(pk, edition, now)
            snapshot_files.write(snapshot_files.edition_name(pk), edition)
            stamp = secrets.randbits(63)
            frame = replace(old.frame, edition=stamp) if old else ModelState(stamp)
            self._sites[pk] = _Published(site.revision, now, edition, frame)
            changed = True
        return changed

    def _publish(self, now: float, force: bool) -> None:
        started = time.process_time()
        lasts = self._pace if self._taught else 1
        for pk, site in self._sites.items():
            with _contained(f"Site {pk} keeps its last frame"):
                site.frame = ModelState(
                    edition=site.frame.edition,
                    beliefs=self._school.beliefs(pk, now, lasts),
                    variants=live_variants(pk),
                    segment_tables=node_tables(pk),
                    owed=self._owed(site, now, force),
                )
        snapshot_files.write(
            snapshot_files.FRAMES, (now, {pk: site.frame for pk, site in self._sites.items()})
        )
        self._published_at, self._taught = now, False
        # Up to four times a second while there is news, within a twentieth of a core.
        self._pace = min(max(20 * (time.process_time() - started), 0.25), 1)

    def _owed(self, site: _Published, now: float, force: bool) -> frozenset[int]:
        if now < site.owed_due and not force:
            return site.frame.owed
        started = time.monotonic()
        owed = guarantees.owed(site.edition)
        site.owed_due = now + 50 * (time.monotonic() - started)
        return owed
