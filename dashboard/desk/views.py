"""The live desk: what is on the page now."""

from datetime import timedelta

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path
from django.utils import timezone

from dashboard.controls.listing import ControlRow, standing_controls
from dashboard.desk.boards import boards
from dashboard.desk.previewing import PreviewChoice
from dashboard.shell import figures
from dashboard.shell.pages import Request, page
from experiments.analytics import lift, performance
from experiments.analytics.freshness import failing_slots, high_fallbacks
from experiments.analytics.totals import relative
from experiments.conversions.guards import foremost
from experiments.core.addresses import mostly_shared
from experiments.core.periods import DAY, HOUR, Period
from experiments.serving.previews import PreviewAudience
from newsroom.models import AuditEntry, Feed, Rule, Slot
from newsroom.rule_kinds import FREEZE, RULE_KINDS

SLOTS_A_PAGE = 8
CONTROLS_LISTED = 12


def _live(request: Request, slots: list[Slot], audience: PreviewAudience) -> dict[str, object]:
    now = timezone.now()
    second, ids = now.timestamp(), [slot.pk for slot in slots]
    shown = Paginator(slots, SLOTS_A_PAGE).get_page(request.GET.get("page"))
    controls = standing_controls(request.site)
    hour = performance.between(ids, second - HOUR, second + 60)
    before = performance.between(ids, second - DAY - HOUR, second - DAY)
    freezes = Rule.standing().filter(site=request.site, kind=FREEZE.name, slot=None)
    whole = "slot" in request.GET or "csv" in request.GET
    caller = request.GET.get("caller", "")
    return {
        "boards": boards(request.site, list(shown), audience, controls, whole, caller),
        "rule_kinds": RULE_KINDS.values(),
        "pages": shown,
        "hour": hour,
        "change": {
            name: relative(getattr(hour, name), getattr(before, name))
            for name in ("views", "clicks", "ctr")
        },
        "controls": controls[:CONTROLS_LISTED],
        "more_controls": len(controls[CONTROLS_LISTED:]),
        "freeze": next((ControlRow(rule) for rule in freezes.filter(starts_at__lte=now)), None),
        "fallbacks": high_fallbacks(request.site, second),
        "failing_slots": failing_slots(request.site, second),
        "failing_feeds": Feed.objects.failing().filter(site=request.site),
        "shared_addresses": mostly_shared(request.site.pk, second),
        "entries": AuditEntry.objects.filter(site=request.site)[:5],
    }


def _charts(request: Request, slots: list[Slot]) -> dict[str, object]:
    zone, now, today = request.site.zone, timezone.now().timestamp(), timezone.localdate()
    period = Period.last_24_hours(zone, now)
    week = Period.of_days(today - timedelta(6), today, zone, now)
    ids = [slot.pk for slot in slots]
    traffic = performance.TrafficReport(ids, period)
    totals = performance.Breakdown(ids, period).by_story
    gain = lift.gains(slots, performance.TrafficReport(ids, week).arms).page
    tile = figures.lift_tile(gain)
    if guard := foremost(lift.conversion_guards(slots, week, gain)):
        tile["note"] += f". {guard.brief}"
    return {
        **figures.bucket_chart(traffic, slots, 210),
        "story_chart": figures.story_chart(request.site, totals, 6),
        "lift": tile,
    }


@page("desk")
def desk(request: Request) -> HttpResponse:
    """The page, or for htmx a part of it. The charts follow the page, as their script does."""
    slots = all_slots = list(request.site.slots.all())
    if name := request.GET.get("slot"):
        slots = [get_object_or_404(request.site.slots, name=name)]
    choice = PreviewChoice(request.site, request.GET)
    part = request.htmx.trigger if request.htmx else None
    context: dict[str, object] = {"part": part, "focus": name, "all_slots": all_slots}
    context["choice"] = choice
    if part != "charts":
        context |= _live(request, slots, choice.audience)
    else:
        context |= _charts(request, slots)
    template = {"boards": "live", "charts": "charts"}.get(part or "", "page")
    return render(request, f"dashboard/desk/{template}.html", context)


urlpatterns = [path("", desk, name="desk")]
