"""What a site's earlier tests are worth to its next ones, on the Upworthy Research Archive.

python -m benchmarks.headline_priors [--file upworthy.csv] [--text-model NAME] [--seeds N]

Tests are taken in time order, with their shrunken rates as the truth. After the first 900, every
other one is scored. The prior is fitted again every 100 tests, and knows the earlier ones only by
what the product would report: from 20,000 simulated views each, or from the archive's own counts.
The archive is CC BY 4.0: Matias, Munger, Aubin Le Quere and Ebersole, 2021.
"""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.headlines import shrink, variances
from experiments.engine.headlines.bandit import HeadlineBandit
from experiments.engine.headlines.text_prior import Encoder, FinishedTest, TextPrior
from experiments.engine.policies.base import Floats
from newsroom.tables import Table
from tests.harness.simulated_headlines import simulate, thompson

VIEWS, FIRST, REFIT = 20_000, 900, 100


def read_tests(path: Path) -> tuple[list[list[str]], list[Floats]]:
    """Each one's titles, and its counts by [(views, clicks), variant]."""
    titles, counts = defaultdict(list), defaultdict(list)
    for row in Table(path, ["clickability_test_id", "headline", "impressions", "clicks"]).rows():
        titles[row["clickability_test_id"]].append(row["headline"])
        counts[row["clickability_test_id"]].append(
            (row.integer("impressions"), row.integer("clicks"))
        )
    usable = [key for key, rows in counts.items() if len(rows) > 1 and any(k for _, k in rows)]
    return [titles[key] for key in usable], [np.array(counts[key], float).T for key in usable]


def by_size(numbers: Sequence[int], truths: list[Floats]) -> list[list[int]]:
    groups = defaultdict(list)
    for number in numbers:
        groups[len(truths[number])].append(number)
    return list(groups.values())


def as_simulated(truths: list[Floats]) -> list[tuple[Floats, Floats]]:
    """Each test's lifts and clicks."""
    found, rng = {}, np.random.default_rng(0)
    for group in by_size(range(len(truths)), truths):
        run = simulate(np.array([truths[n] for n in group]), VIEWS, rng)
        found.update(zip(group, zip(run.lifts, run.clicks, strict=True), strict=True))
    return [found[number] for number in range(len(truths))]


def as_counted(test: Floats) -> tuple[Floats, Floats]:
    bandit = HeadlineBandit(test.shape[1])
    bandit.observe(*test[:, None])
    return bandit.lifts()[1, 0], test[1]


def head_starts(
    past: list[FinishedTest], earlier: int, encode: Encoder | None
) -> dict[int, Floats]:
    found = {}
    for start in range(FIRST, len(past), REFIT):
        prior = TextPrior(past[start - earlier : start], encode)
        for number, test in enumerate(past[start : start + REFIT], start):
            parts = prior.gaps(test.numbers, test.titles).values()
            found[number] = sum(parts, np.zeros(len(test.titles)))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--file", type=Path, default=Path("../shared/data/upworthy.csv"))
    parser.add_argument("--text-model", help="as ABOVEFOLD_TEXT_MODEL")
    parser.add_argument("--seeds", type=int, default=16)
    options = parser.parse_args()
    titles, counts = read_tests(options.file)
    variance = float(np.mean([variances(test)[0] for test in counts[::2]]))
    truths = [shrink(test, variance) for test in counts]
    groups = by_size(range(FIRST + 1, len(truths), 2), truths)
    encode = None
    if options.text_model:
        from experiments.engine.relevance.sentence_model import sentence_model

        texts = sorted({title for test in titles for title in test})
        vectors = dict(zip(texts, sentence_model(options.text_model).encode(texts), strict=True))

        def encode(wanted: Sequence[str]) -> np.ndarray:
            return np.array([vectors[title] for title in wanted])

    def regret(starts: dict[int, Floats] | None, peer: bool = False) -> Floats:
        """By seed."""
        lost, rng = np.zeros(options.seeds), np.random.default_rng(1)
        for group in groups:
            rates = np.tile([truths[n] for n in group], (options.seeds, 1))
            start = starts and np.tile([starts[n] for n in group], (options.seeds, 1))
            run = (
                thompson(rates, VIEWS, rng)
                if peer
                else simulate(rates, VIEWS, rng, head_start=start)
            )
            lost += run.regret.reshape(options.seeds, -1).sum(axis=1)
        return lost

    peer = regret(None, peer=True).mean()

    def report(name: str, starts: dict[int, Floats] | None) -> None:
        ratios = regret(starts) / peer
        error = ratios.std(ddof=1) / len(ratios) ** 0.5
        print(f"{name}: {ratios.mean():.3f} (± {error:.3f}) times Thompson's regret", flush=True)

    if not encode:
        report("No earlier tests", None)
    known = {"simulated": as_simulated(truths), "counted": [*map(as_counted, counts)]}
    for earlier, name in ((100, "simulated"), (FIRST, "simulated"), (FIRST, "counted")):
        pairs = zip(titles, known[name], strict=True)
        past = [FinishedTest(range(len(test)), test, *result) for test, result in pairs]
        report(f"{earlier} earlier tests, {name}", head_starts(past, earlier, encode))


if __name__ == "__main__":
    main()
