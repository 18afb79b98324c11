"""Starting a new test's variants from what the site's finished tests have shown. Celery only."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np
from django.conf import settings
from django.db import transaction
from django.db.models import Sum
from django.utils import timezone

from experiments.engine.headlines.bandit import effective_clicks
from experiments.headlines import rounds
from experiments.models import HeadlineTest, Variant, VariantRound
from newsroom.models import Site

if TYPE_CHECKING:
    from experiments.engine.headlines.text_prior import TextPrior

MIN_TESTS, MAX_TESTS = 10, 1000
LEAST_GAP = 0.02  # between the first and the last; anything less is a level start
MAX_VECTORS = 10_000

log = logging.getLogger(__name__)
_vectors: dict[tuple[str, str], np.ndarray] = {}  # by sentence model and title


def give_head_starts() -> None:
    """To the tests whose variants have changed. One that fails here stays level."""
    due = HeadlineTest.objects.filter(serving=True, ended_at=None, head_start__isnull=True)
    by_site = defaultdict(list)
    for test in due.select_related("article"):
        if due.filter(pk=test.pk).update(head_start={}):  # no other worker has taken it
            by_site[test.article.site_id].append(test)
    for site, tests in by_site.items():
        if prior := _learn(site):
            for test in tests:
                _apply(prior, test)


def _learn(site: int) -> "TextPrior | None":
    finished = HeadlineTest.of_site(site).filter(views_learned__gt=0)
    latest = finished.exclude(ended_at=None).order_by("-ended_at")[:MAX_TESTS]
    originals = dict(latest.values_list("pk", "title"))
    if len(originals) < MIN_TESTS:
        return None
    from experiments.engine.headlines.text_prior import FinishedTest, TextPrior

    counts = VariantRound.objects.filter(variant__test__in=list(originals), round__gte=0)
    sums = counts.values_list("variant").annotate(Sum("reward"), Sum("squares"))
    rewards = {variant: amounts for variant, *amounts in sums}
    # A variant that was carried over has an earlier test in its lift.
    variants = Variant.objects.filter(test__in=list(originals), removed=False, earlier_lift=None)
    tests = []
    for pk, group in groupby(variants.order_by("test", "number"), lambda v: v.test_id):
        known = [v for v in group if v.pk in rewards and (v.lift is not None or not v.number)]
        if len(known) > 1:
            reward, squares = np.array([rewards[v.pk] for v in known]).T
            numbers, titles = [v.number for v in known], [v.title or originals[pk] for v in known]
            lifts = np.array([v.lift or 0.0 for v in known])
            clicks = effective_clicks(reward, squares.sum())
            tests.append(FinishedTest(numbers, titles, lifts, clicks))
    if settings.TEXT_MODEL:
        from experiments.engine.relevance.sentence_model import TextModelError

        try:
            return TextPrior(tests, _encode)
        except TextModelError as error:
            log.warning("Headlines are compared by their wording alone. %s", error)
    return TextPrior(tests)


def _encode(titles: Sequence[str]) -> np.ndarray:
    from experiments.engine.relevance.sentence_model import sentence_model

    if len(_vectors) > MAX_VECTORS:
        _vectors.clear()
    model = settings.TEXT_MODEL
    if new := [title for title in dict.fromkeys(titles) if (model, title) not in _vectors]:
        found = sentence_model(model).encode(new)
        _vectors.update(zip([(model, title) for title in new], found, strict=True))
    return np.array([_vectors[model, title] for title in titles])


def _apply(prior: "TextPrior", test: HeadlineTest) -> None:
    variants = list(test.variants.filter(removed=False))
    parts = prior.gaps([v.number for v in variants], [v.title or test.title for v in variants])
    # What an earlier test measured takes the place of a guess.
    guessed = [n if v.earlier_lift is None else 0 for n, v in enumerate(variants)]
    gaps = sum(parts.values(), np.zeros(len(variants)))[guessed]
    if np.ptp(gaps) < LEAST_GAP:
        return
    first, last = gaps.argmax(), gaps.argmin()
    head_start: dict[str, Any] = {
        "gaps": {str(v.number): gap for v, gap in zip(variants, gaps.tolist(), strict=True)},
        "favourite": variants[first].number,
        "cause": max(parts, key=lambda kind: parts[kind][first] - parts[kind][last]),
        "tests": prior.tests,
    }
    with transaction.atomic():
        Site.objects.select_for_update(no_key=True).get(pk=test.article.site_id)
        test.refresh_from_db()
        now = timezone.now()
        unchanged = not test.variants.filter(removed=False, number__gt=variants[-1].number).exists()
        if unchanged and not test.ended_at and now < test.deadline:
            test.head_start = head_start
            test.save(update_fields=["head_start"])
            rounds.next_round(test, now)
