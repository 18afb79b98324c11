"""Keeping a slot's open phase in step with its settings and its running experiment."""

from django.utils import timezone

from experiments.engine.stats.ranges import reshare
from experiments.models import Bucket, Experiment, Phase
from newsroom.models import Slot


def _holdout_experiment(slot: Slot) -> Experiment:
    """The endless one, of the slot's policy against the editors' order."""
    return Experiment.objects.get_or_create(
        slot=slot,
        standing=True,
        defaults={
            "name": "Against the editors' order",
            "status": Experiment.Status.RUNNING,
            "started_at": timezone.now(),
        },
    )[0]


def _ranges(experiment: Experiment) -> list[list[float]]:
    last = experiment.phases.last()
    weights = dict(experiment.buckets.filter(weight__gt=0).values_list("pk", "weight"))
    return [list(pair) for pair in reshare(last.ranges if last else [], weights)]


def renew_phase(slot: Slot) -> Phase:
    """Open a new phase if the split or the goal has changed. Call it inside `changing`."""
    holdout = _holdout_experiment(slot)
    control, _ = Bucket.objects.get_or_create(
        experiment=holdout, control=True, defaults={"name": "control", "policy": "editorial"}
    )
    running = Experiment.objects.filter(
        slot=slot, standing=False, status=Experiment.Status.RUNNING
    ).first()
    if running:
        ranges = _ranges(running)
    else:
        usual, _ = Bucket.objects.get_or_create(
            experiment=holdout,
            control=False,
            name=slot.policy,
            policy=slot.policy,
            settings=slot.policy_settings,
            segmentation=slot.segmentation,
            personal=slot.personal,
        )
        ranges = [[usual.pk, 1.0]]
    wanted = {
        "experiment": running or holdout,
        "holdout": slot.holdout,
        "holdout_bucket": control,
        "ranges": ranges,
        "goal": {"kind": slot.goal, **slot.goal_settings},
    }
    current = Phase.objects.filter(slot=slot, ended_at=None).first()
    if current and all(getattr(current, name) == value for name, value in wanted.items()):
        return current
    now = timezone.now()
    Phase.objects.filter(slot=slot, ended_at=None).update(ended_at=now)
    return Phase.objects.create(slot=slot, started_at=now, **wanted)
