"""Whether a slot's log holds enough random picks for replay to answer."""

import time

import numpy as np
import orjson
from django.conf import settings
from django.db.models import Sum

from experiments.core.periods import DAY
from experiments.engine.policies import policy_settings
from experiments.models import Bucket, BucketHour, CandidateSet
from newsroom.models import Slot

REPLAY_DAYS = 30
VIEWS_A_CANDIDATE = 60  # twice what replay needs of a policy that always shows the same story
MIN_CLICKS = 20


def usual_pool_size(slot: Slot, since: float) -> int:
    """Pages may name their own candidates, so the setting is only the fallback."""
    used = CandidateSet.objects.filter(slot_id=slot.pk, last_used__gte=since).order_by("-last_used")
    sizes = [len(orjson.loads(text)) for text in used.values_list("articles", flat=True)[:200]]
    return int(np.quantile(sizes, 0.75)) if sizes else slot.pool_size


def sample_progress(slot: Slot) -> float:
    """1 or more once some bucket has explored enough. Raw events may expire before REPLAY_DAYS."""
    since = time.time() - min(REPLAY_DAYS, settings.RETENTION_DAYS) * DAY
    at_random = {
        bucket.pk: policy_settings(bucket.policy, bucket.settings).get("epsilon", 1.0)
        for bucket in Bucket.objects.filter(
            experiment__slot=slot, policy__in=["random", "epsilon-greedy"]
        )
    }
    hours = BucketHour.objects.filter(
        slot_id=slot.pk, time__gte=since, bucket_id__in=at_random, pinned=False
    )
    needed = VIEWS_A_CANDIDATE * usual_pool_size(slot, since) * slot.size
    return max(
        (
            at_random[bucket] * min(views / needed, clicks / MIN_CLICKS)
            for bucket, views, clicks in hours.values_list("bucket_id").annotate(
                Sum("views"), Sum("clicks")
            )
        ),
        default=0.0,
    )
