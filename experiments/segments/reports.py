"""Published segments and themes, as the command, the API and the pages show them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from experiments.engine.segmentation.stored_types import ArticleLift, ThemeStats, VersionReport
from experiments.models import Segment, Segmentation
from newsroom.models import Article, Site
from newsroom.models.articles import SERVABLE


@dataclass(frozen=True)
class LinkedArticle:
    id: str
    title: str
    url: str
    times: float


def article_links(site: Site, ids: Iterable[str]) -> dict[str, tuple[str, str]]:
    """The title and URL of each article that readers may be shown."""
    articles = Article.objects.filter(SERVABLE, site=site, cms_id__in=set(ids))
    return {id: (title, url) for id, title, url in articles.values_list("cms_id", "title", "url")}


def linked_articles(site: Site, lists: Sequence[list[ArticleLift]]) -> list[list[LinkedArticle]]:
    links = article_links(site, (entry["id"] for entries in lists for entry in entries))
    return [
        [LinkedArticle(e["id"], *links[e["id"]], e["times"]) for e in entries if e["id"] in links]
        for entries in lists
    ]


class SegmentSummary(NamedTuple):
    segment: Segment
    favourites: list[LinkedArticle]


def segment_summaries(site: Site, segments: list[Segment]) -> list[SegmentSummary]:
    favourites = linked_articles(site, [segment.favourites for segment in segments])
    return list(map(SegmentSummary, segments, favourites))


class SegmentationSummary:
    def __init__(self, segmentation: Segmentation) -> None:
        self.segmentation = segmentation
        self.version = version = segmentation.published()
        self.report: VersionReport = version.report if version else {}
        self.training = segmentation.tried_at is None or segmentation.is_running()
        self.published_at = version and version.published_at and version.published_at.isoformat()
        self.readers = version.readers if version else 0
        self.medians = self.report.get("medians", {})
        current = segmentation.groups.filter(retired_at=None).defer("signature")
        self.segments = segment_summaries(segmentation.site, list(current))
        themes = self.report.get("themes", [])
        self.themes = [{"theme": theme["theme"], "words": theme["words"]} for theme in themes]
        self.perplexity = [{"themes": n, "perplexity": p} for n, p in segmentation.perplexity]

    def validation_text(self) -> str:
        """What the test on held-out clicks found."""
        if not (result := self.report.get("worth")):
            return ""
        if result["verdict"] == "unknown":
            return "There are too few readers yet to test whether segments predict clicks."
        how = "no better" if result["verdict"] == "same" else result["verdict"]
        return (
            f"Segments predict clicks {how} than one ranking for everybody: on "
            f"{result['clicks']:,} held-out clicks they put the clicked story above another "
            f"{result['segment_auc']:.1%} of the time, against {result['global_auc']:.1%}."
        )


class ThemeReport(NamedTuple):
    days: list[str]
    window_days: int | None
    published_articles: int
    themes: list[ThemeStats]  # the most under-supplied first


def theme_report(segmentation: Segmentation | None) -> ThemeReport:
    version = segmentation.published() if segmentation else None
    report: VersionReport = version.report if version else {}
    themes = sorted(report.get("themes", []), key=lambda theme: theme["supply"] - theme["demand"])
    days, published = report.get("trend_days", []), report.get("published_articles", 0)
    return ThemeReport(days, report.get("days"), published, themes)
