"""The morning and the weekly report, from the dashboard's own figures and sentences."""

from datetime import UTC, date, datetime, timedelta
from typing import Any, NamedTuple

from django.utils import timezone

from dashboard.alerts.findings import DECISION_VERBS
from dashboard.performance.summary import lift_sentences
from dashboard.shell import figures, formats
from dashboard.shell.pages import url
from experiments.analytics.performance import Breakdown, TrafficReport
from experiments.analytics.totals import Totals, relative
from experiments.core.periods import Period
from experiments.core.segmentation_keys import GENERAL
from experiments.insights.overlooked_stories import overlooked_stories
from experiments.models import Segmentation
from experiments.segments.reports import theme_report
from newsroom.models import Site
from newsroom.wording import counted

HOUR = 7  # on the newsroom's clock, after yesterday's insights are made
DAYS = {"morning": 1, "weekly": 7}
STORIES = {"morning": 5, "weekly": 10}
TESTS = 10
WANTED = 1.25  # a theme's share of reading, against its share of articles


class Item(NamedTuple):
    text: str
    note: str = ""
    path: str = ""


def due_edition(kind: str, local: datetime) -> date | None:
    """The day of the report that is due now. It stays due all that day, or all that week."""
    day = local.date() - timedelta(local.weekday() if kind == "weekly" else 0)
    return day if day < local.date() or local.hour >= HOUR else None


def _tiles(now: Totals, before: Totals) -> list[tuple[str, str, str]]:
    measures: list[tuple[str, str, Any]] = [
        ("Views", "views", formats.compact),
        ("Clicks", "clicks", formats.compact),
        ("CTR", "ctr", formats.percent),
        ("Engaged time", "engaged_time", formats.duration),
    ]
    tiles = []
    for label, name, shown in measures:
        change = relative(getattr(now, name), getattr(before, name))
        note = "" if change is None else formats.change(change, 0)
        tiles.append((label, shown(getattr(now, name)), note))
    if now.conversions:  # without a change, since the week before has had longer to collect them
        tiles.append(("Conversions so far", formats.compact(now.conversions), ""))
    return tiles


def _stories(site: Site, slots: list[int], period: Period, most: int) -> list[Item]:
    clicked = [(a, t) for a, t in Breakdown(slots, period).by_story.items() if a and t.clicks]
    top = sorted(clicked, key=lambda story: -story[1].clicks)[:most]
    stories, items = figures.Stories(site, [article for article, _ in top]), []
    for article, totals in top:
        facts = [f"{formats.number(totals.clicks)} clicks", f"CTR {formats.percent(totals.ctr)}"]
        if totals.engaged_time:
            facts.append(f"read for {formats.duration(totals.engaged_time)}")
        if count := totals.conversions:
            facts.append(counted(count, "conversion"))
        items.append(Item(stories[article].title, " · ".join(facts), stories.href(article)))
    return items


def _tests(site: Site, period: Period) -> list[Item]:
    start, end = (datetime.fromtimestamp(time, UTC) for time in (period.start, period.end))
    entries = site.audit.filter(verb__in=DECISION_VERBS, time__gte=start, time__lt=end)
    items = [Item(entry.summary) for entry in entries[:TESTS]]
    if more := entries.count() - len(items):
        items.append(Item(f"And {more:,} more", path=url(site, "activity")))
    return items


def _to_write(site: Site) -> list[Item]:
    items = [
        Item(
            f"More on {'; '.join(card.interests)}",
            f"About {formats.compact(card.readers)} readers who are most interested in this are "
            "less active than others",
            url(site, "insights"),
        )
        for card in site.insights.filter(status="open")[:3]
    ]
    report = theme_report(Segmentation.objects.filter(site=site, key=GENERAL).first())
    for theme in report.themes[:3] if report.published_articles else ():
        if theme["demand"] > WANTED * theme["supply"]:
            demand, supply = (formats.percent(s, 0) for s in (theme["demand"], theme["supply"]))
            note = f"{demand} of reading, and {supply} of articles"
            text = f"More on {', '.join(theme['words'][:3])}"
            items.append(Item(text, note, url(site, "insights")))
    return items


def _overlooked(site: Site) -> list[Item]:
    found = overlooked_stories(site)[:3]
    stories = figures.Stories(site, [story.id for story in found])
    return [
        Item(s.title, f"{s.times:.1f}× the usual clicks, on {s.views:,} views", stories.href(s.id))
        for s in found
    ]


def report(site: Site, kind: str, day: date) -> dict[str, Any]:
    """Of the whole local days before `day`."""
    first, last, now = day - timedelta(DAYS[kind]), day - timedelta(1), timezone.now().timestamp()
    week = timedelta(7)  # a Monday is no measure for a Sunday
    period = Period.of_days(first, last, site.zone, now)
    earlier = Period.of_days(first - week, last - week, site.zone, now)
    slots = list(site.slots.all())
    ids = [slot.pk for slot in slots]
    traffic = TrafficReport(ids, period)
    total = traffic.total()
    tiles = _tiles(total, TrafficReport(ids, earlier).total()) if total.views else []
    when = f"{last:%A} {last.day} {last:%B}"
    if kind == "weekly":
        when = f"the week of {first.day} {first:%B}"
    sections = {
        "Against the editors’ order": [Item(text) for text in lift_sentences(slots, traffic)],
        "Top stories": _stories(site, ids, period, STORIES[kind]),
        "Finished tests": _tests(site, period),
        "What to write next": _to_write(site),
        "Worth a better place": _overlooked(site),
    }
    silent = "No views were counted. If that is unexpected, look at the Installation page."
    return {
        "subject": f"{site}: {formats.number(total.clicks)} clicks "
        f"{'in' if kind == 'weekly' else 'on'} {when}",
        "heading": f"{site}, {when}",
        "paragraphs": [] if total.views else [silent],
        "tiles": [tiles[n : n + 2] for n in range(0, len(tiles), 2)],
        "compared": any(change for _, _, change in tiles),
        "sections": [(title, items) for title, items in sections.items() if items],
        "button": "See all the figures",
        "path": f"{url(site, 'performance')}?first={first}&last={last}",
    }
