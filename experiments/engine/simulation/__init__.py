"""Simulated newsrooms, served by the same policy code as real ones."""

from experiments.engine.simulation.regret import Result
from experiments.engine.simulation.runner import Bucket, Minute, run, run_buckets
from experiments.engine.simulation.scenario import Scenario, ScenarioError, load_scenario
from experiments.engine.simulation.worlds import World

__all__ = [
    "Bucket",
    "Minute",
    "Result",
    "Scenario",
    "ScenarioError",
    "World",
    "load_scenario",
    "run",
    "run_buckets",
]
