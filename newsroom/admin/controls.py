"""Pins and rules are added and ended, never edited, so that their history stays true."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.safestring import mark_safe

from newsroom.actions.base import Actor
from newsroom.actions.effects import statuses
from newsroom.actions.pins import check_pin, pin, unpin
from newsroom.actions.rules import add_rule, check_rule, end_rule
from newsroom.admin.base import ActionForm, SiteScopedAdmin
from newsroom.models import Article, Pin, Rule
from newsroom.rule_kinds import RULE_KINDS
from newsroom.search import matching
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
    def check(self) -> None:
        check_pin(self.instance)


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

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["status"]

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        found = super().get_changelist_instance(request)
        standing = [control for control in found.result_list if control.is_standing]
        for site in {control.site for control in standing}:
            own = [control for control in standing if control.site == site]
            for control, status in zip(own, statuses(site, own), strict=True):
                control.listed_status = status
        return found

    def action_checkbox(self, obj: Any) -> Any:
        return super().action_checkbox(obj) if obj.is_standing else mark_safe("")

    @admin.display
    def status(self, control: Pin | Rule) -> str:
        if not control.is_standing:
            return "Ended"
        status = getattr(control, "listed_status", None) or statuses(control.site, [control])[0]
        parts = [f"{status.label}.", status.why_not, status.progress]
        return " ".join(filter(None, parts))


@admin.register(Pin)
class PinAdmin(ControlAdmin):
    site_path = "slot__site"
    form = PinForm
    list_display = ["article", "slot", "position", "status", "starts_at", "until", "created_by"]
    list_filter = [("slot", admin.RelatedOnlyFieldListFilter)]
    search_fields = ["article__title"]
    actions = ["unpin_selected"]

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Pin], search_term: str
    ) -> tuple[QuerySet[Pin], bool]:
        pinned = Article.objects.filter(pk__in=queryset.values("article"))
        return queryset.filter(article__in=matching(pinned, search_term)), False

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        more = ["created_by", "status"] if obj else []
        return ["article", "slot", "position", "until", "starts_at", *more]

    def save_model(self, request: HttpRequest, obj: Pin, form: Any, change: bool) -> None:
        # Each pin that this replaces is a consequence, which the editor confirms first.
        obj.pk = pin(Actor.of(request.user), **form.cleaned_data, replace=True).pk

    @admin.action(description="Unpin", permissions=["change"])
    def unpin_selected(self, request: HttpRequest, pins: QuerySet[Pin]) -> None:
        self.act(request, unpin, pins, "Unpinned")


@admin.register(Rule)
class RuleAdmin(ControlAdmin):
    form = RuleForm
    list_display = ["__str__", "status", "starts_at", "until", "created_by"]
    list_filter = ["kind"]
    list_select_related = ["article", "slot"]
    actions = ["lift_selected"]

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        more = ["created_by", "status"] if obj else []
        return ["site", "kind", "article", "slot", "section", "value", "until", "starts_at", *more]

    def save_model(self, request: HttpRequest, obj: Rule, form: Any, change: bool) -> None:
        obj.pk = add_rule(Actor.of(request.user), **form.cleaned_data).pk

    @admin.action(description="Lift", permissions=["change"])
    def lift_selected(self, request: HttpRequest, rules: QuerySet[Rule]) -> None:
        self.act(request, end_rule, rules, "Lifted")
