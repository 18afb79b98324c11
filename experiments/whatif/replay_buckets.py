"""Replay on the bucket of a log that can answer best."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from experiments.engine.goals import Goal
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
