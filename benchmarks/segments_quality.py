"""Themes and planted reader groups on real articles, and real readers' clicks on NeMig."""

import time
from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.stats import rankdata
from sklearn.metrics import adjusted_rand_score

from benchmarks import archives
from experiments.engine.segmentation import validation
from experiments.engine.segmentation.clusters import fit_centres
from experiments.engine.segmentation.local import LocalEngine
from experiments.engine.segmentation.pipeline import train
from experiments.engine.segmentation.read_matrix import ReadMatrix, Reads
from experiments.engine.segmentation.training_config import TrainingConfig
from tests.harness.planted_readers import planted_reads, source_of

READERS = 10_000


def planted(folder: Path, language: str, seeds: range) -> None:
    """Simulated readers favour one section each. The pipeline sees texts, never sections."""
    catalogue = archives.catalogue(archives.articles(folder, language))
    count, now = len(set(catalogue.sections)), time.time()
    config = TrainingConfig(language, segments=count)
    sizes = np.linspace(1, 6, count)
    worlds = {
        "10 reads, equal groups": {},
        "10 reads, sizes 1 to 6": {"shares": sizes / sizes.sum()},
        "20 reads, equal groups": {"mean_reads": 20},
    }
    scores: dict[str, list[list[float]]] = {name: [] for name in worlds}
    for seed in seeds:
        rng = np.random.default_rng(seed)
        reads, _ = planted_reads(catalogue.sections, 1_000, now, rng)
        trained = train(catalogue, LocalEngine(source_of(reads)), config, now, rng)
        for name, world in worlds.items():
            reads, groups = planted_reads(catalogue.sections, READERS, now, rng, **world)
            history, vectors = ReadMatrix.of([reads]), trained.vectors
            profiles = history.only_readers(history.lengths() >= 5).mean(vectors)
            fits = (fit_centres(profiles, replace(config, refine=p), rng) for p in (True, False))
            scores[name].append(
                [adjusted_rand_score(groups, f.assign(history, vectors)) for f in fits]
            )
    print(f"\n{archives.CREDITS[language]}; {len(catalogue.ids):,} articles, {count} groups")
    print("Every fifth theme:", " | ".join(map(", ".join, trained.themes.top_words()[::5])))
    for name, found in scores.items():
        (mean, plain), worst = np.mean(found, axis=0), np.min(found, axis=0)[0]
        print(f"{name}: ARI {mean:.2f} (worst {worst:.2f}); bisection alone {plain:.2f}")


def tab_separated(path: Path) -> list[list[str]]:
    return [line.split("\t") for line in path.read_text("utf-8").split("\n") if line]


def nemig(folder: Path, seed: int) -> None:
    """Train on the histories, then rank impressions for a fifth of the readers at a time."""
    news = tab_separated(folder / "nemig/news.tsv")
    rows = [{"id": n[0], "section": "", "title": n[2], "text": n[3]} for n in news]
    index = {row["id"]: i for i, row in enumerate(rows)}
    people: dict[str, int] = {}
    read, shown = set(), []
    for impression, (_, name, history, offers) in enumerate(
        tab_separated(folder / "nemig/behaviors.tsv")
    ):
        reader = people.setdefault(name, len(people))
        read |= {(reader, index[article]) for article in history.split()}
        shown += [(impression, reader, index[a[:-2]], int(a[-1])) for a in offers.split()]
    readers, articles = np.array(sorted(read)).T
    reads = Reads(readers, articles.astype(np.int32), np.zeros(len(read), np.uint32))
    engine, rng = LocalEngine(source_of(reads)), np.random.default_rng(seed)
    trained = train(archives.catalogue(rows), engine, TrainingConfig("de"), time.time(), rng)
    segment = np.zeros(len(people), int)
    for block in trained.members:
        segment[block.readers] = block.segments
    taste = (
        validation.theme_lift(articles, segment[readers], 11, trained.vectors) @ trained.vectors.T
    )

    impressions, readers, articles, clicked = np.array(shown).T
    scores = np.empty((2, len(clicked)))
    for fold in range(5):
        past, cells = readers % 5 != fold, (segment[readers], articles)
        views, clicks = np.zeros((2, *taste.shape))
        np.add.at(views, cells, past)
        np.add.at(clicks, cells, past * clicked)
        overall = (clicks.sum(axis=0) + 10 * clicked[past].mean()) / (views.sum(axis=0) + 10)
        by_segment = (clicks + validation.PRIOR_READS * overall * taste) / (
            views + validation.PRIOR_READS
        )
        scores[:, ~past] = overall[articles[~past]], by_segment[cells][~past]
    aucs: dict[int, list[np.ndarray]] = {}
    for offered in np.split(np.arange(len(clicked)), np.flatnonzero(np.diff(impressions)) + 1):
        if 0 < (hits := clicked[offered].sum()) < len(offered):
            beaten = rankdata(scores[:, offered], axis=1) @ clicked[offered] - hits * (hits + 1) / 2
            aucs.setdefault(readers[offered[0]], []).append(beaten / hits / (len(offered) - hits))
    print(f"\nNeMig (Iana et al.): {len(people):,} real readers, {len(index):,} articles")
    print("Every fifth theme:", " | ".join(map(", ".join, trained.themes.top_words()[::5])))
    print("Held-out reads, as every training reports:", trained.validation)
    print(
        "Impressions:",
        validation.compare(*np.transpose([np.mean(a, axis=0) for a in aucs.values()])),
    )


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    archives.add_data_option(parser)
    parser.add_argument("--seed", type=int, default=100)
    options = parser.parse_args()
    for language in archives.CREDITS:
        planted(options.data, language, range(options.seed, options.seed + 3))
    nemig(options.data, options.seed)


if __name__ == "__main__":
    main()
