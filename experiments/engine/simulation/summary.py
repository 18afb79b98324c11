"""Several runs of one policy, as means with intervals."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from experiments.engine.simulation.regret import FIGURES, Result


def interval(values: Sequence[float]) -> tuple[float, float, float]:
    """The mean of two or more values, and its 95% interval."""
    from scipy.special import stdtrit

    mean, count = float(np.mean(values)), len(values)
    reach = float(stdtrit(count - 1, 0.975) * np.std(values, ddof=1)) / count**0.5
    return mean, mean - reach, mean + reach


def summarise(results: Sequence[Result]) -> dict[str, Any]:
    """Each figure's mean over the seeds. One seed gives no intervals."""
    values = {
        name: [getattr(result, name) for result in results] for name in (*FIGURES, "lift", "regret")
    }
    return {
        **{name: float(np.mean(figures)) for name, figures in values.items()},
        "views": sum(result.views for result in results),
        "intervals": {
            name: interval(values[name])[1:] if len(results) > 1 else None
            for name in ("ctr", "lift", "regret", "best_share", "reward")
        },
    }
