"""What led at a given minute and why, and what pins cost or gained."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils import timezone

from dashboard.desk.explanations import REASONS, control_words
from dashboard.shell import charts, figures, formats
from dashboard.shell.charts import Chart
from dashboard.shell.forms import MomentField
from dashboard.shell.pages import Request, page
from dashboard.shell.tables import Cell, PageColumn, PageTable
from experiments.analytics import slot_history as reports
from experiments.core.periods import HOUR, Period
from experiments.core.served import Reason
from newsroom.models import Rule, Slot

CHARTED = 7
PAST = {
    Reason.BEST: "it promised the most clicks",
    Reason.EXPLORING: "it was on trial: it might have been better than it had yet shown",
    Reason.LATEST: "it was the newest story",
    Reason.RANDOM: "the slot chose at random",
}
Leads = dict[int, dict[str, tuple[int, int, int]]]


class When(forms.Form):
    at = MomentField(label="Day and time")


def _because(slot: Slot, moment: reports.Moment, stories: figures.Stories) -> list[str]:
    lead, *others = moment.showings
    reason, sentences = lead.reason(1), []
    pins = reports.in_force(slot.pins.all(), moment.start, moment.end)
    pin = pins.filter(article__cms_id=lead.article).last()
    if reason is None:
        sentences.append("Reasons are kept as long as the raw events, and these have expired.")
    elif reason == Reason.PINNED and pin:
        who = formats.person(pin.created_by)
        sentences.append(f"It led because {who} had pinned it at {formats.when(pin.created_at)}.")
    else:
        sentences.append(f"It led because {PAST.get(reason, REASONS[reason][2])}.")
    if lead.before.views and reason != Reason.PINNED:
        own = formats.percent(lead.before.ctr)
        text = f"In the hour before, {own} of those who saw it lead clicked"
        rivals = [other for other in others if other.before.views >= figures.MIN_VIEWS]
        if rival := max(rivals, key=lambda other: other.before.views, default=None):
            title = stories[rival.article].title
            text += f", against {formats.percent(rival.before.ctr)} for “{title}”"
        sentences.append(text + ".")
    rules = Rule.objects.filter(Q(slot=slot) | Q(slot=None), site=slot.site)
    for rule in reports.in_force(rules, moment.start, moment.end).select_related("article")[:8]:
        about = f"“{rule.article}”: " if rule.article else ""
        sentences.append(f"{about}{control_words(rule)}, by {formats.person(rule.created_by)}.")
    return sentences


def _moment_table(moment: reports.Moment, stories: figures.Stories) -> PageTable:
    led = sum(showing.positions[1] for showing in moment.showings) or 1
    rows = []
    for showing in moment.showings:
        position = showing.positions.most_common(1)[0][0]
        reason = showing.reason(position)
        why = "" if reason is None else REASONS[reason][0]
        story = stories.cell(
            showing.article, f"Mostly at {position}" + (f" · {why}" if why else "")
        )
        rows.append([story, position, why, showing.positions.total(), showing.positions[1] / led])
    columns = [
        PageColumn("Story", "title"),
        PageColumn("Usual position", "number", csv_only=True),
        PageColumn("Why", csv_only=True),
        PageColumn("Views", "number"),
        PageColumn("Lead", "percent"),
    ]
    return PageTable("moment", columns, rows, "Everything shown then", limit=5)


def _day_chart(period: Period, leads: Leads, stories: figures.Stories) -> Chart:
    hours = period.steps()
    x, axis = charts.time_axis(hours)
    shares: dict[str, list[float]] = {}
    for n, hour in enumerate(hours):
        total = sum(views for views, _, _ in leads.get(hour, {}).values())
        for article, (views, _, _) in leads.get(hour, {}).items():
            shares.setdefault(article, [0.0] * len(hours))[n] = views / total
    top = {a for a, _ in Counter({a: sum(s) for a, s in shares.items()}).most_common(CHARTED)}
    peaks = sorted(top, key=lambda article: shares[article].index(max(shares[article])))
    series = [
        (charts.shorten(stories[a].title, 34), shares[a], f"@{n}") for n, a in enumerate(peaks, 1)
    ]
    if rest := [share for article, share in shares.items() if article not in top]:
        series.append(("Others", list(map(sum, zip(*rest, strict=True))), "@muted/0.35"))
    bars = [
        {
            "type": "bar",
            "name": name,
            "x": x,
            "y": [v or None for v in y],
            "marker": {"color": colour},
        }
        for name, y, colour in series
    ]
    layout = {
        "barmode": "stack",
        "bargap": 0.12,
        "showlegend": True,
        "legend": {"y": -0.14, "yanchor": "top"},
        "xaxis": axis,
        "yaxis": {"tickformat": ".0%", "range": [0, 1]},
    }
    return Chart("Each story’s share of the lead, hour by hour", bars, layout, 360)


def _day_table(slot: Slot, leads: Leads, stories: figures.Stories) -> PageTable:
    rows = []
    for hour, counts in sorted(leads.items(), reverse=True):
        article = max(counts, key=lambda article: counts[article][0])
        views, clicks, pinned = counts[article]
        at = formats.local(min(hour + HOUR // 2, timezone.now().timestamp())).isoformat(
            "T", "minutes"
        )
        rows.append(
            [
                Cell(hour, "?" + urlencode({"slot": slot.name, "at": at})),
                stories.cell(article, "Pinned" if pinned > views / 2 else ""),
                views / sum(other[0] for other in counts.values()),
                clicks / views,
            ]
        )
    columns = [PageColumn("Hour", "time"), PageColumn("Led most", "title")]
    columns += [
        PageColumn("Share of the lead", "share", wide_only=True),
        PageColumn("CTR", "percent"),
    ]
    return PageTable("leads", columns, rows, "The lead in each hour")


def _pin_table(request: Request, slot: Slot, until: float) -> PageTable:
    results = reports.pin_results(slot, until, timezone.now().timestamp())
    stories = figures.Stories(request.site, [result.pin.article.cms_id for result in results])
    rows = []
    for pin, end, running, effect, shared in results:
        verdict = Cell("Too little to go on", badge="plain")
        gain, low, high = effect or (None, None, None)
        if effect:
            verdict = Cell("No clear effect", badge="plain")
            if effect.low > 0 or effect.high < 0:
                verdict = (
                    Cell("Gained", badge="good") if effect.low > 0 else Cell("Cost", badge="bad")
                )
        length = formats.duration((end - pin.starts_at.timestamp()) // 60 * 60)
        note = f"Position {pin.position}, by {formats.person(pin.created_by)}, for {length}"
        note += " so far" * running + ", together with another pin" * shared
        estimate = Cell(gain, note=figures.between(low, high, formats.signed))
        story = stories.cell(pin.article.cms_id, note)
        rows.append([story, pin.created_by, pin.starts_at, end, verdict, estimate, low, high])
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
        "In the week up to then. The whole slot’s clicks during each pin, against the hours "
        "around it, with a 95% range. An estimate, not an experiment."
    )
    empty = "Nothing was pinned in this slot that week."
    return PageTable("pins", columns, rows, "What each pin cost or gained", note, empty)


def _report(request: Request, slot: Slot, at: datetime) -> dict[str, Any]:
    end = min(at.timestamp() + 12 * HOUR, timezone.now().timestamp())
    period = Period.last_24_hours(request.site.zone, end)
    moment, leads = reports.moment_of(slot, at.timestamp()), reports.leads(slot, period)
    ids = [s.article for s in moment.showings] + [a for hour in leads.values() for a in hour]
    stories = figures.Stories(request.site, ids)
    context: dict[str, Any] = {"pins": _pin_table(request, slot, period.end)}
    if moment.showings and (views := moment.showings[0].positions[1]):
        lead = moment.showings[0].article
        context |= {
            "moment": moment,
            "views": views,
            "widened": moment.end - moment.start > 60,
            "lead": stories.cell(lead),
            "share": views / sum(showing.positions[1] for showing in moment.showings),
            "because": _because(slot, moment, stories),
            "shown": _moment_table(moment, stories),
        }
    if leads:
        context |= {
            "chart": _day_chart(period, leads, stories),
            "leads": _day_table(slot, leads, stories),
        }
    return context


@page("history")
def history(request: Request) -> HttpResponse:
    slots = list(request.site.slots.all())
    slot = next(
        (s for s in slots if s.name == request.GET.get("slot")), slots[0] if slots else None
    )
    at = timezone.now().replace(second=0, microsecond=0) - timedelta(minutes=1)
    form = When(request.GET) if "at" in request.GET else None
    if form and form.is_valid():
        at, form = form.cleaned_data["at"].astimezone(UTC), None
    context = {"slots": slots, "slot": slot, "at": at, "form": form or When(initial={"at": at})}
    return render(
        request, "dashboard/history.html", context | (_report(request, slot, at) if slot else {})
    )


urlpatterns = [path("history/", history, name="history")]
