"""Answers to the dashboard's "what if" questions."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from functools import partial

from django.db.models import Q

from experiments.engine.policies import POLICIES
from experiments.engine.replay.log import UnusableLog
from experiments.engine.simulation.worlds import World
from experiments.engine.tuning.sweep import PolicyChoice, PolicyComparison, compare, tune
from experiments.models import Bucket, Study
from experiments.whatif.random_sample import REPLAY_DAYS
from experiments.whatif.replay_buckets import ctr_alongside, replay_best_bucket
from experiments.whatif.slot_log import read_slot_log, slot_goal
from experiments.whatif.slot_world import slot_world
from experiments.whatif.stored_results import Baseline
from newsroom.models import Slot

DAYS = 7
SEEDS = 4


def answer(study: Study, progress: Callable[[float], object]) -> dict[str, object]:
    slot, options = study.slot, study.options
    if study.kind == Study.Kind.SIMULATE:
        return asdict(_simulate(slot, options, progress))
    if study.kind == Study.Kind.TUNE:
        world, notes = slot_world(slot, DAYS)
        tuning = tune(world, current=_setting(slot, slot.policy), progress=progress)
        return asdict(replace(tuning, notes=notes))
    return _replay(slot, options["policy"], progress)


def _replay(slot: Slot, policy: str, progress: Callable[[float], object]) -> dict[str, object]:
    builder = read_slot_log(slot, REPLAY_DAYS, lambda share: progress(share / 2))
    replay = partial(replay_best_bucket, builder, goal=slot_goal(slot))
    found = replay(*_setting(slot, policy), progress=lambda share: progress(0.5 + share / 2))
    own = Q(policy=slot.policy, settings=slot.policy_settings, learns_from=None)
    buckets = Bucket.objects.filter(experiment__slot=slot)
    names = {b.name for b in buckets.filter(own)} - {b.name for b in buckets.exclude(own)}
    if live := ctr_alongside(builder, names, found.bucket):
        baseline = Baseline(slot.policy, live, replayed=False)
    else:
        again = replay(*_setting(slot, slot.policy), bucket=found.bucket)
        baseline = Baseline(slot.policy, again.ctr, replayed=True)
    return found.as_dict() | {"baseline": asdict(baseline)}


def _setting(slot: Slot, policy: str) -> PolicyChoice:
    return PolicyChoice(policy, slot.policy_settings if policy == slot.policy else {})


def _simulate(
    slot: Slot, options: Mapping[str, int], progress: Callable[[float], object]
) -> PolicyComparison:
    try:
        world, notes = slot_world(slot, DAYS)
    except UnusableLog as refusal:
        world = World(days=2, warmup_hours=12, pool=slot.pool_size, positions=slot.size)
        notes = [f"{refusal} A typical newsroom stands in for yours."]
    changed = replace(
        world,
        views_per_day=options.get("views_per_day") or world.views_per_day,
        pool=options.get("pool") or world.pool,
        positions=options.get("positions") or world.positions,
    )
    if changed.positions > changed.pool:
        raise UnusableLog(f"{changed.pool} stories cannot fill {changed.positions} positions.")
    # A larger pool does not make the newsroom write more: each story stays in it for longer.
    changed = replace(changed, lifetime_hours=world.lifetime_hours * changed.pool / world.pool)
    if world.positions == 1:  # one position says nothing of how the lower ones fade
        changed = replace(changed, position_decay=World().position_decay)
    # The simulator has no editors: their order would only repeat "latest".
    settings = [_setting(slot, policy) for policy in POLICIES if policy != "editorial"]
    return replace(compare(changed, settings, SEEDS, progress), current=slot.policy, notes=notes)
