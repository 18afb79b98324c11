"""What led at a given minute and why, and what pins cost or gained."""

from datetime import UTC, datetime, timedelta
from itertools import islice

from django import forms
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path
from django.utils import timezone

from dashboard.controls.listing import control_words
from dashboard.desk.explanations import REASONS
from dashboard.history.charts import lead_chart
from dashboard.history.tables import lead_table, lineup_table, pin_table
from dashboard.shell import figures, formats
from dashboard.shell.forms import MomentField
from dashboard.shell.pages import Request, page
from experiments.analytics.control_times import ControlTimes, overlap
from experiments.analytics.slot_history import PastLineup, hourly_leads, lineup_at
from experiments.core.periods import HOUR, Period
from experiments.core.served import Reason
from newsroom.models import Pin, Rule, Slot

PAST_REASONS = {
    Reason.BEST: "it promised the most clicks",
    Reason.EXPLORING: "it was on trial: it might have been better than it had yet shown",
    Reason.LATEST: "it was the newest story",
    Reason.RANDOM: "the slot chose at random",
    Reason.HELD: "no other card on the page had the shape for it",
}


class TimeForm(forms.Form):
    at = MomentField(label="Day and time")


def _why_it_led(slot: Slot, lineup: PastLineup, stories: figures.Stories) -> list[str]:
    lead, *others = lineup.stories
    reason, sentences = lead.reason(1), []
    times = ControlTimes(slot, lineup.start, lineup.end, timezone.now().timestamp())

    def held(control: Pin | Rule) -> float:
        return overlap(times.held(control), lineup.start, lineup.end)

    pins = [pin for pin in reversed(times.pins) if pin.article.cms_id == lead.article]
    pin = max(pins, key=held, default=None)
    if reason is None:
        sentences.append("Reasons are kept as long as the raw events, and these have expired.")
    elif reason == Reason.PINNED and pin:
        who = formats.person(pin.created_by)
        sentences.append(f"It led because {who} had pinned it at {formats.when(pin.created_at)}.")
    else:
        sentences.append(f"It led because {PAST_REASONS.get(reason, REASONS[reason][2])}.")
    if lead.before.views and reason != Reason.PINNED:
        own = formats.percent(lead.before.ctr)
        text = f"In the hour before, {own} of those who saw it lead clicked"
        rivals = [other for other in others if other.before.views >= figures.MIN_VIEWS]
        if rival := max(rivals, key=lambda other: other.before.views, default=None):
            title = stories[rival.article].title
            text += f", against {formats.percent(rival.before.ctr)} for “{title}”"
        sentences.append(text + ".")
    for rule in islice(filter(held, times.rules), 8):
        about = f"“{rule.article}”: " if rule.article else ""
        sentences.append(f"{about}{control_words(rule)}, by {formats.person(rule.created_by)}.")
    return sentences


def _report(request: Request, slot: Slot, at: datetime) -> dict[str, object]:
    end = min(at.timestamp() + 12 * HOUR, timezone.now().timestamp())
    period = Period.last_24_hours(request.site.zone, end)
    lineup, leads = lineup_at(slot, at.timestamp()), hourly_leads(slot, period)
    ids = [s.article for s in lineup.stories] + [a for hour in leads.values() for a in hour]
    stories = figures.Stories(request.site, ids)
    context: dict[str, object] = {"pins": pin_table(request, slot, period.end)}
    if lineup.stories and (views := lineup.stories[0].positions[1]):
        lead = lineup.stories[0].article
        context |= {
            "lineup": lineup,
            "views": views,
            "widened": lineup.end - lineup.start > 60,
            "lead": stories.cell(lead),
            "share": views / sum(shown.positions[1] for shown in lineup.stories),
            "because": _why_it_led(slot, lineup, stories),
            "shown": lineup_table(lineup, stories),
        }
    if leads:
        context |= {
            "chart": lead_chart(period, leads, stories),
            "leads": lead_table(slot, leads, stories),
        }
    return context


@page("history")
def history(request: Request) -> HttpResponse:
    slots = list(request.site.slots.all())
    asked = [slot for slot in slots if slot.name == request.GET.get("slot")]
    slot = next(iter(asked or slots), None)
    at = timezone.now().replace(second=0, microsecond=0) - timedelta(minutes=1)
    form = TimeForm(request.GET) if "at" in request.GET else None
    if form and form.is_valid():
        at, form = form.cleaned_data["at"].astimezone(UTC), None
    context = {"slots": slots, "slot": slot, "at": at, "form": form or TimeForm(initial={"at": at})}
    return render(
        request, "dashboard/history.html", context | (_report(request, slot, at) if slot else {})
    )


urlpatterns = [path("history/", history, name="history")]
