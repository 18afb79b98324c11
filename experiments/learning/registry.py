"""All of a node's learners, and the lessons that they follow."""

import pickle
from collections import defaultdict
from typing import Any

import orjson

from experiments.engine.policies.base import Observation
from experiments.learning.greedy import GreedyOrder
from experiments.learning.learner import Learner, latest_lesson
from experiments.models import CountBatch, GreedyTopic
from experiments.serving.pools import Pool
from experiments.serving.reader_history import READ, HistoryEntry, ReaderHistory, ReaderHistoryFile
from experiments.serving.site_config import SiteConfig

CHECKPOINT_SECONDS = 60
LESSONS_A_STEP = 200


class LearnerRegistry:
    def __init__(self, memory: ReaderHistoryFile) -> None:
        self._memory = memory
        self._learners: dict[int, Learner] = {}
        self._editions: dict[int, SiteConfig] = {}
        self._pools: dict[int, Pool] = {}
        self._next: int | None = None  # the lesson after this one is read next

    def enrol(self, site: int, edition: SiteConfig | None, now: float) -> None:
        """Have a learner for each bucket that the edition serves, and no others of its site."""
        before = {pk: old for pk, old in self._learners.items() if old.site == site}
        wanted = {
            bucket.id: Learner(site, slot, bucket)
            for slot in (edition.slots.values() if edition else ())
            for bucket in slot.range_buckets
            if bucket.policy != "editorial" and not bucket.learns_from
        }
        retired = [old for pk, old in before.items() if pk not in wanted]
        for pk, learner in wanted.items():
            if pk in before and before[pk].recipe == learner.recipe:
                before[pk].slot = learner.slot
                wanted[pk] = before[pk]
            elif edition:
                learner.start(edition, retired, now)
                self._next = min(
                    learner.lesson, learner.lesson if self._next is None else self._next
                )
        self._learners = {pk: x for pk, x in self._learners.items() if x.site != site} | wanted
        self._pools.clear()
        if edition:
            self._editions[site] = edition
        else:
            self._editions.pop(site, None)

    def learn(self, now: float) -> int:
        """Read the next lessons, and say how many there were."""
        if self._next is None:
            self._next = latest_lesson()
        unread = CountBatch.objects.filter(pk__gt=self._next).order_by("pk")
        lessons = list(unread.values_list("pk", "body")[:LESSONS_A_STEP])
        observations: dict[int, list[Observation]] = defaultdict(list)
        for pk, text in lessons:
            body = orjson.loads(text)
            for bucket, time, article, segment, position, *counts in body.get("counts", ()):
                learner = self._learners.get(bucket)
                if learner and pk > learner.lesson:
                    story = self._editions[learner.site].card(article).story
                    seen = Observation(min(time, now), story, segment, position, *counts)
                    observations[bucket].append(seen)
            self._remember(body, now)
        if lessons:
            self._next = last = lessons[-1][0]
            for learner in self._learners.values():
                learner.lesson = max(learner.lesson, last)
        for bucket, news in observations.items():
            self._learners[bucket].policy.observe(news, now)
            self._learners[bucket].unsaved = True
        return len(lessons)

    def _remember(self, body: dict[str, Any], now: float) -> None:
        if "forget" in body:
            self._memory.forget(body["forget"])
        if not body.get("sightings"):
            return
        remembering = {
            site
            for site, edition in self._editions.items()
            if any(slot.remember_readers for slot in edition.slots.values())
        }
        entries: dict[int, list[HistoryEntry]] = defaultdict(list)
        for site, reader, slot, article, position, variant, time, read in body["sightings"]:
            if variant or site in remembering:
                mark = ReaderHistory.mark(article)
                entries[reader].append(
                    HistoryEntry(mark, slot, variant, time, position, READ if read else 1)
                )
        for reader, sightings in entries.items():
            self._memory.note(reader, sightings, now)

    def beliefs(self, site: int, now: float, lasts: float) -> dict[int, bytes]:
        edition = self._editions[site]
        beliefs: dict[int, Any] = {}
        for pk, learner in self._learners.items():
            if learner.site == site:
                pool = self._pools.get(learner.slot.id)
                if pool is None or pool.expires <= now:
                    pool = self._pools[learner.slot.id] = Pool(edition, learner.slot, None, now)
                beliefs[pk] = learner.policy.beliefs(now, [c.story for c in pool.cards], lasts)
        deployed = {
            bucket.id: bucket.learns_from
            for slot in edition.slots.values()
            for bucket in slot.range_buckets
            if bucket.learns_from
        }
        if deployed:
            stored = GreedyTopic.objects.filter(bucket_id__in=deployed.values())
            rankings = dict(stored.values_list("bucket_id", "ranking"))
            for pk, source in deployed.items():
                ranking = rankings.get(source, [])
                beliefs[pk] = GreedyOrder({row["story"]: n for n, row in enumerate(ranking)})
        return {pk: pickle.dumps(value, pickle.HIGHEST_PROTOCOL) for pk, value in beliefs.items()}

    def checkpoint(self, now: float, everything: bool = False) -> None:
        """Save one learner that is due, so that the work is spread over the minute."""
        for learner in self._learners.values():
            if learner.unsaved and (everything or now > learner.saved_at + CHECKPOINT_SECONDS):
                learner.save(now)
                if not everything:
                    return
