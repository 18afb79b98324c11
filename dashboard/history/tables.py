from urllib.parse import urlencode

from django.utils import timezone

from dashboard.desk.explanations import REASONS
from dashboard.shell import figures, formats
from dashboard.shell.pages import Request
from dashboard.shell.tables import Cell, PageColumn, PageTable
from experiments.analytics.control_times import overlap
from experiments.analytics.slot_history import Leads, PastLineup, pin_results
from experiments.core.periods import HOUR
from newsroom.models import Slot


def lineup_table(lineup: PastLineup, stories: figures.Stories) -> PageTable:
    led = sum(shown.positions[1] for shown in lineup.stories) or 1
    rows = []
    for shown in lineup.stories:
        position = shown.positions.most_common(1)[0][0]
        reason = shown.reason(position)
        why = "" if reason is None else REASONS[reason][0]
        story = stories.cell(shown.article, f"Mostly at {position}" + (f" · {why}" if why else ""))
        rows.append([story, position, why, shown.positions.total(), shown.positions[1] / led])
    columns = [
        PageColumn("Story", "title"),
        PageColumn("Usual position", "number", csv_only=True),
        PageColumn("Why", csv_only=True),
        PageColumn("Views", "number"),
        PageColumn("Lead", "percent"),
    ]
    return PageTable("moment", columns, rows, "Everything shown then", limit=5)


def lead_table(slot: Slot, leads: Leads, stories: figures.Stories) -> PageTable:
    rows = []
    for hour, counts in sorted(leads.items(), reverse=True):
        article = max(counts, key=lambda article: counts[article].views)
        views, clicks, pinned = counts[article]
        at = formats.local(min(hour + HOUR // 2, timezone.now().timestamp())).isoformat(
            "T", "minutes"
        )
        rows.append(
            [
                Cell(hour, "?" + urlencode({"slot": slot.name, "at": at})),
                stories.cell(article, "Pinned" if pinned > views / 2 else ""),
                views / sum(other.views for other in counts.values()),
                clicks / views,
            ]
        )
    columns = [PageColumn("Hour", "time"), PageColumn("Led most", "title")]
    columns += [
        PageColumn("Share of the lead", "share", wide_only=True),
        PageColumn("CTR", "percent"),
    ]
    return PageTable("leads", columns, rows, "The lead in each hour")


def pin_table(request: Request, slot: Slot, until: float) -> PageTable:
    now = timezone.now().timestamp()
    results = pin_results(slot, until, now)
    stories = figures.Stories(request.site, [result.pin.article.cms_id for result in results])
    rows = []
    for pin, spans, effect, shared in results:
        start, end = spans[0][0], spans[-1][1]
        verdict = Cell("Too little to go on", badge="plain")
        gain, low, high = effect or (None, None, None)
        if effect:
            verdict = Cell("No clear effect", badge="plain")
            if effect.low > 0 or effect.high < 0:
                verdict = (
                    Cell("Gained", badge="good") if effect.low > 0 else Cell("Cost", badge="bad")
                )
        seconds = overlap(spans, start, end)
        length = formats.duration(round(seconds / 60) * 60 or seconds)
        note = f"Position {pin.position}, by {formats.person(pin.created_by)}, for {length}"
        note += " so far" * (end == now) + ", with breaks" * (len(spans) > 1)
        note += ", together with another pin" * shared
        estimate = Cell(gain, note=figures.between(low, high, formats.signed))
        story = stories.cell(pin.article.cms_id, note)
        rows.append([story, pin.created_by, start, end, verdict, estimate, low, high])
    columns = [
        PageColumn("Pin", "title"),
        PageColumn("By", csv_only=True),
        PageColumn("From", "time", wide_only=True),
        PageColumn("Until", "time", csv_only=True),
        PageColumn("Verdict", wide_only=True),
        PageColumn("Clicks", "signed"),
        *(PageColumn(label, "signed", csv_only=True) for label in ("Low", "High")),
    ]
    note = (
        "In the week up to then. The whole slot’s clicks while each pin held, against the hours "
        "around it, with a 95% range. An estimate, not an experiment."
    )
    empty = "Nothing was pinned in this slot that week."
    return PageTable("pins", columns, rows, "What each pin cost or gained", note, empty)
