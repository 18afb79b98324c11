from typing import Any
from urllib.parse import urlencode

from dashboard.audience.charts import Row, words
from dashboard.shell.pages import url
from dashboard.shell.tables import Cell, PageColumn, PageTable
from newsroom.models import Site


def article_link(site: Site, story: Row) -> str:
    return f"{url(site, 'article_id')}?{urlencode({'id': story['id']})}"


def segments(rows: list[Row]) -> PageTable:
    columns = [
        PageColumn("Number", "number"),
        PageColumn("Segment"),
        PageColumn("Readers", "number"),
        PageColumn("Interests"),
    ]
    return PageTable(
        "segments",
        columns,
        [(r["number"], r["label"], r["readers"], r["description"]) for r in rows],
    )


def themes(rows: list[Row], query: Row) -> PageTable:
    return PageTable(
        "themes",
        [
            PageColumn("Theme", "title"),
            PageColumn("Share of reading", "percent"),
            PageColumn("Share of articles", "percent"),
            PageColumn("Read against published", "change", wide_only=True),
        ],
        [
            (
                Cell(words(theme), href="?" + urlencode({**query, "theme": theme["theme"]})),
                theme["demand"],
                theme["supply"],
                theme["demand"] / theme["supply"] - 1 if theme["supply"] else None,
            )
            for theme in rows
        ],
        title="All themes",
        note="Each goes by its four most frequent words. The most wanted come first.",
        limit=300,
    )


def trends(days: list[str], rows: list[Row]) -> PageTable:
    columns = [PageColumn("Day"), *(PageColumn(words(theme), "decimal") for theme in rows)]
    return PageTable(
        "trends", columns, list(zip(days, *(theme["trend"] for theme in rows), strict=True))
    )


def agreement(cuts: list[Row], query: Row) -> PageTable:
    def cells(score: Row | None) -> list[Any]:
        if not score:
            return [None, None]
        return [Cell(score["rand"], note=f"adjusted {score['adjusted']:z.2f}"), score["adjusted"]]

    scopes = {"all": "all", "top": "biggest four"}
    columns = [
        PageColumn("Cut‑off"),
        PageColumn("Clusters", "number"),
        PageColumn("Readers in the biggest four", "number"),
    ]
    for split in cuts[0]["agreement"]:
        for scope, label in scopes.items():
            columns.append(
                PageColumn(f"{split['split']}: {label}", "decimal", wide_only=scope == "all")
            )
            columns.append(
                PageColumn(f"{split['split']}: {label}, adjusted", "decimal", csv_only=True)
            )
    return PageTable(
        "agreement",
        columns,
        [
            [
                Cell(cut["cutoff"], href="?" + urlencode({**query, "cutoff": cut["cutoff"]})),
                cut["clusters"],
                cut["top_readers"],
                *(
                    cell
                    for split in cut["agreement"]
                    for scope in scopes
                    for cell in cells(split[scope])
                ),
            ]
            for cut in cuts
        ],
        title="Do age and gender explain the clusters?",
        note="The Rand index: the share of pairs of readers that a split and the clusters treat "
        "alike. Adjusted for chance, 0 is no better than a coin and 1 is a perfect match.",
    )


def make_up(clusters: list[Row]) -> PageTable:
    def genders(counts: dict[str, int]) -> str:
        return (
            ", ".join(f"{n / sum(counts.values()):.0%} {name}" for name, n in counts.items()) or "–"
        )

    return PageTable(
        "make-up",
        [
            PageColumn("Cluster"),
            PageColumn("Readers", "number"),
            PageColumn("Average age", "number"),
            PageColumn("Gender"),
        ],
        [
            (f"Cluster {n}", c["readers"], c["mean_age"], genders(c["genders"]))
            for n, c in enumerate(clusters, 1)
        ],
        title="The biggest clusters",
        note="Age and gender show where your site sent them for five readers or more.",
    )


def standings(rows: list[Row]) -> PageTable:
    def verdict(row: Row) -> Cell:
        if row["underserved"]:
            return Cell("Under-served", badge="bad")
        return Cell("Low, may be chance", badge="warn") if row["below_threshold"] else Cell("Fine")

    return PageTable(
        "standings",
        [
            PageColumn("Segment", "title"),
            PageColumn("Readers that day", "number"),
            PageColumn("Per reader", "decimal"),
            PageColumn("Against average", "decimal", wide_only=True),
            PageColumn("Chance explains", "decimal", wide_only=True),
            PageColumn("Verdict"),
        ],
        [
            (
                r["label"],
                r["readers"],
                r["performance"],
                r["performance"] - r["average"],
                Cell(r["noise"], shown=f"±{r['noise']:.2f}"),
                verdict(r),
            )
            for r in rows
        ],
        title="The numbers",
        note="Segments with fewer than 30 readers that day are left out.",
    )


def overlooked(site: Site, stories: list[Row]) -> PageTable:
    return PageTable(
        "overlooked",
        [
            PageColumn("Story", "title"),
            PageColumn("Views", "number"),
            PageColumn("Clicks", "number", wide_only=True),
            PageColumn("Against others", "change"),
        ],
        [
            (Cell(s["title"], href=article_link(site, s)), s["views"], s["clicks"], s["times"] - 1)
            for s in stories
        ],
        title="Strong stories that few readers saw",
        note="In the last two days these were shown less than most, yet clicked clearly more than "
        "other stories in the same places.",
        empty="None. Stories that do well are getting their turn.",
    )
