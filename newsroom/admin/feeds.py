from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from newsroom.actions.base import Actor
from newsroom.admin.base import ModelForm, SiteScopedAdmin
from newsroom.forms import ChangesOnly
from newsroom.intake.actions import SETTINGS, check_feed, remove_feed, request_poll, save_feed
from newsroom.models import Feed, Role

STATE = ["state", "last_polled_at", "last_success_at", "entries", "warnings"]


class FeedForm(ChangesOnly, ModelForm):
    def clean(self) -> dict[str, Any]:
        values = self.cleaned_data
        if not self.errors:
            site = values.get("site") or self.instance.site
            check_feed(Feed(self.instance.pk, **{**values, "site": site}))
        return values


@admin.register(Feed)
class FeedAdmin(SiteScopedAdmin):
    changed_by = Role.ADMIN
    form = FeedForm
    list_display = ["label", "site", "healthy", "state", "last_success_at", "entries"]
    list_select_related = ["site"]
    actions = ["poll_now"]

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        if obj is None:
            return ["site", *SETTINGS]
        if not self.has_change_permission(request, obj):
            return ["site", "label", *STATE]  # the whole address may hold a password
        return ["site", *SETTINGS, *STATE]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["site", "label", *STATE] if obj else []

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.may(request, self.changed_by, obj)

    def has_poll_permission(self, request: HttpRequest) -> bool:
        return self.may(request, Role.EDITOR)

    @admin.display(description="feed")
    def label(self, feed: Feed) -> str:
        return feed.label

    @admin.display(boolean=True, ordering="failures")
    def healthy(self, feed: Feed) -> bool | None:
        return {"working": True, "failing": False}.get(feed.status)

    @admin.display(description="status")
    def state(self, feed: Feed) -> str:
        return feed.report

    @admin.action(description="Poll the selected feeds now", permissions=["poll"])
    def poll_now(self, request: HttpRequest, queryset: QuerySet[Feed]) -> None:
        for feed in queryset:
            request_poll(Actor.of(request.user), feed)
        self.message_user(request, "They will be polled within seconds.")

    def save_model(self, request: HttpRequest, obj: Feed, form: Any, change: bool) -> None:
        save_feed(Actor.of(request.user), obj)

    def delete_model(self, request: HttpRequest, obj: Feed) -> None:
        remove_feed(Actor.of(request.user), obj)

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Feed]) -> None:
        for feed in queryset:
            self.delete_model(request, feed)
