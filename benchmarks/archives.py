"""Public article collections for the segmentation benchmarks, and their credits."""

import csv
import random
from argparse import ArgumentParser
from pathlib import Path

import numpy as np

from experiments.engine.segmentation.pipeline import ArticleTexts

CREDITS = {
    "en": "AG News (Gulli; Zhang, Zhao, LeCun 2015): titles and blurbs",
    "de": "10kGNAD (Timo Block; Der Standard): full articles",
    "pl": "8TAGS (Dadas et al. 2020): headlines",
}


def add_data_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--data", type=Path, default=Path("../shared/data"), help="the folder with the articles"
    )


def articles(folder: Path, language: str, count: int = 0) -> list[dict[str, str]]:
    """Rows with id, section, title and text. Those beyond the file are made up of
    sentences from three articles of one section.
    """
    path = folder / f"articles-{language}.csv"
    if not path.exists():
        raise SystemExit(f"{path} is missing; name its folder with --data.")
    with path.open(encoding="utf-8", newline="") as file:
        rows = [{"text": "", **row} for row in csv.DictReader(file)]
    sentences: dict[str, list[list[str]]] = {}
    for row in rows:
        sentences.setdefault(row["section"], []).append(row["text"].split(". "))
    rng = random.Random(0)
    for row in rng.choices(rows, k=max(0, count - len(rows))):
        parents = rng.choices(sentences[row["section"]], k=3)
        text = ". ".join(s for parent in parents for s in parent if rng.random() < 1 / 3)
        rows.append({**row, "title": text[:80].strip() or row["title"], "text": text})
    return [{**row, "id": f"a{i}"} for i, row in enumerate(rows)]


def catalogue(rows: list[dict[str, str]]) -> ArticleTexts:
    return ArticleTexts(
        [row["id"] for row in rows],
        [row["section"] for row in rows],
        np.zeros(len(rows)),
        lambda indices: (f"{rows[p]['title']} {rows[p]['text']}" for p in indices),
    )
