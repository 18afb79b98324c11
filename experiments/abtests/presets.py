"""Ready-made designs. The first bucket of each is its control."""

from collections.abc import Callable
from typing import NamedTuple, NotRequired, TypedDict

from experiments.core.segmentation_keys import GENERAL
from newsroom.models import Slot


class BucketDesign(TypedDict):
    name: str
    policy: str
    settings: NotRequired[dict[str, object]]
    segmentation: NotRequired[str]
    personal: NotRequired[bool]
    learns_from: NotRequired[str]
    weight: NotRequired[float]


class Preset(NamedTuple):
    label: str
    description: str
    buckets: Callable[[Slot], list[BucketDesign]]


def as_now(slot: Slot, name: str) -> BucketDesign:
    return {"name": name, "policy": slot.policy, "settings": slot.policy_settings}


def _contextual(name: str, key: str) -> BucketDesign:
    settings: dict[str, object] = {"segmented": True}
    return {"name": name, "policy": "epsilon-greedy", "settings": settings, "segmentation": key}


def _segmentations(slot: Slot) -> list[BucketDesign]:
    keys = {"general": "general", "hot-topics": "hot"}
    if len(slot.sections) == 1:
        keys["section"] = f"section:{slot.sections[0]}"
    return [_contextual(name, key) for name, key in keys.items()]


def _personal(slot: Slot) -> list[BucketDesign]:
    segments = slot.segmentation or GENERAL
    ways = {"none": ("", False), "segments": (segments, False), "personal": (segments, True)}
    return [
        {"name": name, "policy": "auto", "segmentation": segmentation, "personal": personal}
        for name, (segmentation, personal) in ways.items()
    ]


PRESETS = {
    "editors": Preset(
        "Against the editors, half and half",
        "The slot's policy against the editors' order. Quicker than waiting for the holdout.",
        lambda slot: [{"name": "editors", "policy": "editorial"}, as_now(slot, "optimised")],
    ),
    "aa": Preset(
        "A/A check",
        "Two identical buckets. A difference between them points to a fault in the set-up.",
        lambda slot: [as_now(slot, "a"), as_now(slot, "a-again")],
    ),
    "personal": Preset(
        "What personal ranking adds",
        "One ranking for all readers, a ranking for each segment, and one for each reader.",
        _personal,
    ),
    "random-sample": Preset(
        "A small random sample",
        "One reader in twenty gets a random order, so that What if can replay other policies.",
        lambda slot: [
            as_now(slot, "as-now") | {"weight": 95},
            {"name": "sample", "policy": "random", "weight": 5},
        ],
    ),
    "thesis": Preset(
        "Learning and deployment",
        "Oghina's thesis: half the readers try the stories, and the other half get the best one, "
        "chosen every ten minutes.",
        lambda slot: [
            {"name": "learning", "policy": "ucb"},
            {"name": "deployment", "policy": "greedy", "learns_from": "learning"},
        ],
    ),
    "thesis-editors": Preset(
        "The thesis's method against the editors",
        "Oghina's live test: half the readers get the editors' order, half the best story so far.",
        lambda slot: [{"name": "editors", "policy": "editorial"}, {"name": "ucb", "policy": "ucb"}],
    ),
    "onet": Preset(
        "Random, global and by segment",
        "Onet's test: a random order, one ranking for all readers, and a ranking for each segment.",
        lambda slot: [
            {"name": "random", "policy": "random"},
            {"name": "global", "policy": "epsilon-greedy", "segmentation": ""},
            _contextual("contextual", "general"),
        ],
    ),
    "onet-segmentations": Preset(
        "Which segments work best",
        "Onet's variants: general interests, hot topics and, for a slot with one section, "
        "interests within it.",
        _segmentations,
    ),
}
