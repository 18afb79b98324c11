from typing import Any

from django import forms
from django.contrib import admin
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from experiments.engine.goals import goal_choices
from experiments.engine.policies import POLICY_LABELS
from experiments.slots.actions import check_slot, put_slot
from experiments.slots.filters import NAME_LISTS, filter_fields, split_names
from experiments.slots.removal import remove_slot
from newsroom.actions.base import Actor
from newsroom.actions.consequences import Unconfirmed, reviewing
from newsroom.admin.base import ActionForm, SiteScopedAdmin
from newsroom.forms import ChangesOnly
from newsroom.models import Role, Slot


class SlotAdminForm(ChangesOnly, ActionForm):
    policy = forms.ChoiceField(choices=list(POLICY_LABELS.items()))
    goal = forms.ChoiceField(choices=goal_choices)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields.update({n: field for n, field in filter_fields().items() if n in self.fields})
        if "same_first" in self.fields:
            self.fields["same_first"].required = False

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        for name in ("policy_settings", "goal_settings"):
            data[name] = data.get(name) or {}
        data["same_first"] = data.get("same_first") or 0
        for name in ("paywalled", "sponsored"):
            data[name] = data.get(name) or getattr(self.instance, name)
        for name in NAME_LISTS:
            if name in self.changed_data and name in data and (self.instance.pk or "site" in data):
                slot = self.instance if self.instance.pk else Slot(site=data["site"])
                data[name] = split_names(slot, name, data[name], typed=True)
        return data

    def check(self) -> None:
        check_slot(self.instance)


@admin.register(Slot)
class SlotAdmin(SiteScopedAdmin):
    actions = None  # slots are removed one at a time
    changed_by = Role.ADMIN
    form = SlotAdminForm
    list_display = ["name", "site", "size", "pool_size", "policy", "holdout", "goal"]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["site", "name"] if obj else []

    def save_model(self, request: HttpRequest, obj: Slot, form: Any, change: bool) -> None:
        given = form.changes() if change else form.cleaned_data
        changes = {k: v for k, v in given.items() if k not in ("site", "name")}
        obj.pk = put_slot(Actor.of(request.user), obj.site, obj.name, **changes)[0].pk

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.may(request, self.changed_by, obj)

    def delete_view(
        self, request: HttpRequest, object_id: str, extra_context: Any = None
    ) -> HttpResponse:
        if not (slot := self.get_object(request, object_id)):
            raise Http404
        try:
            with reviewing(request.POST.get("confirm", "")):
                remove_slot(Actor.of(request.user), slot)
        except Unconfirmed as unconfirmed:
            context = self.admin_site.each_context(request) | {"title": f"Remove the slot {slot}"}
            context |= {"unconfirmed": unconfirmed, "came_from": "../change/"}
            return render(request, "admin/confirm_consequences.html", context)
        self.message_user(request, f"Removed the slot {slot}.")
        return redirect("admin:newsroom_slot_changelist")
