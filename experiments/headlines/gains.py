"""What a site's headline tests have gained, against always showing the original."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from django.db.models import Sum

from experiments.engine.policies.base import Floats
from experiments.models import HeadlineTest, VariantRound
from newsroom.models import Site


class Gain(NamedTuple):
    """In the slots' reward, which by default is clicks."""

    tests: int
    estimate: float
    low: float
    high: float


def total_gain(site: Site) -> Gain | None:
    """During and after the tests, losing variants included.

    The lifts are posterior estimates, so picking the best of several does not flatter the sum.
    """
    rows = VariantRound.objects.filter(variant__test__in=HeadlineTest.of_site(site.pk))
    rows = rows.exclude(variant__lift=None)
    fields = ("variant__test", "variant__low", "variant__lift", "variant__high")
    by_test: dict[int, Floats] = defaultdict(lambda: np.zeros(3))
    for test, *lifts, reward in rows.values_list(*fields).annotate(Sum("reward")):
        by_test[test] += reward * (1 - 1 / (1 + np.array(lifts)))
    if not by_test:
        return None
    low, estimate, high = np.array(list(by_test.values())).T
    total = float(estimate.sum())  # tests err independently
    below, above = math.hypot(*(estimate - low)), math.hypot(*(high - estimate))
    return Gain(len(by_test), total, total - below, total + above)
