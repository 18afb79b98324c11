"""Policies by their public names."""

from collections.abc import Callable, Mapping
from typing import Any

from experiments.engine.goals import Goal
from experiments.engine.policies.auto import Auto
from experiments.engine.policies.base import Policy
from experiments.engine.policies.classic import IndexPolicy, Thompson
from experiments.engine.policies.fixed import Editorial, Latest, Random

_WINDOW = {"window_hours": 12.0, "segmented": False}

# Name: what builds it from a goal and settings, and the settings that it takes, with defaults.
_REGISTRY: dict[str, tuple[Callable[..., Policy], dict[str, Any]]] = {
    "auto": (Auto, {}),
    "ucb": (IndexPolicy, {"alpha": 0.4, **_WINDOW}),
    "epsilon-greedy": (IndexPolicy, {"epsilon": 0.1, **_WINDOW}),
    "greedy": (IndexPolicy, _WINDOW),
    "thompson": (Thompson, _WINDOW),
    "random": (lambda goal: Random(), {}),
    "latest": (lambda goal: Latest(), {}),
    "editorial": (lambda goal: Editorial(), {}),
}
_RANGES = {"alpha": (0.0, 100.0), "epsilon": (0.0, 1.0), "window_hours": (0.01, 720.0)}

POLICIES = tuple(_REGISTRY)
POLICY_LABELS = {
    "auto": "Automatic",
    "ucb": "Best so far, trying the uncertain",
    "epsilon-greedy": "Best so far, with random trials",
    "greedy": "Best so far",
    "thompson": "By chance of being best",
    "random": "Random",
    "latest": "Newest first",
    "editorial": "Editors' order",
}


def policy_settings(name: str, settings: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The policy's settings with defaults filled in. ValueError names what is wrong."""
    if not isinstance(name, str) or name not in _REGISTRY:
        raise ValueError(f"Unknown policy {name!r}. Choose from {', '.join(POLICIES)}.")
    if settings is not None and not isinstance(settings, Mapping):
        raise ValueError('Settings must be names with values, such as {"window_hours": 6}.')
    chosen = dict(_REGISTRY[name][1])
    for key, value in (settings or {}).items():
        if key not in chosen:
            takes = ", ".join(chosen) or "none"
            raise ValueError(f"Policy {name} has no setting {key!r}. It takes {takes}.")
        if key in _RANGES:
            low, high = _RANGES[key]
            if (
                type(value) is bool
                or not isinstance(value, int | float)
                or not low <= value <= high
            ):
                raise ValueError(f"{key} must be a number from {low:g} to {high:g}, not {value!r}.")
        elif not isinstance(value, bool):
            raise ValueError(f"{key} must be true or false, not {value!r}.")
        chosen[key] = value
    return chosen


def make_policy(
    name: str,
    settings: Mapping[str, Any] | None = None,
    goal: Goal = Goal(),  # noqa: B008 (frozen)
) -> Policy:
    chosen = policy_settings(name, settings)
    return _REGISTRY[name][0](goal, **chosen)
