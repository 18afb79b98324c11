"""The past, played through the product's own serving, drain and policies under a set clock."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import time_machine
from django.db import transaction

from dashboard.demo import audience, stories
from dashboard.demo.account import Account
from dashboard.demo.live import published_times
from experiments.core.served import Device
from experiments.core.spool_entries import (
    CandidatesEntry,
    Entry,
    PickEntry,
    ReadingEntry,
)
from experiments.headlines.actions import advance
from experiments.headlines.live_variants import live_variants
from experiments.ingest import batches
from experiments.ingest.client_guard import ClientGuard
from experiments.learning import greedy
from experiments.learning.learner import latest_batch
from experiments.learning.registry import LearnerRegistry
from experiments.models import CountBatch, HeadlineTest
from experiments.segments.lookup import node_tables
from experiments.serving.config_loader import load_site_config
from experiments.serving.model_state import ModelState
from experiments.serving.picks import pick_page
from experiments.serving.reader_history import ReaderHistoryFile
from experiments.serving.snapshot import SiteSnapshot
from newsroom.actions.articles import upsert_articles
from newsroom.actions.base import CMS
from newsroom.models import Site

HOUR, DAY = 3600, 86_400
STORIES_A_DAY = 30
# Policies learn after each step, which ends after this many pages or seconds.
STEP_PAGES, STEP_SECONDS = 100, 5400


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
        histories: ReaderHistoryFile,
        on_step: Callable[[float], None],
    ) -> None:
        self.site, self._account, self.end = site, account, end
        self.now = int(time.time())
        self._set_clock, self._histories, self._on_step = set_clock, histories, on_step
        self._learners, self._guard = LearnerRegistry(histories), ClientGuard()
        self._revision = -1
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
        while self.now < stop:
            if self._planned <= self.now:
                self._planned = min(self.now + DAY, self.end)
                self.schedule_stories(self.now, self._planned)
            pace = audience.pages_a_minute(self.now, self._account.opened) / 60
            length = min(int(STEP_PAGES / pace), STEP_SECONDS)
            later = min(self.now + length, stop, self._planned)
            entries = list(self._traffic(self._snapshot(later - self.now), pace, later))
            self.now = later
            self._set_clock(later)
            self.store(entries)
            self._learners.learn(later)
            for test in HeadlineTest.objects.filter(article__site=self.site, ended_at=None):
                advance(test)
            self._on_step(later)

    def finish(self) -> None:
        """Leave what was learned where a starting node looks for it."""
        self._learners.checkpoint(self.now, everything=True)
        CountBatch.objects.filter(pk__lt=latest_batch()).delete()

    def _snapshot(self, horizon: float) -> SiteSnapshot:
        self.site.refresh_from_db(fields=["revision"])
        if self._revision != self.site.revision:
            self._revision, self._config = self.site.revision, load_site_config(self.site)
            self._tables = node_tables(self.site.pk, wait=True)
            self._learners.sync(self.site.pk, self._config, self.now)
            self._learners.learn(self.now)
        deploying = {
            name: slot
            for name, slot in self._config.slots.items()
            if any(bucket.learns_from for bucket in slot.range_buckets)
        }
        greedy.recompute(replace(self._config, slots=deploying), moment(self.now))
        beliefs = self._learners.beliefs(self.site.pk, self.now, horizon)
        return SiteSnapshot(
            self._config, ModelState(0, beliefs, live_variants(self.site.pk), self._tables)
        )

    def _traffic(self, snapshot: SiteSnapshot, pace: float, until: int) -> Iterator[Entry]:
        """What the web workers would have spooled."""
        now, site = self.now, self.site
        pools = [snapshot.pool(slot, None, now) for slot in snapshot.config.slots.values()]
        for pool in pools:
            yield CandidatesEntry(pool.slot.id, pool.digest, pool.ids, False, until)
        recent = [card.id for pool in pools for card in pool.candidates]
        at: float = now
        while (at := at + self.rng.expovariate(pace)) < until:
            visitor = self.audience.visitor()
            reader = site.reader_hash(visitor.id) if visitor.id else 0
            device = Device[visitor.device.upper()].value
            page, _ = pick_page(snapshot, self._histories, pools, reader, device, now)
            for name, pick in page.items():
                seen, reads = self.audience.react(visitor, name, pick["articles"], at)
                token = snapshot.signer.verify(pick["token"], now)
                which = (int(at), token.page, token.slot, reader, token.body.decode())
                clicked = sum(1 << position for position in reads)
                extra = ({str(place): s for place, s in reads.items()}, ()) if reads else None
                yield PickEntry(site.pk, 0, 0, *which, (2 << seen) - 1, clicked, extra or 0)
            if reader and recent and self.rng.random() < 0.4:
                yield self.reading(visitor, recent, int(at))


@contextmanager
def travelling(
    account: Account, start: int, end: int, on_step: Callable[[float], None]
) -> Iterator[Past]:
    """Set this process's clock to `start`. All that happens is kept, or none of it."""
    with (
        time_machine.travel(start, tick=False) as clock,
        TemporaryDirectory() as scratch,
        transaction.atomic(),
    ):
        histories = ReaderHistoryFile(Path(scratch, "readers"))
        past = Past(account.site(), account, end, clock.move_to, histories, on_step)
        yield past
        past.finish()
