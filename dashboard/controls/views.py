"""Pins, rules and withdrawals: thin forms over the newsroom's actions."""

from datetime import datetime, timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from django.utils import timezone

from dashboard.shell.formats import when
from dashboard.shell.forms import MomentField, form_page
from dashboard.shell.pages import Request, attempt, done, page
from experiments.serving.config_loader import last_offered
from newsroom import limits
from newsroom.actions import pins, rules, withdrawals
from newsroom.actions.base import Conflict
from newsroom.models import Article, Pin, Role, Rule, Slot

Kind = Rule.Kind
TEMPLATE = "dashboard/controls/form.html"
NOT_OFFERED = (
    "Your page names this slot’s candidates, and this story is not yet among them. Put it on the "
    "page in your CMS: the pin waits until then."
)
LENGTHS = {1: "1 hour", 3: "3 hours", 6: "6 hours", 12: "12 hours", 24: "1 day", 168: "1 week"}
BOOSTS = [("1.5", "A little"), ("2", "Clearly"), ("4", "Strongly"), ("0.5", "Hold it back instead")]
NEWS_VALUES = [
    ("5", "5: top news"),
    ("4", "4: important"),
    ("3", "3: ordinary"),
    ("2", "2: minor"),
    ("1", "1: filler"),
]
# Title, button, explanation, usual hours (0: until lifted).
RULES: dict[str, tuple[str, str, str, int]] = {
    Kind.BOOST: ("Boost", "Boost", "It gets extra weight, which fades to nothing by the end.", 3),
    Kind.NEWS_VALUE: (
        "News value and lifetime",
        "Set news value",
        "Its news value weighs beside its clicks for as long as its lifetime lasts.",
        24,
    ),
    Kind.GUARANTEE: (
        "Guarantee views",
        "Guarantee",
        "It gets a share of the last free position until it has had these views.",
        168,
    ),
    Kind.NEVER_LEAD: ("Never lead", "Never lead", "It may stand anywhere but at position 1.", 0),
    Kind.BLOCK: ("Block from a slot", "Block", "It stays out of the slot for every reader.", 0),
    Kind.SECTION_CAP: (
        "Cap a section",
        "Set cap",
        "A cap gives way only where a position would otherwise stay empty.",
        0,
    ),
    Kind.FREEZE: (
        "Freeze to the editors’ order",
        "Freeze",
        "Every reader gets the editors’ order. Pins, blocks and withdrawals still hold.",
        0,
    ),
}


class TimedForm(forms.Form):
    starts_at = MomentField(label="From", required=False, help_text="Empty: now.")
    until = MomentField(label="Until", required=False, help_text="In place of the length above.")

    def __init__(self, request: Request, hours: int, endless: bool = True) -> None:
        super().__init__(request.POST if request.method == "POST" else None)
        choices = [*LENGTHS.items(), *([(0, "Until someone lifts it")] if endless else [])]
        self.fields["lasts"] = forms.TypedChoiceField(
            label="For", coerce=int, choices=choices, initial=hours
        )

    def period(self) -> dict[str, datetime | None]:
        data = self.cleaned_data
        start = max(data["starts_at"] or timezone.now(), timezone.now())
        end = start + timedelta(hours=data["lasts"]) if data["lasts"] else None
        return {"starts_at": start, "until": data["until"] or end}


def _article(request: Request, pk: int) -> Article:
    return get_object_or_404(request.site.articles.select_related("topic"), pk=pk)


def _why_a_pin_waits(article: Article) -> str:
    if article.published_at and article.published_at > timezone.now():
        return f"It is under embargo, so a pin waits until {when(article.published_at)}."
    return "The site is only being observed, so a pin waits." if article.site.observe_only else ""


@page("desk", Role.EDITOR)
def pin(request: Request, pk: int) -> HttpResponse:
    started, article = timezone.now(), _article(request, pk)
    slots = {str(slot.pk): slot for slot in request.site.slots.all()}
    form = TimedForm(request, 3)
    form.fields["position"] = forms.ChoiceField(
        label="Place",
        initial=f"{request.GET.get('slot')}:{request.GET.get('position', 1)}",
        choices=[
            (f"{key}:{n}", f"{slot}, position {n}" if slot.size > 1 else slot.name)
            for key, slot in slots.items()
            for n in range(1, slot.size + 1)
        ],
    )
    form.order_fields(["position"])
    contested = ""
    if form.is_valid():
        place = form.cleaned_data["position"]
        slot, position = place.split(":")
        with attempt(form):
            try:
                replace = request.POST.get("replace") == place
                where, period = (slots[slot], article, int(position)), form.period()
                pins.pin(request.actor, *where, period["starts_at"], period["until"], replace)
            except Conflict as conflict:
                contested = place if "position" in conflict.message_dict else ""
                raise
            offered = last_offered(int(slot), started.timestamp())
            if offered is not None and article.cms_id not in offered:
                messages.warning(request, NOT_OFFERED)
            return done(request, started)
    more = {"article": article, "contested": contested, "template": TEMPLATE}
    return form_page(request, "Pin", form, "Pin", caveat=_why_a_pin_waits(article), **more)


def _value_fields(kind: str) -> dict[str, forms.Field]:
    if kind == Kind.BOOST:
        return {
            "value": forms.TypedChoiceField(
                label="How much", choices=BOOSTS, coerce=float, initial="2"
            )
        }
    if kind == Kind.NEWS_VALUE:
        return {
            "value": forms.TypedChoiceField(
                label="News value", choices=NEWS_VALUES, coerce=float, initial="4"
            )
        }
    if kind == Kind.GUARANTEE:
        return {
            "value": forms.IntegerField(label="Views", min_value=1, max_value=10**8, initial=5000)
        }
    if kind == Kind.SECTION_CAP:
        return {
            "section": forms.CharField(
                max_length=limits.LABEL_LENGTH, required=False, help_text="Empty: each section."
            ),
            "value": forms.IntegerField(
                label="Stories at most", min_value=1, max_value=limits.POSITIONS, initial=2
            ),
        }
    return {}


@page("desk", Role.EDITOR)
def rule(request: Request, kind: str, pk: int | None = None) -> HttpResponse:
    if kind not in RULES or (pk is None) != (kind in (Kind.SECTION_CAP, Kind.FREEZE)):
        raise Http404
    started, article = timezone.now(), None if pk is None else _article(request, pk)
    title, button, lead, hours = RULES[kind]
    if article and article.topic:
        lead += f" This holds for its whole topic, {article.topic}."
    form = TimedForm(request, hours, endless=kind not in rules.USUAL_LENGTH)
    if kind == Kind.NEWS_VALUE:
        form.fields["lasts"].label = "Lifetime"
    own = _value_fields(kind)
    own["slot"] = forms.ModelChoiceField(
        Slot.objects.filter(site=request.site),
        label="Where",
        required=False,
        empty_label="Every slot",
        initial=request.GET.get("slot"),
    )
    form.fields.update(own)
    form.order_fields(list(own))
    if form.is_valid():
        with attempt(form):
            fields: dict[str, Any] = {name: form.cleaned_data[name] for name in own} | form.period()
            rules.add_rule(request.actor, request.site, kind, article=article, **fields)
            return done(request, started)
    return form_page(request, title, form, button, lead=lead, article=article, template=TEMPLATE)


@page("desk", Role.EDITOR)
def withdraw(request: Request, pk: int) -> HttpResponse:
    started, article = timezone.now(), _article(request, pk)
    if request.method == "POST":
        withdrawals.withdraw(request.actor, article)
        return done(request, started)
    lead = (
        "It leaves every slot within two seconds, pinned or not, and no update from the CMS "
        "brings it back. The article’s own page on your site stays."
    )
    more = {"lead": lead, "article": article, "danger": True, "template": TEMPLATE}
    return form_page(request, "Withdraw", forms.Form(), "Withdraw", **more)


@page("desk", get=False)
def restore(request: Request, pk: int) -> HttpResponse:
    started = timezone.now()
    withdrawals.restore(request.actor, _article(request, pk))
    return done(request, started)


@page("desk", get=False)
def unpin(request: Request, pk: int) -> HttpResponse:
    started = timezone.now()
    pins.unpin(request.actor, get_object_or_404(Pin, slot__site=request.site, pk=pk))
    return done(request, started)


@page("desk", get=False)
def lift_rule(request: Request, pk: int) -> HttpResponse:
    started = timezone.now()
    rules.end_rule(request.actor, get_object_or_404(Rule, site=request.site, pk=pk))
    return done(request, started)


urlpatterns = [
    path("articles/<int:pk>/pin/", pin, name="pin"),
    path("articles/<int:pk>/rules/<slug:kind>/", rule, name="article_rule"),
    path("articles/<int:pk>/withdraw/", withdraw, name="withdraw"),
    path("articles/<int:pk>/restore/", restore, name="restore"),
    path("rules/<slug:kind>/", rule, name="slot_rule"),
    path("rules/<int:pk>/lift/", lift_rule, name="lift_rule"),
    path("pins/<int:pk>/lift/", unpin, name="unpin"),
]
