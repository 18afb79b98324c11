"""The default policy: it learns what it needs from the slot's own traffic."""

from experiments.engine.policies.auto.learner import Auto

__all__ = ["Auto"]
