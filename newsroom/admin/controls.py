"""Pins and rules are added and ended, never edited, so that their history stays true."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone

from newsroom.actions.base import Actor
from newsroom.actions.pins import check_pin, pin, unpin
from newsroom.actions.rules import add_rule, check_rule, end_rule
from newsroom.admin.base import ActionForm, SiteScopedAdmin
from newsroom.models import Pin, Rule
from newsroom.models.controls import Control
from newsroom.rule_kinds import RULE_KINDS
from newsroom.time_zones import with_zone


class ControlForm(ActionForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if start := self.fields.get("starts_at"):
            start.required, start.initial, start.help_text = False, None, with_zone("Empty: now.")
            self.initial["starts_at"] = None

    def clean_starts_at(self) -> Any:
        return self.cleaned_data["starts_at"] or timezone.now()


class PinForm(ControlForm):
    replace = forms.BooleanField(required=False, label="Replace a colleague's pin")

    def check(self) -> None:
        check_pin(self.actor, self.instance, self.cleaned_data["replace"])


class RuleForm(ControlForm):
    value = forms.FloatField(
        required=False,
        help_text=" ".join(
            f"{k.label}: {k.value.meaning}." for k in RULE_KINDS.values() if k.value
        ),
    )

    def check(self) -> None:
        check_rule(self.instance)


class ControlAdmin(SiteScopedAdmin):
    autocomplete_fields = ["article"]
    ordering = ["-pk"]

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return obj is None and super().has_change_permission(request)

    @admin.display
    def status(self, control: Control) -> str:
        now = timezone.now()
        if control.ended_at or (control.until and control.until <= now):
            return "Ended"
        return "Scheduled" if control.starts_at > now else "In force"


@admin.register(Pin)
class PinAdmin(ControlAdmin):
    site_path = "slot__site"
    form = PinForm
    list_display = ["article", "slot", "position", "status", "starts_at", "until", "created_by"]
    list_filter = [("slot", admin.RelatedOnlyFieldListFilter)]
    search_fields = ["article__title"]
    actions = ["unpin_selected"]

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        last = "created_by" if obj else "replace"
        return ["article", "slot", "position", "until", "starts_at", last]

    def save_model(self, request: HttpRequest, obj: Pin, form: Any, change: bool) -> None:
        obj.pk = pin(Actor.of(request.user), **form.cleaned_data).pk

    @admin.action(description="Unpin", permissions=["change"])
    def unpin_selected(self, request: HttpRequest, pins: QuerySet[Pin]) -> None:
        self.act(request, unpin, pins, "Unpinned")


@admin.register(Rule)
class RuleAdmin(ControlAdmin):
    form = RuleForm
    fields = ["site", "kind", "article", "slot", "section", "value", "until", "starts_at"]
    list_display = ["__str__", "status", "starts_at", "until", "created_by"]
    list_filter = ["kind"]
    list_select_related = ["article", "slot"]
    actions = ["lift_selected"]

    def save_model(self, request: HttpRequest, obj: Rule, form: Any, change: bool) -> None:
        obj.pk = add_rule(Actor.of(request.user), **form.cleaned_data).pk

    @admin.action(description="Lift", permissions=["change"])
    def lift_selected(self, request: HttpRequest, rules: QuerySet[Rule]) -> None:
        self.act(request, end_rule, rules, "Lifted")
