"""Themes and planted reader groups on real articles, and real readers' clicks on NeMig."""

import time
from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.stats import rankdata
from sklearn.metrics import adjusted_rand_score

from benchmarks import archives
from experiments.engine.segmentation import worth
from experiments.engine.segmentation.clusters import fit_centres
from experiments.engine.segmentation.history import History, Reads
from experiments.engine.segmentation.local import LocalEngine
from experiments.engine.segmentation.pipeline import train
from experiments.engine.segmentation.planted import planted_reads, source_of
from experiments.engine.segmentation.recipe import Recipe

READERS = 10_000


def planted(folder: Path, language: str, seeds: range) -> None:
    """Simulated readers favour one section each. The pipeline sees texts, never sections."""
    catalogue = archives.catalogue(archives.articles(folder, language))
    count, now = len(set(catalogue.sections)), time.time()
    recipe = Recipe(language, segments=count)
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
        trained = train(catalogue, LocalEngine(source_of(reads)), recipe, now, rng)
        for name, world in worlds.items():
            reads, groups = planted_reads(catalogue.sections, READERS, now, rng, **world)
            history, vectors = History.of([reads]), trained.vectors
            profiles = history.only_readers(history.lengths() >= 5).mean(vectors)
            fits = (fit_centres(profiles, replace(recipe, polish=p), rng) for p in (True, False))
            scores[name].append(
                [adjusted_rand_score(groups, f.assign(history, vectors)) for f in fits]
            )
    print(f"\n{archives.CREDITS[language]}; {len(catalogue.ids):,} articles, {count} groups")
    print("Every fifth theme:", " | ".join(map(", ".join, trained.themes.top_words()[::5])))
    for name, found in scores.items():
        (mean, plain), worst = np.mean(found, axis=0), np.min(found, axis=0)[0]
        print(f"{name}: ARI {mean:.2f} (worst {worst:.2f}); bisection alone {plain:.2f}")


def nemig(folder: Path, seed: int) -> None:
    """Train on the histories, then rank each impression's articles, a fifth of readers at a time."""
    news, people = (
        [
            line.split("\t")
            for line in (folder / "nemig" / name).read_text("utf-8").split("\n")
            if line
        ]
        for name in ("news.tsv", "behaviors.tsv")
    )
    catalogue = archives.catalogue(
        [{"id": n[0], "section": "", "title": n[2], "text": n[3]} for n in news]
    )
    place = {article: i for i, article in enumerate(catalogue.ids)}
    read = np.array(
        [(r, place[a]) for r, p in enumerate(people) for a in p[2].split() if a in place]
    )
    shown = np.array(
        [
            (r, place[a[:-2]], int(a[-1]))
            for r, p in enumerate(people)
            for a in p[3].split()
            if a[:-2] in place
        ]
    )
    reads = Reads(read[:, 0], read[:, 1].astype(np.int32), np.zeros(len(read), np.uint32))
    rng = np.random.default_rng(seed)
    trained = train(catalogue, LocalEngine(source_of(reads)), Recipe("de"), time.time(), rng)
    segment = np.zeros(len(people), int)
    for block in trained.members:
        segment[block.readers] = block.segments
    vectors, pairs = trained.vectors, []
    lift = worth.theme_lift(read[:, 1], segment[read[:, 0]], 11, vectors)
    for fold in range(5):
        past = shown[shown[:, 0] % 5 != fold]
        views, clicks = np.zeros((2, 11, len(place)))
        np.add.at(views, (segment[past[:, 0]], past[:, 1]), 1)
        np.add.at(clicks, (segment[past[:, 0]], past[:, 1]), past[:, 2])
        overall = (clicks.sum(axis=0) + 10 * past[:, 2].mean()) / (views.sum(axis=0) + 10)
        by_segment = (clicks + 10 * overall * (lift @ vectors.T)) / (views + 10)
        for reader in range(fold, len(people), 5):
            _, articles, clicked = shown[shown[:, 0] == reader].T
            if segment[reader] and 0 < (hits := clicked.sum()) < len(clicked):
                ranks = rankdata([overall[articles], by_segment[segment[reader], articles]], axis=1)
                pairs.append(
                    (ranks @ clicked - hits * (hits + 1) / 2) / hits / (len(clicked) - hits)
                )
    print(f"\nNeMig (Iana et al.): {len(people):,} real readers, {len(place):,} articles")
    print("Every fifth theme:", " | ".join(map(", ".join, trained.themes.top_words()[::5])))
    print("Held-out reads, as every training reports:", trained.worth)
    print("Impressions:", worth.compare(*np.transpose(pairs)))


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
