"""Moving a running test on: new shares after each round, and its end."""

import math
from datetime import datetime

import numpy as np
from django.db.models import Sum

from experiments.engine.headlines.bandit import (
    RUNNING,
    HeadlineBandit,
    effective_clicks,
    round_length,
)
from experiments.engine.policies.base import Floats
from experiments.models import FirstExposure, HeadlineTest, Variant, VariantRound


def _counts(test: HeadlineTest, variants: list[Variant]) -> Floats:
    """Views, rewards and their squares, each by [round, variant]."""
    counts = np.zeros((3, len(test.rounds), len(variants)))
    column = {variant.pk: index for index, variant in enumerate(variants)}
    rows = VariantRound.objects.filter(variant__in=variants, round__range=(0, len(test.rounds) - 1))
    for variant, number, *row in rows.values_list("variant", "round", "views", "reward", "squares"):
        counts[:, number, column[variant]] = row
    return counts


def round_is_over(test: HeadlineTest, now: datetime) -> bool:
    if now >= test.deadline:
        return True
    rows = VariantRound.objects.filter(variant__test=test, variant__removed=False, round__gte=0)
    views = rows.aggregate(views=Sum("views", default=0))["views"]
    return bool(views - test.views_learned >= round_length(test.views_learned))


def _views_to_come(test: HeadlineTest, views: Floats, now: datetime) -> float:
    if now >= test.deadline:
        return 0.0
    seconds = max(now.timestamp() - test.rounds[-3:][0], 10.0)
    return max(views[-3:].sum() / seconds * (test.deadline - now).total_seconds(), 1.0)


def next_round(test: HeadlineTest, now: datetime) -> None:
    """Learn afresh from all rounds, since clicks and reading times arrive late."""
    variants = list(test.variants.filter(removed=False))
    views, rewards, squares = _counts(test, variants)
    incumbent = next((n for n, v in enumerate(variants) if v.earlier_lift is not None), 0)
    guesses = (test.head_start or {}).get("gaps")
    head_start = np.array([[guesses[str(v.number)] for v in variants]]) if guesses else None
    earlier_lift = variants[incumbent].earlier_lift or 0.0
    bandit = HeadlineBandit(len(variants), 1, incumbent, earlier_lift, head_start)
    level = not guesses and not views.any()
    for shown, clicks in zip(views, effective_clicks(rewards, squares.sum()), strict=True):
        if shown.any():
            bandit.observe(shown[None], clicks[None])
    rng = np.random.default_rng([test.pk, len(test.rounds)])
    result = bandit.evaluate(_views_to_come(test, views, now), rng)
    lifts = bandit.lifts()
    for index, variant in enumerate(variants):
        variant.share = 1 / len(variants) if level else float(result.shares[0, index])
        if views[:, index].any():
            variant.chance_best = float(result.chance_best[0, index])
            if index:
                variant.low, variant.lift, variant.high = lifts[:, 0, index].tolist()
    Variant.objects.bulk_update(variants, ["share", "chance_best", "low", "lift", "high"])
    outcome = str(result.outcome[0])
    if outcome == RUNNING:
        test.rounds.append(max(math.ceil(now.timestamp()), test.rounds[-1]))
        test.views_learned = int(views.sum())
        test.save(update_fields=["rounds", "views_learned"])
    else:
        end(test, outcome, now, variants[result.kept[0]])


def end(test: HeadlineTest, status: str, now: datetime, kept: Variant | None = None) -> None:
    """From now on readers see `kept`, or else the article's own headline."""
    test.status, test.ended_at, test.kept = status, test.ended_at or now, kept
    test.serving = bool(kept and kept.number)
    test.save(update_fields=["status", "ended_at", "kept", "serving", "overruled"])
    test.variants.update(share=0)
    test.variants.filter(number=kept.number if kept else 0).update(share=1)
    FirstExposure.objects.filter(test=test).delete()
