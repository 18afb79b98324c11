"""Try the classic policies' settings in a world, and set the best beside `auto`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import NamedTuple

import numpy as np

from experiments.engine.policies import make_policy, policy_settings
from experiments.engine.simulation.regret import Result
from experiments.engine.simulation.runner import run
from experiments.engine.simulation.summary import interval
from experiments.engine.simulation.worlds import HIGHEST_CTR, World

ALPHAS = (0.025, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6)
EPSILONS = (0.01, 0.03, 0.1, 0.2, 0.4)
WINDOWS = (1.0, 3.0, 6.0, 12.0, 48.0)
SWEPT = {"ucb": ("alpha", ALPHAS), "epsilon-greedy": ("epsilon", EPSILONS)}
FAMILIES = (*SWEPT, "thompson")


class PolicyChoice(NamedTuple):
    policy: str
    settings: dict[str, float]


@dataclass(frozen=True)
class Score:
    """Clicks per page view, averaged over seeds."""

    policy: str
    settings: dict[str, float]
    ctr: float
    lift: float  # over a random pick
    low: float  # the lift's 95% interval over seeds
    high: float
    regret: float
    best_share: float


@dataclass(frozen=True)
class HourlyScore(Score):
    hourly: list[float | None]  # the CTR in the first seed's world


@dataclass(frozen=True)
class SweepPoint:
    value: float
    ctr: float


@dataclass(frozen=True)
class Sweep:
    policy: str
    setting: str
    points: list[SweepPoint]


@dataclass(frozen=True)
class Tuning:
    world: World
    sweeps: list[Sweep]
    auto_in_sweep: float  # its CTR on the sweep's own seeds
    recommended: Score  # the best classic setting
    auto: Score
    current: Score | None
    gain_over_auto: tuple[float, float, float]  # relative, with its 95% interval
    random_ctr: float
    oracle_ctr: float
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class PolicyComparison:
    world: World
    scores: list[HourlyScore]  # best first
    random_ctr: float
    oracle_ctr: float
    oracle_hourly: list[float | None]
    current: str = ""  # the slot's policy
    notes: list[str] = field(default_factory=list)


class SweepRun(NamedTuple):
    world: World
    choice: PolicyChoice
    seed: int


Mapper = Callable[[Callable[[SweepRun], Result], Iterable[SweepRun]], Iterable[Result]]


def simulate(wanted: SweepRun) -> Result:
    world, setting, seed = wanted
    scenario = world.scenario(seed)
    # A few days' stories can be lucky as a whole. Scaling keeps every seed at the slot's own level.
    level = world.ctr * np.exp((world.story_spread**2 + world.section_spread**2) / 2)
    rates = np.minimum(scenario.ctr * (level / scenario.ctr[:, :, 0].mean()), HIGHEST_CTR)
    return run(replace(scenario, ctr=rates), make_policy(*setting), seed)


class SweepRunner:
    """Runs settings on common seeds. `mapper` may spread the runs over processes."""

    def __init__(
        self, world: World, planned: int, mapper: Mapper, progress: Callable[[float], object]
    ) -> None:
        self._world, self._planned, self._mapper, self._progress = world, planned, mapper, progress
        self._done: dict[str, Result] = {}

    def results(self, settings: Sequence[PolicyChoice], seeds: range) -> list[list[Result]]:
        full = [PolicyChoice(name, policy_settings(name, chosen)) for name, chosen in settings]
        runs = {repr((s, seed)): SweepRun(self._world, s, seed) for s in full for seed in seeds}
        new = {key: each for key, each in runs.items() if key not in self._done}
        for key, result in zip(new, self._mapper(simulate, new.values()), strict=True):
            self._done[key] = result
            self._progress(min(len(self._done) / self._planned, 1.0))
        return [[self._done[repr((s, seed))] for seed in seeds] for s in full]

    def ctrs(self, settings: Sequence[PolicyChoice], seeds: range) -> list[float]:
        return [_mean(runs, "ctr") for runs in self.results(settings, seeds)]


def score(setting: PolicyChoice, runs: Sequence[Result]) -> Score:
    lift, low, high = interval([result.lift for result in runs])
    return Score(
        policy=setting.policy,
        settings=policy_settings(*setting),
        ctr=_mean(runs, "ctr"),
        lift=lift,
        low=low,
        high=high,
        regret=_mean(runs, "regret"),
        best_share=_mean(runs, "best_share"),
    )


def compare(
    world: World, settings: Sequence[PolicyChoice], seeds: int, progress: Callable[[float], object]
) -> PolicyComparison:
    runs = SweepRunner(world, len(settings) * seeds, map, progress).results(settings, range(seeds))
    scores = [
        HourlyScore(**asdict(score(setting, results)), hourly=_hourly(results[0], "ctr"))
        for setting, results in zip(settings, runs, strict=True)
    ]
    return PolicyComparison(
        world=world,
        scores=sorted(scores, key=lambda entry: -entry.ctr),
        random_ctr=_mean(runs[0], "random_ctr"),
        oracle_ctr=_mean(runs[0], "oracle_ctr"),
        oracle_hourly=_hourly(runs[0][0], "oracle_ctr"),
    )


def tune(
    world: World,
    *,
    current: PolicyChoice | None = None,
    seed: int = 0,
    seeds: int = 2,
    mapper: Mapper = map,
    progress: Callable[[float], object] = lambda share: None,
) -> Tuning:
    """Sweep one setting at a time: exploration at the usual window, then the window."""
    sweeping, fresh = range(seed, seed + seeds), range(seed + seeds, seed + 2 * seeds + 1)
    swept = len(ALPHAS) + len(EPSILONS) + 2 + len(FAMILIES) * (len(WINDOWS) - 1)
    swept += len(FAMILIES) * (world.segments > 1)
    runner = SweepRunner(world, swept * seeds + 3 * len(fresh), mapper, progress)
    sweeps: list[Sweep] = []

    def sweep(base: PolicyChoice, name: str, values: Sequence[float]) -> PolicyChoice:
        settings = [PolicyChoice(base.policy, {**base.settings, name: value}) for value in values]
        ctrs = runner.ctrs(settings, sweeping)
        sweeps.append(Sweep(base.policy, name, list(map(SweepPoint, values, ctrs))))
        return settings[int(np.argmax(ctrs))]

    finalists = []
    for policy in FAMILIES:
        best = PolicyChoice(policy, {})
        if policy in SWEPT:
            best = sweep(best, *SWEPT[policy])
        best = sweep(best, "window_hours", WINDOWS)
        if world.segments > 1:
            best = sweep(best, "segmented", (False, True))
        finalists.append(best)
    winner = finalists[int(np.argmax(runner.ctrs(finalists, sweeping)))]

    # The winner of a sweep was partly lucky, so the comparison runs on seeds that it has not met.
    auto = PolicyChoice("auto", {})
    tuned_runs, auto_runs = runner.results([winner, auto], fresh)
    return Tuning(
        world=world,
        sweeps=sweeps,
        auto_in_sweep=runner.ctrs([auto], sweeping)[0],
        recommended=score(winner, tuned_runs),
        auto=score(auto, auto_runs),
        current=score(current, *runner.results([current], fresh)) if current else None,
        gain_over_auto=interval(
            [
                tuned.ctr / base.ctr - 1 if base.ctr else 0.0
                for tuned, base in zip(tuned_runs, auto_runs, strict=True)
            ]
        ),
        random_ctr=_mean(auto_runs, "random_ctr"),
        oracle_ctr=_mean(auto_runs, "oracle_ctr"),
    )


def _mean(runs: Sequence[Result], figure: str) -> float:
    return float(np.mean([getattr(result, figure) for result in runs]))


def _hourly(result: Result, figure: str) -> list[float | None]:
    return [None if np.isnan(value) else value for value in result.hourly[figure].tolist()]
