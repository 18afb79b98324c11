"""Public article collections for the segmentation benchmarks, and their credits."""

import csv
from argparse import ArgumentParser
from pathlib import Path

import numpy as np

from experiments.engine.segmentation.pipeline import Catalogue

CREDITS = {
    "en": "AG News (Gulli; Zhang, Zhao, LeCun 2015): titles and blurbs",
    "de": "10kGNAD (Timo Block; Der Standard): full articles",
    "pl": "8TAGS (Dadas et al. 2020): headlines",
}


def add_data_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--data", type=Path, default=Path("../shared/data"), help="the folder with the articles"
    )


def articles(folder: Path, language: str, count: int | None = None) -> list[dict[str, str]]:
    """Rows with id, section, title and text. A `count` beyond the file repeats its texts."""
    path = folder / f"articles-{language}.csv"
    if not path.exists():
        raise SystemExit(f"{path} is missing; name its folder with --data.")
    with path.open(encoding="utf-8", newline="") as file:
        rows = [{"text": "", **row} for row in csv.DictReader(file)]
    return [{**rows[i % len(rows)], "id": f"a{i}"} for i in range(count or len(rows))]


def catalogue(rows: list[dict[str, str]]) -> Catalogue:
    return Catalogue(
        [row["id"] for row in rows],
        [row["section"] for row in rows],
        np.zeros(len(rows)),
        lambda places: (f"{rows[p]['title']} {rows[p]['text']}" for p in places),
    )
