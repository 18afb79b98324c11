"""One bucket's policy on one node: where it starts from, and its checkpoints."""

import logging
import zlib
from collections.abc import Iterable
from itertools import groupby
from typing import Any

import orjson
from django.db import IntegrityError
from django.db.models import F, Max, Subquery, Sum

from experiments.engine.goals import Goal
from experiments.engine.policies import make_policy
from experiments.engine.policies.base import Observation
from experiments.models import Checkpoint, CountBatch, Phase, StoryMinute
from experiments.serving.site_config import BucketSpec, SiteConfig, SlotSpec

WARM_SECONDS = 12 * 3600
WARM_GRAIN = 600

log = logging.getLogger(__name__)


def latest_batch() -> int:
    return CountBatch.objects.aggregate(last=Max("pk"))["last"] or 0


class Learner:
    def __init__(self, site: int, slot: SlotSpec, bucket: BucketSpec) -> None:
        self.site = site
        self.slot = slot
        self.bucket = bucket
        # Learners with the same identity can share what they have learned.
        self.identity = (slot.id, bucket.policy, bucket.settings, bucket.segmentation, slot.goal)
        self.policy = make_policy(bucket.policy, bucket.settings, Goal(**slot.goal))
        self.batch = 0  # the last one that it has learned
        self.unsaved = True
        self.saved_at = 0.0

    def _dump(self) -> bytes:
        placements = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS
        return orjson.dumps(self.policy.state(), _plain, placements)

    def start(self, config: SiteConfig, retired: Iterable["Learner"], now: float) -> None:
        """From an identical bucket that is ending, a checkpoint, or the slot's recent counts.

        So the buckets of a new experiment start from the same past, and then learn apart.
        """
        if same := next((old for old in retired if old.identity == self.identity), None):
            self.policy.restore(orjson.loads(same._dump()))
            self.batch = same.batch
        elif not self._restore():
            self._warm_up(config, now)

    def _restore(self) -> bool:
        saved = Checkpoint.objects.filter(bucket_id=self.bucket.id).first()
        if not saved or saved.goal != self.slot.goal:
            return False
        try:
            self.policy.restore(orjson.loads(zlib.decompress(saved.state)))
        except Exception:
            log.exception("Bucket %s has an unreadable checkpoint", self.bucket.id)
            bucket = self.bucket
            self.policy = make_policy(bucket.policy, bucket.settings, Goal(**self.slot.goal))
            return False
        self.batch, self.unsaved = saved.batch, False
        return True

    def _warm_up(self, config: SiteConfig, now: float) -> None:
        since = now - WARM_SECONDS
        by_clicks = self.slot.goal["kind"] == "clicks"
        if not by_clicks:  # rewards under another goal mean something else
            ended = Phase.objects.filter(slot_id=self.slot.id).exclude(goal=self.slot.goal)
            if last := ended.aggregate(last=Max("ended_at"))["last"]:
                since = max(since, last.timestamp())
        self.batch = latest_batch()
        rows = list(
            StoryMinute.objects.filter(slot_id=self.slot.id, time__gte=since, muted=False)
            .values_list(F("time") / WARM_GRAIN, "article", "position")
            .annotate(Max("time"), Sum("views"), Sum("clicks"), Sum("reward"))
            # In one statement with the counts, so that no batch is missed or learned twice.
            .annotate(batch=Subquery(CountBatch.objects.order_by("-pk").values("pk")[:1]))
        )
        rows.sort()
        for _, group in groupby(rows, key=lambda row: row[0]):
            observations = []
            for _, article, position, time, views, clicks, reward, batch in group:
                story = config.candidate(article).story
                value = clicks if by_clicks else reward
                observations.append(Observation(time, story, 0, position - 1, views, clicks, value))
                self.batch = batch or self.batch
            self.policy.observe(observations, min(now, max(o.time for o in observations) + 60))

    def save(self, now: float) -> None:
        self.saved_at = now
        saved = Checkpoint(
            bucket_id=self.bucket.id,
            batch=self.batch,
            goal=self.slot.goal,
            state=zlib.compress(self._dump(), 1),
            time=int(now),
        )
        try:
            saved.save()
        except IntegrityError:  # its slot has just been deleted, or another node saved first
            return
        self.unsaved = False


def _plain(value: Any) -> Any:
    return value.tolist()  # arrays that orjson cannot write directly
