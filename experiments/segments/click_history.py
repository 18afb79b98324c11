"""The thesis's cluster analysis on a sample of a site's readers."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TypedDict

import numpy as np
from django.core.exceptions import ValidationError
from django.utils import timezone

from experiments.engine.segmentation import attribute_rules
from experiments.engine.segmentation.stored_types import Linkage
from experiments.engine.segmentation.training_config import TooLittleData
from experiments.models import ClickClustering, ReaderAttributes, Reading, Segmentation
from experiments.segments.attributes import comparable, parse_rule
from experiments.segments.reader_retention import HISTORY_DAYS, reader_ranges
from newsroom.models import Article, Site
from newsroom.models.articles import story_key

RANGES = {
    "days": (1, HISTORY_DAYS),
    "reader_clicks": (1, 1_000),
    "topic_clicks": (1, 1_000),
    "sample": (10, 10_000),
}


@dataclass(frozen=True)
class ClusterSettings:
    days: int = 90
    reader_clicks: int = 7
    topic_clicks: int = 2
    sample: int = 2_000
    cutoffs: Sequence[float] = (0.7, 0.8, 0.9, 0.92, 0.94, 0.96)

    def __post_init__(self) -> None:
        for name, (low, high) in RANGES.items():
            if not low <= getattr(self, name) <= high:
                raise ValidationError({name: f"Choose a number from {low} to {high:,}."})
        if not (1 <= len(self.cutoffs) <= 20 and all(0 <= cutoff <= 1 for cutoff in self.cutoffs)):
            raise ValidationError({"cutoffs": "Give up to 20 distances from 0 to 1."})


class ClickClusterReport(TypedDict):
    """It is stored together with the fields of its `ClusterSettings`."""

    readers: int
    topics: int
    age_bands: Sequence[int]
    linkages: dict[str, Linkage]


def last_selection(site: Site) -> ClusterSettings:
    last = ClickClustering.objects.filter(site=site).values_list("result", flat=True).first() or {}
    return ClusterSettings(**{name: last[name] for name in (*RANGES, "cutoffs") if name in last})


def _sample(site: Site, selection: ClusterSettings) -> dict[int, set[str]]:
    """Topics by reader. Hashes are random, so the first readers by hash are a fair sample."""
    articles = Article.objects.filter(site=site).exclude(topic=None)
    topic_of = dict(articles.values_list("cms_id", "topic__name"))
    since = int(time.time()) - selection.days * 86_400
    reads = Reading.objects.filter(site_id=site.pk, time__gte=since).order_by("reader")
    chosen: dict[int, set[str]] = {}
    for span in reader_ranges():
        topics: dict[int, set[str]] = {}
        for reader, article in reads.filter(reader__range=span).values_list("reader", "article"):
            topics.setdefault(reader, set()).add(story_key(article, topic_of.get(article)))
        chosen |= {r: found for r, found in topics.items() if len(found) >= selection.reader_clicks}
        if len(chosen) >= selection.sample:
            break
    return dict(list(chosen.items())[: selection.sample])


def _analyse(site: Site, selection: ClusterSettings) -> ClickClusterReport:
    from scipy import sparse

    from experiments.engine.segmentation import click_clusters

    topics = _sample(site, selection)
    clicks = Counter(topic for found in topics.values() for topic in found)
    common = (topic for topic, count in clicks.items() if count >= selection.topic_clicks)
    columns = {topic: column for column, topic in enumerate(common)}
    rows = {
        r: row
        for r, found in topics.items()
        if (row := [columns[t] for t in found if t in columns])
    }
    if len(rows) < click_clusters.MIN_READERS:
        raise TooLittleData(
            f"Click clusters take at least {click_clusters.MIN_READERS} readers who clicked "
            f"{selection.reader_clicks} or more topics in the last {selection.days} days, and "
            f"there are {len(rows)}."
        )
    flat = np.concatenate(list(rows.values()))
    starts = np.cumsum([0, *map(len, rows.values())])
    matrix = sparse.csr_array((np.ones(len(flat)), flat, starts), shape=(len(rows), len(columns)))
    stored = ReaderAttributes.objects.filter(site_id=site.pk, reader__range=(min(rows), max(rows)))
    known = dict(stored.values_list("reader", "values"))
    attributes = [comparable(known.get(reader, {})) for reader in rows]
    splits = {
        "Random": np.array([r % 2 + 1 for r in rows]),
        **click_clusters.attribute_splits(attributes),
    }
    for segmentation in Segmentation.objects.filter(site=site, key__startswith="rules:"):
        if version := segmentation.published():
            parsed = [parse_rule(rule["when"]) for rule in segmentation.rules]
            medians = version.report["medians"]
            labels = [attribute_rules.first_match(parsed, a, medians) for a in attributes]
            splits[f"Rules: {segmentation}"] = np.array(labels)
    return {
        **asdict(selection),  # type: ignore[typeddict-item]
        "readers": len(rows),
        "topics": len(columns),
        "age_bands": click_clusters.AGE_BANDS,
        "linkages": click_clusters.cluster_clicks(matrix, splits, attributes, selection.cutoffs),
    }


def cluster_click_histories(
    site: Site, selection: ClusterSettings | None = None
) -> ClickClusterReport:
    try:
        result = _analyse(site, selection or last_selection(site))
    except TooLittleData as error:
        ClickClustering.objects.update_or_create(site=site, defaults={"problem": str(error)})
        raise
    fields = {"result": result, "problem": "", "computed_at": timezone.now()}
    ClickClustering.objects.update_or_create(site=site, defaults=fields)
    return result
