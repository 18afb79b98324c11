"""A run of the interest pipeline for one segmentation, from its sources to its published report."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
from django.db.models import Max

from experiments.core.periods import midnight
from experiments.engine.insights.theme_trends import daily_trends, theme_shares
from experiments.engine.segmentation import describe, pipeline
from experiments.engine.segmentation.local import LocalEngine
from experiments.engine.segmentation.pipeline import ArticleTexts, SegmentationEngine, TrainedModel
from experiments.engine.segmentation.stored_types import VersionReport
from experiments.engine.segmentation.text import prepare
from experiments.engine.segmentation.themes import perplexity_curve
from experiments.engine.segmentation.training_config import (
    Progress,
    TooLittleData,
    TrainingConfig,
    no_progress,
)
from experiments.models import Reading, Segmentation
from experiments.segments import on_spark, sources
from experiments.segments.publishing import draft_version, publish
from newsroom.models import Site

CURVE_THEMES = (5, 10, 20, 30, 40, 50, 60, 80, 100)
CURVE_ARTICLES = 5_000


@dataclass(frozen=True)
class RunOptions:
    history: str | None = None  # a file to train on, in place of the stored history
    table_options: dict[str, Any] = field(default_factory=dict)
    until: float | None = None
    seed: int = 0
    progress: Progress = no_progress


def config_of(segmentation: Segmentation) -> TrainingConfig:
    return TrainingConfig(
        language=segmentation.site.language,
        segments=segmentation.segments,
        themes=segmentation.themes,
        days=segmentation.days,
        section=segmentation.name,
        hot=segmentation.kind == "hot",
    )


@contextmanager
def _engine(
    segmentation: Segmentation, run: RunOptions, now: float
) -> Iterator[SegmentationEngine]:
    site = segmentation.site
    window = int(now) - segmentation.days * 86_400, int(run.until or now + sources.CLOCK_SKEW)
    if run.history:
        reads = sources.file_reads(site, Path(run.history), run.progress, **run.table_options)
    else:
        reads = sources.stored_reads(site, *window, run.progress)
    if segmentation.spark is None:
        yield LocalEngine(
            lambda indices: sources.indexed_reads(reads, indices, *window), run.progress
        )
        return
    direct = run.history if run.history and on_spark.is_parquet(run.history) else None
    with on_spark.spark_engine(
        site, segmentation.spark, direct or reads, window, run.progress
    ) as engine:
        yield engine


def train_interests(segmentation: Segmentation, run: RunOptions | None = None) -> None:
    """Train and publish. After a failure the old version still serves."""
    run = run or RunOptions()
    now, site = run.until or time.time(), segmentation.site
    with draft_version(segmentation) as draft, _engine(segmentation, run, now) as engine:
        catalogue = sources.load_catalogue(site, segmentation.name)
        rng = np.random.default_rng(run.seed)
        try:
            trained = pipeline.train(
                catalogue, engine, config_of(segmentation), now, rng, run.progress
            )
        except TooLittleData as error:
            hint = "" if run.history else _stale_history(segmentation, now)
            raise TooLittleData(f"{error}{hint}") from None
        run.progress("Assigning readers and publishing")
        report: VersionReport = {
            "engine": "local" if segmentation.spark is None else "spark",
            "days": segmentation.days,
            "articles": len(trained.indices),
            "trained_readers": int(trained.read_counts.trainable),
            "worth": asdict(trained.validation),
            **_theme_report(site, catalogue, trained, now, segmentation.days),
        }
        publish(draft, trained.members, describe.clusters(trained, catalogue), report)


def _stale_history(segmentation: Segmentation, now: float) -> str:
    site = segmentation.site
    latest = Reading.objects.filter(site_id=site.pk).aggregate(at=Max("time"))["at"]
    if latest is None or latest > now - segmentation.days * 86_400:
        return ""
    day = datetime.fromtimestamp(latest, site.zone).date()
    return f" The history ends on {day}; `abovefold segment --until {day}` would train on it."


def _theme_report(
    site: Site, catalogue: ArticleTexts, trained: TrainedModel, now: float, days: int
) -> VersionReport:
    vectors, published = trained.vectors[trained.indices], catalogue.published[trained.indices]
    first = datetime.fromtimestamp(now, site.zone).date() - timedelta(pipeline.TREND_DAYS - 1)
    calendar = [first + timedelta(n) for n in range(pipeline.TREND_DAYS + 1)]
    midnights = [midnight(day, site.zone) for day in calendar]
    day_numbers = np.searchsorted(midnights, published, side="right") - 1
    trends = daily_trends(vectors, day_numbers, pipeline.TREND_DAYS).round(3)
    daily = np.bincount(day_numbers[day_numbers >= 0], minlength=pipeline.TREND_DAYS)
    if daily.any() and 2 * daily[pipeline.TREND_DAYS - 1] < np.median(daily[daily > 0]):
        trends[-1] = np.nan  # the day's first few articles would dwarf every real peak
    fresh = (published > now - days * 86_400) & (published <= now)
    demand = theme_shares(vectors, trained.read_counts.article_reads[trained.indices])
    supply = theme_shares(vectors, fresh)
    return {
        "trend_days": [day.isoformat() for day in calendar[:-1]],
        "published_articles": int(fresh.sum()),
        "themes": [
            {
                "theme": theme,
                "words": words,
                "demand": round(float(demand[theme]), 5),
                "supply": round(float(supply[theme]), 5),
                "trend": [
                    None if np.isnan(value) else value for value in trends[:, theme].tolist()
                ],
            }
            for theme, words in enumerate(trained.themes.top_words())
        ],
    }


def measure_perplexity(segmentation: Segmentation, progress: Progress = no_progress) -> None:
    config = config_of(segmentation)
    catalogue = sources.load_catalogue(segmentation.site, config.section)
    rng, now = np.random.default_rng(0), int(time.time())
    eligible = pipeline.in_section(catalogue, config)
    if config.hot:
        reads = Reading.objects.filter(
            site_id=segmentation.site_id, time__gte=now - config.days * 86_400
        )
        read = set(reads.values_list("article", flat=True).distinct())
        eligible &= np.array([article in read for article in catalogue.ids], dtype=bool)
    indices = np.sort(rng.permutation(np.flatnonzero(eligible))[:CURVE_ARTICLES])
    corpus = prepare(catalogue.texts(indices), config.language, progress)
    counts = [count for count in CURVE_THEMES if count <= len(indices) // 2]
    curve = perplexity_curve(corpus, counts, rng, progress)
    segmentation.perplexity = [[count, round(value, 1)] for count, value in curve]
    segmentation.save(update_fields=["perplexity"])
