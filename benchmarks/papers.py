"""The two papers' comparisons, on simulated worlds like theirs.

python -m benchmarks.papers [--seeds N] [--charts FILE.html]
"""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import plotly.graph_objects as go

from experiments.engine.goals import Goal
from experiments.engine.policies import make_policy
from experiments.engine.simulation.charts import write_charts
from experiments.engine.simulation.runner import run
from experiments.engine.simulation.worlds import World
from tests.harness.thesis_worlds import STEADY_RATES, hyves_world, mean, steady_world, two_buckets

ONET = World(
    views_per_day=300_000,
    days=3,
    pool=20,
    positions=3,
    segments=11,
    story_spread=0.25,
    section_spread=0.15,
    story_taste=0.1,
)
# Section: the paper's lifts (contextual, global), then our guess of its world.
ONET_SECTIONS = {
    "General": (44.1, 28.9, {"lifetime_hours": 12, "taste": 0.5}),
    "News": (23.1, 21.2, {"lifetime_hours": 4, "taste": 0.15}),
    "Sports": (23.6, 17.4, {"lifetime_hours": 6, "taste": 0.25}),
    "Travel": (72.1, 59.5, {"lifetime_hours": 48, "taste": 0.4}),
    "Automotive": (36.3, 23.6, {"lifetime_hours": 36, "taste": 0.4}),
    "Entertainment": (74.8, 59.7, {"lifetime_hours": 24, "taste": 0.4}),
}


def alpha_sweep(runs: int) -> go.Figure:
    print("\nFigure 3-4: UCB's CTR by alpha (the thesis's best: 0.4)")
    chart = go.Figure(layout={"title": "Figure 3-4, simulated", "xaxis_title": "alpha"})
    alphas = np.linspace(0, 1.6, 31).tolist()
    for views in (2000, 20_000):
        world = steady_world(views)
        ctrs = [
            mean([run(world, make_policy("ucb", {"alpha": a}), seed) for seed in range(runs)])
            for a in alphas
        ]
        near = [a for a, ctr in zip(alphas, ctrs, strict=True) if ctr >= 0.99 * max(ctrs)]
        print(
            f"  {views:>6,} views: best alpha {alphas[np.argmax(ctrs)]:.2f} ({max(ctrs):.4f}), "
            f"within 1% from {near[0]:.2f} to {near[-1]:.2f}; at 0 {ctrs[0]:.4f}, "
            f"at 0.4 {np.interp(0.4, alphas, ctrs):.4f}, at 1.6 {ctrs[-1]:.4f}"
        )
        chart.add_scatter(x=alphas, y=ctrs, name=f"UCB, {views:,} views")
    chart.add_scatter(x=[0, 1.6], y=[np.mean(STEADY_RATES)] * 2, name="Random")
    return chart


def learning_curves(runs: int) -> go.Figure:
    print(f"\nFigure 3-5: 2,000 views, where the omniscient policy earns {STEADY_RATES[0]}")
    chart = go.Figure(layout={"title": "Figure 3-5, simulated", "xaxis_title": "Views"})
    views = np.arange(1, 9) * 250
    chart.add_scatter(x=views, y=[STEADY_RATES[0]] * 8, name="omniscient")
    for name in ("ucb", "epsilon-greedy", "random"):
        results = [run(steady_world(2000), make_policy(name), seed) for seed in range(runs)]
        print(f"  {name:15} CTR {mean(results):.4f}, best story {mean(results, 'best_share'):.0%}")
        chart.add_scatter(x=views, y=np.mean([r.hourly["ctr"] for r in results], 0), name=name)
    return chart


def spread(values: Sequence[float]) -> str:
    return f"{np.mean(values):+.0%} (sd {np.std(values) * 100:.0f})"


def hyves(seeds: int) -> go.Figure:
    print("\nFigures 3-8 and 3-9: lift over random in the learning bucket, deployment, and both")
    chart = go.Figure(layout={"title": "Two buckets, simulated", "yaxis_tickformat": ".0%"})
    for label, learner, segments in (
        ("epsilon-greedy", "random", 1),
        ("ucb", "ucb", 1),
        ("segmented ucb", "ucb", 2),
    ):
        lifts = np.array([two_buckets(learner, seed, segments) for seed in range(seeds)])
        print(f"  {label:15}", *map(spread, lifts.T))
        chart.add_bar(x=["Learning", "Deployment", "Both"], y=lifts.mean(axis=0), name=label)
    latest = [run(hyves_world(seed), make_policy("latest"), seed).lift for seed in range(seeds)]
    print(f"  {'latest':15} all traffic", spread(latest))
    return chart


def onet_lift(world: World, segmented: bool, seed: int) -> float:
    """On the weighted goal, with a window of half a story's stay."""
    goal = Goal("weighted")
    chosen = {"segmented": segmented, "window_hours": world.lifetime_hours / 2}
    result = run(world.scenario(seed), make_policy("epsilon-greedy", chosen, goal), seed, goal=goal)
    return result.reward / result.random_reward - 1


def onet(seeds: int) -> go.Figure:
    print("\nOnet, Table 1: lift over random, contextual and global (the paper's in brackets)")
    lifts: dict[str, list[float]] = {"Contextual": [], "Global": []}
    for section, (contextual, overall, guess) in ONET_SECTIONS.items():
        world = replace(ONET, half_life_hours=3 * guess["lifetime_hours"], **guess)
        ours = [[onet_lift(world, apart, seed) for seed in range(seeds)] for apart in (True, False)]
        print(f"  {section:14} {spread(ours[0])} [{contextual}%]  {spread(ours[1])} [{overall}%]")
        for series, values in zip(lifts.values(), ours, strict=True):
            series.append(float(np.mean(values)))
    bars = [go.Bar(x=list(ONET_SECTIONS), y=values, name=name) for name, values in lifts.items()]
    return go.Figure(bars, layout={"title": "Onet's table, simulated", "yaxis_tickformat": ".0%"})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5, help="per world; figures 3-4 and 3-5: ×6")
    parser.add_argument("--charts", type=Path, help="write the charts to this HTML file")
    options = parser.parse_args()
    seeds = options.seeds
    charts = [alpha_sweep(6 * seeds), learning_curves(6 * seeds), hyves(seeds), onet(seeds)]
    if options.charts:
        write_charts(options.charts, charts)


if __name__ == "__main__":
    main()
