from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.safestring import mark_safe

from newsroom.actions.undo import can_undo, undo
from newsroom.admin.base import SiteScopedAdmin
from newsroom.models import AuditEntry


@admin.register(AuditEntry)
class AuditAdmin(SiteScopedAdmin):
    list_display = ["time", "actor", "summary", "undone_at"]
    fields = ["site", "time", "actor", "summary", "undone_at"]
    search_fields = ["summary", "actor"]
    actions = ["undo_selected"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return obj is None and super().has_change_permission(request)

    def action_checkbox(self, obj: Any) -> Any:
        return super().action_checkbox(obj) if can_undo(obj) else mark_safe("")

    @admin.action(description="Undo", permissions=["change"])
    def undo_selected(self, request: HttpRequest, entries: QuerySet[AuditEntry]) -> None:
        self.act(request, undo, entries, "Undone")
