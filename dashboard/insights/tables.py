from urllib.parse import urlencode

from dashboard.shell.forms import post_button
from dashboard.shell.pages import Request, url
from dashboard.shell.tables import Cell, PageColumn, PageTable
from experiments.engine.insights.underserved import SegmentScore
from experiments.insights.cards import InsightCard
from experiments.insights.overlooked_stories import OverlookedStory
from newsroom.models import Site

OUTCOMES = {"done": "Done", "dismissed": "Dismissed", "lapsed": "No longer holds"}


def segment_scores(scores: list[SegmentScore]) -> PageTable:
    columns = [
        PageColumn("Segment", "title"),
        PageColumn("Readers that day", "number"),
        PageColumn("Per reader", "decimal"),
        PageColumn("Against average", "decimal", wide_only=True),
        PageColumn("Chance explains", "decimal", wide_only=True),
        PageColumn("Verdict"),
    ]
    rows = []
    for s in scores:
        verdict = Cell("Low, may be chance", badge="warn") if s.below_threshold else Cell("Fine")
        verdict = Cell("Under-served", badge="bad") if s.underserved else verdict
        gap, noise = s.performance - s.average, Cell(s.noise, shown=f"±{s.noise:.2f}")
        rows.append((s.label, s.readers, s.performance, gap, noise, verdict))
    note = "Segments with fewer than 30 readers that day are left out."
    return PageTable("standings", columns, rows, "The numbers", note)


def overlooked(site: Site, stories: list[OverlookedStory]) -> PageTable:
    link = url(site, "article_id") + "?"
    return PageTable(
        "overlooked",
        [
            PageColumn("Story", "title"),
            PageColumn("Views", "number"),
            PageColumn("Clicks", "number", wide_only=True),
            PageColumn("Against others", "change"),
        ],
        [
            (Cell(s.title, href=link + urlencode({"id": s.id})), s.views, s.clicks, s.times - 1)
            for s in stories
        ],
        title="Strong stories that few readers saw",
        note="In the last two days these were shown less than most, yet clicked clearly more than "
        "other stories in the same places.",
        empty="None. Stories that do well are getting their turn.",
    )


def earlier_cards(request: Request, cards: list[InsightCard]) -> PageTable:
    site, rows = request.site, []
    for insight, label, _ in cards:
        decided, day = insight.status != "lapsed", insight.day
        reopen = post_button(
            request, url(site, "decide_insight", insight.pk, "open"), "Reopen", label
        )
        rows.append(
            (
                Cell(label, href=f"{url(site, 'insight_numbers')}?day={day}"),
                Cell(day, shown=f"{day.day} {day:%b}"),
                Cell(OUTCOMES[insight.status], note=insight.decided_by if decided else ""),
                reopen if decided and request.may_edit else "",
            )
        )
    columns = [PageColumn("Segment", "title"), PageColumn("Day"), PageColumn("Outcome")]
    return PageTable("earlier", [*columns, PageColumn("", "actions")], rows, "Earlier cards")
