from urllib.parse import urlencode

from dashboard.audience.charts import words
from dashboard.shell.formats import change
from dashboard.shell.tables import Cell, PageColumn, PageTable
from experiments.analytics.personal import PersonalReport
from experiments.analytics.totals import relative
from experiments.engine.segmentation.stored_types import (
    Demographics,
    FlatClustering,
    RandIndex,
    ThemeStats,
)
from experiments.models import Segment


def segments(rows: list[Segment]) -> PageTable:
    columns = [
        PageColumn("Number", "number"),
        PageColumn("Segment"),
        PageColumn("Readers", "number"),
        PageColumn("Interests"),
    ]
    return PageTable(
        "segments", columns, [(r.number, str(r), r.readers, r.description) for r in rows]
    )


def personal(reports: list[PersonalReport]) -> PageTable:
    columns = [
        PageColumn("Slot", "title"),
        PageColumn("Clicks gained", "change"),
        *(PageColumn(label, "change", csv_only=True) for label in ("Low", "High")),
        PageColumn("Pages differ", "percent"),
        PageColumn("Between readers who consent", "percent", wide_only=True),
    ]
    rows = []
    for report in reports:
        slot = Cell(report.slot, note="" if report.personal else "Only the page counts")
        gain: list[object] = [Cell(None, shown="Too early to tell"), None, None]
        if report.gain:
            lift, low, high = report.gain
            gain = [Cell(lift, note=f"{change(low)} to {change(high)}"), low, high]
        rows.append((slot, *gain, report.difference, report.known_difference))
    note = (
        "The gain is over one list for everybody. It is estimated from clicks, with its 95% range; "
        "an experiment measures it. “Pages differ” is the share of stories that two readers do "
        "not have in common, which trying out new stories adds to."
    )
    return PageTable("personal", columns, rows, "Slot by slot", note)


def themes(rows: list[ThemeStats], key: str) -> PageTable:
    columns = [
        PageColumn("Theme", "title"),
        PageColumn("Share of reading", "percent"),
        PageColumn("Share of articles", "percent"),
        PageColumn("Read against published", "change", wide_only=True),
    ]
    cells = []
    for theme in rows:
        name = Cell(words(theme), href="?" + urlencode({"by": key, "theme": theme["theme"]}))
        demand, supply = theme["demand"], theme["supply"]
        cells.append((name, demand, supply, relative(demand, supply)))
    note = "Each goes by its four most frequent words. The most wanted come first."
    return PageTable("themes", columns, cells, "All themes", note, limit=300)


def trends(days: list[str], rows: list[ThemeStats]) -> PageTable:
    columns = [PageColumn("Day"), *(PageColumn(words(theme), "decimal") for theme in rows)]
    return PageTable(
        "trends", columns, list(zip(days, *(theme["trend"] for theme in rows), strict=True))
    )


def agreement(cuts: list[FlatClustering], linkage: str) -> PageTable:
    def cells(score: RandIndex | None) -> list[Cell | float | None]:
        if not score:
            return [None, None]
        return [Cell(score["rand"], note=f"adjusted {score['adjusted']:z.2f}"), score["adjusted"]]

    columns = [
        PageColumn("Cut‑off"),
        PageColumn("Clusters", "number"),
        PageColumn("Readers in the biggest four", "number"),
    ]
    for split in cuts[0]["agreement"]:
        for scope in ("all", "biggest four"):
            label = f"{split['split']}: {scope}"
            columns.append(PageColumn(label, "decimal", wide_only=scope == "all"))
            columns.append(PageColumn(f"{label}, adjusted", "decimal", csv_only=True))
    rows = []
    for cut in cuts:
        link = "?" + urlencode({"linkage": linkage, "cutoff": cut["cutoff"]})
        scores = (cell for s in cut["agreement"] for cell in cells(s["all"]) + cells(s["top"]))
        rows.append([Cell(cut["cutoff"], href=link), cut["clusters"], cut["top_readers"], *scores])
    note = (
        "The Rand index: the share of pairs of readers that a split and the clusters treat "
        "alike. Adjusted for chance, 0 is no better than a coin and 1 is a perfect match."
    )
    return PageTable("agreement", columns, rows, "Do age and gender explain the clusters?", note)


def demographics(clusters: list[Demographics]) -> PageTable:
    rows = []
    for n, cluster in enumerate(clusters, 1):
        counts = cluster["genders"]
        shares = (f"{count / sum(counts.values()):.0%} {name}" for name, count in counts.items())
        genders = ", ".join(shares) or "–"
        rows.append((f"Cluster {n}", cluster["readers"], cluster["mean_age"], genders))
    numbers = PageColumn("Readers", "number"), PageColumn("Average age", "number")
    columns = [PageColumn("Cluster"), *numbers, PageColumn("Gender")]
    note = "Age and gender show where your site sent them for five readers or more."
    return PageTable("make-up", columns, rows, "The biggest clusters", note)
