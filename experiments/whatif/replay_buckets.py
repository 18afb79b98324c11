"""Replay on the bucket of a log that can answer best."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from experiments.engine.goals import Goal
from experiments.engine.replay.estimators import Estimate, plain_mean
from experiments.engine.replay.evaluate import Evaluation, evaluate
from experiments.engine.replay.log import UnusableLog
from experiments.whatif.log_builder import LogBuilder


def replay_best_bucket(
    builder: LogBuilder,
    policy: str,
    settings: Mapping[str, float] | None = None,
    *,
    goal: Goal,
    slot: str | None = None,
    bucket: str | None = None,
    seed: int = 0,
    progress: Callable[[float], object] = lambda share: None,
) -> Evaluation:
    """Buckets are not pooled: each one's propensities hold for its own views alone."""
    names: list[str | None] = [bucket] if bucket else [*builder.buckets(slot)] or [None]
    refusals = []
    for name in names:
        log = builder.log(builder.rows(slot, name), by_rank=True)
        try:
            found = evaluate(log, policy, np.random.default_rng(seed), settings, goal, progress)
        except UnusableLog as refusal:
            refusals.append(f"Bucket {name}: {refusal}" if name else str(refusal))
        else:
            return replace(found, bucket=name)
    raise UnusableLog(refusals[0])


def ctr_alongside(builder: LogBuilder, buckets: set[str], replayed: str | None) -> Estimate | None:
    """What some buckets really gave, in the hours and places that a replayed one was scored on."""
    columns, nothing = builder.columns, np.zeros(len(builder.columns["time"]), bool)
    scored = builder.rows(bucket=replayed) & ~np.isnan(columns["marginal_propensity"])
    hours, times = columns["time"] // 3600, columns["time"][scored]
    found = [builder.rows(bucket=name) for name in buckets & set(builder.labels["bucket"])]
    rows = np.any([nothing, *found], axis=0) & np.isin(hours, hours[scored])
    rows &= np.isin(columns["rank"], columns["rank"][scored])
    rows &= (columns["time"] >= times.min()) & (columns["time"] <= times.max())
    # It must have run beside the sample for nearly all of its time.
    together = np.isin(hours[scored], hours[rows]).mean() >= 0.9
    return plain_mean(columns["click"][rows]) if together and rows.sum() >= 30 else None
