"""How often a planted under-served segment gets a card, and how often one is raised for nothing.

Each simulated world is one day of ten segments of unequal size. Readers' appetites are gamma
distributed, so that a few of them click most.
"""

import numpy as np

from experiments.engine.insights.underserved import RewardSums, SegmentScore, score_segments

WORLDS, SEGMENTS = 2_000, 10


def world(readers: int, shortfall: float, rng: np.random.Generator) -> list[SegmentScore]:
    totals = {}
    for segment, size in enumerate(rng.multinomial(readers, rng.dirichlet([5] * SEGMENTS)), 1):
        rate = 1 - shortfall if segment == 1 else 1
        rewards = rng.poisson(rate * rng.gamma(0.7, 1 / 0.7, size))
        totals[segment] = RewardSums(size, rewards.sum(), (rewards**2).sum())
    return score_segments(totals)


def main() -> None:
    rng = np.random.default_rng(100)
    print("readers a day | no gap: paper's rule | no gap: card | 15% fewer clicks: found | 30%")
    for readers in (1_000, 5_000, 20_000):
        even = [world(readers, 0, rng) for _ in range(WORLDS)]
        shares = [
            np.mean([any(s.below_threshold for s in day) for day in even]),
            np.mean([any(s.underserved for s in day) for day in even]),
        ]
        for shortfall in (0.15, 0.3):
            days = (world(readers, shortfall, rng) for _ in range(WORLDS))
            shares.append(np.mean([any(s.underserved and s.segment == 1 for s in d) for d in days]))
        print(f"{readers:,}", *(f"{share:.1%}" for share in shares), sep=" | ")


if __name__ == "__main__":
    main()
