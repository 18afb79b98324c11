"""From a plan to the exact probability of each story at a position."""

from experiments.engine.policies.base import Floats, Plan


class Propensities:
    """A plan's conditional probabilities. `taken` is a bit mask of the stories ruled out."""

    __slots__ = ("_by_mean", "_explore", "_rankings", "_shares")

    def __init__(self, plan: Plan, boosts: Floats | None = None) -> None:
        scores, means = plan.scores, plan.means
        if boosts is not None:
            scores, means = scores * boosts, means * boosts
        self._rankings = (-scores).argsort(axis=-1, kind="stable")
        self._by_mean: list[int] = (-means).argsort(kind="stable").tolist()
        self._shares: list[float] = plan.shares.tolist()
        self._explore = plan.explore

    def at(self, position: int, taken: int) -> dict[int, float]:
        """Story index to probability; empty when every story is taken."""
        count = len(self._by_mean)
        ruled_out = taken.bit_count()
        if ruled_out >= count:
            return {}
        found: dict[int, float] = {}
        if self._explore:
            each = self._explore / (count - ruled_out)
            found = {story: each for story in range(count) if not taken >> story & 1}
        exploit = 1.0 - self._explore
        if exploit:
            row = self._rankings[min(position, len(self._rankings) - 1), :, : ruled_out + 1]
            for share, ranking in zip(self._shares, row.tolist(), strict=True):
                for story in ranking:
                    if not taken >> story & 1:
                        found[story] = found.get(story, 0.0) + share * exploit
                        break
        return found

    def best(self, taken: int) -> int:
        return next(story for story in self._by_mean if not taken >> story & 1)
