"""The default policy: it learns what it needs from the slot's own traffic."""

from experiments.engine.policies.auto.policy import Auto

__all__ = ["Auto"]
