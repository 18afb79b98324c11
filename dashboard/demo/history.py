"""The past, played through the product's own serving, drain and policies under a set clock."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from multiprocessing.connection import Connection

import time_machine
from django.db import transaction

from dashboard.demo import audience, stories
from dashboard.demo.account import Account
from dashboard.demo.live import published_times
from dashboard.demo.traffic import Edition, Step, web_worker
from experiments.core.spool_entries import (
    ConversionEntry,
    Entry,
    ReadingEntry,
)
from experiments.headlines.actions import advance
from experiments.headlines.live_variants import live_variants
from experiments.ingest import batches
from experiments.ingest.client_guard import ClientGuard
from experiments.learning import greedy
from experiments.learning.learner import latest_batch
from experiments.learning.registry import LearnerRegistry
from experiments.learning.site_files import SiteFiles, note_reads
from experiments.models import CountBatch, HeadlineTest
from experiments.segments.lookup import node_tables
from experiments.serving import snapshot_files
from experiments.serving.catalogue_file import CatalogueWriter
from experiments.serving.config_loader import load_site_config
from experiments.serving.model_state import ModelState
from experiments.serving.reader_history import ReaderHistoryFile
from experiments.texts import embedding
from newsroom.actions.articles import upsert_articles
from newsroom.actions.base import CMS
from newsroom.models import Site

HOUR, DAY = 3600, 86_400
STORIES_A_DAY = 30
# Policies are renewed at each step, which ends after this many pages or seconds.
STEP_PAGES, STEP_SECONDS = 150, 3 * HOUR


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


class Past:
    """One site's newsroom at `now`, which `run_until` moves on towards `end`."""

    def __init__(
        self,
        site: Site,
        account: Account,
        end: int,
        set_clock: Callable[[float], None],
        worker: Connection,
        histories: ReaderHistoryFile,
        on_step: Callable[[float], None],
    ) -> None:
        self.site, self._account, self.end = site, account, end
        self.now = int(time.time())
        self._set_clock, self._worker, self._on_step = set_clock, worker, on_step
        self._files, self._catalogue = SiteFiles(site.pk), CatalogueWriter(site.pk)
        self._learners = LearnerRegistry(histories, partial(note_reads, {site.pk: self._files}))
        self._guard = ClientGuard()
        self._revision, self._drawing = -1, False
        self._held: list[ConversionEntry] = []
        self.published = published_times(site)
        self.rng = random.Random(len(self.published))
        self.audience = audience.Audience(self.rng, self.published)
        self._planned = self.now  # stories are scheduled up to here

    def publish(self, drafts: Sequence[stories.Draft], times: Sequence[float]) -> None:
        rows = [
            draft.fields(self._account.origin) | {"published_at": moment(at)}
            for draft, at in zip(drafts, times, strict=True)
        ]
        upsert_articles(CMS, self.site, rows)
        embedding.update_now(self.site.pk)
        self.published.update({draft.id: at for draft, at in zip(drafts, times, strict=True)})

    def schedule_stories(self, start: int, end: int) -> None:
        minutes = range(start, end, 60)
        pace = [audience.time_of_day(minute) for minute in minutes]
        count = round(STORIES_A_DAY * sum(pace) / 1440)
        first = stories.next_number(self.published)
        drafts = [stories.draft(first + number) for number in range(count)]
        self.publish(drafts, sorted(self.rng.choices(minutes, pace, k=count)))

    def reading(self, visitor: audience.Visitor, recent: Sequence[str], at: int) -> Entry:
        article = self.audience.found_elsewhere(visitor, recent)
        return ReadingEntry(self.site.pk, self.site.reader_hash(visitor.id), article, at)

    def store(self, entries: Sequence[Entry]) -> None:
        batches.store(entries, self._guard, self.now)

    def run_until(self, stop: int) -> None:
        """While the worker draws a step, the one before is stored and learned."""
        while self.now < stop:
            if self._planned <= self.now:
                self._planned = min(self.now + DAY, self.end)
                self.schedule_stories(self.now, self._planned)
            step = self._step(min(stop, self._planned))
            drawn = self._worker.recv() if self._drawing else None
            self._worker.send(step)
            if drawn is not None:
                self._learn(drawn, last=False)
            self.now, self._drawing = step.end, True
            self._set_clock(self.now)
        if self._drawing and self.now >= self.end:  # until then, editors act while it draws
            self._drawing = False
            self._learn(self._worker.recv(), last=True)

    def _learn(self, entries: list[Entry], last: bool) -> None:
        self.store(self._hold_conversions(entries, last))
        self._learners.learn(self.now)
        for test in HeadlineTest.of_site(self.site.pk).filter(ended_at=None):
            advance(test)
        self._on_step(self.now)

    def _hold_conversions(self, entries: list[Entry], last: bool) -> list[Entry]:
        """They come late, as real ones do, which also spares most steps their queries."""
        self._held += [entry for entry in entries if isinstance(entry, ConversionEntry)]
        entries = [entry for entry in entries if not isinstance(entry, ConversionEntry)]
        if last or (self._held and self._held[0].time < self.now - DAY):
            entries, self._held = [*entries, *self._held], []
        return entries

    def finish(self) -> None:
        """Leave what was learned where a starting node looks for it."""
        self._learners.checkpoint(self.now, everything=True)
        CountBatch.objects.filter(pk__lt=latest_batch()).delete()
        self._catalogue.remove()

    def _step(self, stop: int) -> Step:
        pace = audience.pages_a_minute(self.now, self._account.opened) / 60
        horizon, edition = min(int(STEP_PAGES / pace), STEP_SECONDS, stop - self.now), None
        self.site.refresh_from_db(fields=["revision"])
        if self._revision != self.site.revision:
            self._revision = self.site.revision
            self._config = load_site_config(self.site, self._catalogue.renew(self._revision))
            edition = Edition(self.site, self._config, self.published)
            self._tables = node_tables(self.site.pk, wait=True)
            self._learners.sync(self.site.pk, self._config, self.now)
            self._learners.learn(self.now)
            while self._files.texts.step(force=True):
                pass
        while self._files.reads.step():
            pass
        deploying = {
            name: slot
            for name, slot in self._config.slots.items()
            if any(bucket.learns_from for bucket in slot.range_buckets)
        }
        greedy.recompute(replace(self._config, slots=deploying), moment(self.now))
        site, now, index = self.site.pk, self.now, self._files.texts.index
        state = ModelState(
            0,
            self._learners.beliefs(site, now, horizon),
            live_variants(site),
            self._tables,
            weights=self._learners.weights(site, now, index),
        )
        return Step(now, now + horizon, pace, edition, state, self._learners.tables(site, now))


@contextmanager
def travelling(
    account: Account, start: int, end: int, on_step: Callable[[float], None]
) -> Iterator[Past]:
    """Set this process's clock to `start`. All that happens is kept, or none of it."""
    with (
        time_machine.travel(start, tick=False) as clock,
        web_worker() as (worker, histories),
        transaction.atomic(),
    ):
        snapshot_files.directory().mkdir(mode=0o700, exist_ok=True)
        past = Past(account.site(), account, end, clock.move_to, worker, histories, on_step)
        yield past
        past.finish()
