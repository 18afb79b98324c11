"""The live desk: what is on the page now."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path
from django.utils import timezone

from dashboard.desk.explanations import REASONS, control_words, period_words
from dashboard.shell import figures
from dashboard.shell.pages import Request, page
from dashboard.shell.tables import PageColumn, PageTable
from experiments.analytics import lift, performance
from experiments.analytics.freshness import high_fallbacks
from experiments.analytics.recent_ctr import RecentCtr, StoryCtr
from experiments.analytics.totals import relative
from experiments.core.periods import DAY, HOUR, Period
from experiments.core.segmentation_keys import GENERAL
from experiments.core.served import Reason
from experiments.engine.policies import POLICY_LABELS
from experiments.models import Experiment, GreedyTopic, HeadlineTest, Segmentation
from experiments.segments.naming import keys_in_use, segment_names
from experiments.serving import previews
from experiments.serving.previews import ArticlePreview, PreviewAudience, SlotPreview
from newsroom.models import AuditEntry, Pin, Rule, Slot

SLOTS_A_PAGE = 8
CONTENDERS = 3  # rows below the page itself, unless one slot is in focus
ORDERS = 12
COLUMNS = [
    PageColumn("Position", "number"),
    PageColumn("Story", "title"),
    PageColumn("Id"),
    PageColumn("Reason"),
    PageColumn("Share of readers", "percent"),
    PageColumn("Views", "number"),
    PageColumn("Clicks", "number"),
    *(PageColumn(label, "percent") for label in ("CTR at position 1", "Low", "High")),
    PageColumn("Trend", "signed"),
    PageColumn("Published", "time"),
]


@dataclass
class DeskRow:
    position: int | None  # on the page that most readers get
    placing: ArticlePreview
    form: StoryCtr
    pk: int | None
    pin: Pin | None
    test: int | None

    @property
    def reason(self) -> tuple[str, ...]:
        if self.placing.reason == Reason.BEST and not self.position:
            return "Best for some", "plain"
        return () if self.placing.reason is None else REASONS[self.placing.reason]

    def exported(self) -> list[Any]:
        card, form = self.placing.card, self.form
        about = [self.position, card.title, card.id, self.reason[0] if self.reason else ""]
        counts = [self.placing.share, form.views, form.clicks, *(form.rate or [None] * 3)]
        return [*about, *counts, form.trend, card.story.published]


def _audiences(request: Request) -> dict[str, tuple[str, PreviewAudience]]:
    choices = {
        "": ("All readers", PreviewAudience()),
        "new": ("A new reader", PreviewAudience(GENERAL, 0)),
        "holdout": ("The holdout (editors’ order)", PreviewAudience(holdout=True)),
    }
    used = Segmentation.objects.filter(site=request.site, key__in=keys_in_use(request.site))
    for key in used.values_list("key", flat=True):
        for number, name in segment_names(request.site, key).items():
            if number:
                label = name if key == GENERAL else f"{name} ({key})"
                choices[f"{key}:{number}"] = (label, PreviewAudience(key, number))
    return choices


def _rows(
    slot: Slot, drawn: SlotPreview, pins: list[Pin], whole: bool, now: datetime
) -> list[DeskRow]:
    forms = RecentCtr(slot.pk, slot.site.zone, now.timestamp())
    usual = drawn.usual
    rows = [
        DeskRow(usual.get(a), p, forms.of(a), None, None, None) for a, p in drawn.placings.items()
    ]
    # Shares are rounded so that the rows do not swap places with every draw.
    rows.sort(key=lambda r: (r.position or 99, -round(r.placing.share * 10), -r.form.views))
    for row in rows:
        if row.placing.reason == Reason.PINNED:
            own = (p for p in pins if p.slot_id == slot.pk and p.starts_at <= now)
            row.pin = next((p for p in own if p.article.cms_id == row.placing.card.id), None)
    return rows if whole else rows[: len(usual) + CONTENDERS]


def _boards(
    request: Request, slots: list[Slot], audience: PreviewAudience, orders: list[Any], now: datetime
) -> list[dict[str, Any]]:
    site = request.site
    ids = {slot.pk for slot in slots}
    drawn = previews.draw_pages(previews.live_site(site), ids, audience, now.timestamp())
    greedy = {g.slot_id: g for g in GreedyTopic.objects.filter(slot__in=ids, bucket_id=0)}
    running = Experiment.objects.filter(slot__in=ids, standing=False, status="running")
    experiments = {experiment.slot_id: experiment for experiment in running}
    pins = [order for order in orders if isinstance(order, Pin)]
    whole = "slot" in request.GET or "csv" in request.GET
    boards: list[dict[str, Any]] = []
    for slot in slots:
        own = drawn.get(slot.pk)
        rows = _rows(slot, own, pins, whole, now) if own else []
        boards.append(
            {
                "slot": slot,
                "policy": POLICY_LABELS.get(slot.policy, slot.policy),
                "rows": rows,
                "candidates": len(own.placings) if own else 0,
                "frozen": own and own.pool.frozen,
                "greedy": greedy.get(slot.pk),
                "experiment": experiments.get(slot.pk),
                "table": PageTable(
                    f"slot-{slot.pk}", COLUMNS, [r.exported() for r in rows], slot.name
                ),
            }
        )
    rows = [row for board in boards for row in board["rows"]]
    stories = figures.Stories(site, [row.placing.card.id for row in rows])
    testing = HeadlineTest.objects.filter(article__site=site, status="running", serving=True)
    tests = dict(testing.values_list("article_id", "pk"))
    for row in rows:
        row.pk = stories[row.placing.card.id].pk
        row.test = tests.get(row.pk or 0)
    return boards


def standing_orders(request: Request, **only: Any) -> list[Any]:
    pins = Pin.standing().filter(slot__site=request.site, **only)
    rules = Rule.standing().filter(site=request.site, **only)
    orders: list[Any] = []
    for found in (pins, rules):
        orders += found.select_related("slot", "article").defer("article__text").order_by("-pk")
    now = timezone.now()
    for order in orders:
        order.words, order.period = control_words(order), period_words(order, now)
        order.lift = "unpin" if isinstance(order, Pin) else "lift_rule"
    return orders


def _live(request: Request, slots: list[Slot], audience: PreviewAudience) -> dict[str, Any]:
    now = timezone.now()
    second, ids = now.timestamp(), [slot.pk for slot in slots]
    shown = Paginator(slots, SLOTS_A_PAGE).get_page(request.GET.get("page"))
    orders = standing_orders(request)
    hour = performance.between(ids, second - HOUR, second + 60)
    before = performance.between(ids, second - DAY - HOUR, second - DAY)
    freezes = [o for o in orders if getattr(o, "kind", "") == Rule.Kind.FREEZE and not o.slot]
    return {
        "boards": _boards(request, list(shown), audience, orders, now),
        "pages": shown,
        "hour": hour,
        "change": {
            name: relative(getattr(hour, name), getattr(before, name))
            for name in ("views", "clicks", "ctr")
        },
        "orders": orders[:ORDERS],
        "more_orders": len(orders[ORDERS:]),
        "freeze": next((rule for rule in freezes if rule.starts_at <= now), None),
        "fallbacks": high_fallbacks(request.site, second),
        "entries": AuditEntry.objects.filter(site=request.site)[:5],
    }


def _charts(request: Request, slots: list[Slot]) -> dict[str, Any]:
    zone, now, today = request.site.zone, timezone.now().timestamp(), timezone.localdate()
    period = Period.last_24_hours(zone, now)
    week = Period.of_days(today - timedelta(6), today, zone, now)
    ids = [slot.pk for slot in slots]
    traffic = performance.TrafficReport(ids, period)
    totals = performance.Breakdown(ids, period).by_story
    stories = figures.Stories(
        request.site, performance.articles_seen(ids, period.start, period.end)
    )
    return {
        **figures.bucket_chart(traffic, slots, 210),
        "story_chart": figures.story_chart(stories, totals, 6),
        "lift": figures.lift_tile(
            lift.site_gain(lift.slot_gains(slots, performance.TrafficReport(ids, week).arms))
        ),
    }


@page("desk")
def desk(request: Request) -> HttpResponse:
    """The whole page, or for htmx the part that it asks for."""
    slots = all_slots = list(request.site.slots.all())
    if name := request.GET.get("slot"):
        slots = [get_object_or_404(request.site.slots, name=name)]
    audiences = _audiences(request)
    chosen = request.GET.get("as", "")
    label, audience = audiences.get(chosen, audiences[""])
    part = request.htmx.trigger if request.htmx else None
    context: dict[str, Any] = {"part": part, "focus": name, "all_slots": all_slots}
    context |= {
        "audiences": audiences,
        "chosen": chosen,
        "preview": audience != PreviewAudience() and label,
    }
    if part != "charts":
        context |= _live(request, slots, audience)
    if part != "boards" and "csv" not in request.GET:
        context |= _charts(request, slots)
    template = {"boards": "live", "charts": "charts"}.get(part or "", "page")
    return render(request, f"dashboard/desk/{template}.html", context)


urlpatterns = [path("", desk, name="desk")]
