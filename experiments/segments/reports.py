"""Published segments and themes, as the command, the API and the pages show them."""

from collections.abc import Iterable
from typing import Any

from experiments.models import Segment, Segmentation
from newsroom.models import Article, Site

VERDICTS = {
    "better": "Segments predict clicks better than one ranking for everybody",
    "same": "Segments predict clicks no better than one ranking for everybody",
    "worse": "Segments predict clicks worse than one ranking for everybody",
}


def worth_in_words(worth: dict[str, Any] | None) -> str:
    if not worth:
        return ""
    if worth["verdict"] not in VERDICTS:
        return "There are too few readers yet to test whether segments predict clicks."
    return (
        f"{VERDICTS[worth['verdict']]}: on {worth['clicks']:,} held-out clicks they put the "
        f"clicked story above another {worth['segment_auc']:.1%} of the time, against "
        f"{worth['global_auc']:.1%}."
    )


def titled(site: Site, lists: Iterable[list[dict[str, Any]]]) -> list[list[dict[str, Any]]]:
    """Add titles to lists of articles, and drop those that were withdrawn or deleted."""
    lists = list(lists)
    ids = {entry["id"] for entries in lists for entry in entries}
    articles = Article.objects.filter(site=site, cms_id__in=ids, withdrawn_at=None)
    found = {
        a: {"title": title, "url": url}
        for a, title, url in articles.values_list("cms_id", "title", "url")
    }
    return [[e | found[e["id"]] for e in entries if e["id"] in found] for entries in lists]


def segment_rows(site: Site, segments: list[Segment]) -> list[dict[str, Any]]:
    return [
        {
            "number": segment.number,
            "name": segment.name,
            "label": str(segment),
            "description": segment.description,
            "readers": segment.readers,
            "themes": segment.themes,
            "favourites": favourites,
        }
        for segment, favourites in zip(
            segments, titled(site, (s.favourites for s in segments)), strict=True
        )
    ]


def summary(segmentation: Segmentation) -> dict[str, Any]:
    version = segmentation.published()
    report = version.report if version else {}
    segments = list(segmentation.groups.filter(retired_at=None).defer("signature"))
    return {
        "key": segmentation.key,
        "label": str(segmentation),
        "settings": {
            n: getattr(segmentation, n) for n in ("segments", "themes", "days", "daily", "rules")
        },
        "training": segmentation.tried_at is None or segmentation.is_running(),
        "problem": segmentation.problem,
        "version": version and version.pk,
        "published_at": version and version.published_at.isoformat(),  # type: ignore[union-attr]
        "engine": report.get("engine"),
        "readers": version.readers if version else 0,
        "trained_readers": report.get("trained_readers"),
        "articles": report.get("articles"),
        "worth": report.get("worth"),
        "medians": report.get("medians", {}),
        "segments": segment_rows(segmentation.site, segments),
        "themes": [{"theme": t["theme"], "words": t["words"]} for t in report.get("themes", [])],
        "perplexity": [{"themes": n, "perplexity": value} for n, value in segmentation.perplexity],
    }


def theme_report(segmentation: Segmentation | None) -> dict[str, Any]:
    """Each theme's demand, supply and daily trend, the most under-supplied first."""
    version = segmentation and segmentation.published()
    report = version.report if version else {}
    return {
        "days": report.get("trend_days", []),
        "window_days": report.get("days"),
        "published_articles": report.get("published_articles", 0),
        "themes": sorted(report.get("themes", []), key=lambda t: t["supply"] - t["demand"]),
    }
