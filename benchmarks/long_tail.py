"""`auto` in a simulated read-next slot that offers stories from an archive.

python -m benchmarks.long_tail [ARTICLES ...] [--undated] [--seed N]
"""

import argparse
import pickle
import zlib

import orjson

from experiments.engine.policies import make_policy
from tests.harness.simulated_archive import ArchiveWorld


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("articles", nargs="*", type=int, default=[6000, 200_000])
    parser.add_argument("--undated", action="store_true", help="ids that only the caller knows")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for articles in options.articles:
        policy = make_policy("auto")
        found = ArchiveWorld(articles, dated=not options.undated).run(policy, options.seed)
        state = orjson.dumps(policy.state(), lambda x: x.tolist(), orjson.OPT_SERIALIZE_NUMPY)
        beliefs = pickle.dumps(policy.beliefs(found.now, [], 1), pickle.HIGHEST_PROTOCOL)
        print(
            f"{articles:,} articles: {found.clicks / found.oracle:.1%} of the oracle's clicks "
            f"(random: {found.random / found.oracle:.1%}), {found.step_seconds * 1e3:.1f} ms a "
            f"step, beliefs {len(beliefs) / 1e3:.0f} kB, checkpoint "
            f"{len(zlib.compress(state, 1)) / 1e3:.0f} kB, "
            f"memory {len(pickle.dumps(policy)) / 1e6:.1f} MB",
            flush=True,
        )


if __name__ == "__main__":
    main()
