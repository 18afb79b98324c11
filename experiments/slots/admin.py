from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest

from experiments.engine.goals import goal_choices
from experiments.engine.policies import POLICY_LABELS
from experiments.slots.actions import check_slot, put_slot
from newsroom.actions.base import Actor
from newsroom.admin.base import ActionForm, SiteScopedAdmin
from newsroom.models import Role, Slot


class SlotAdminForm(ActionForm):
    policy = forms.ChoiceField(choices=list(POLICY_LABELS.items()))
    goal = forms.ChoiceField(choices=goal_choices)

    def clean(self) -> dict[str, Any]:
        for name, empty in (("sections", []), ("policy_settings", {}), ("goal_settings", {})):
            self.cleaned_data[name] = self.cleaned_data.get(name) or empty
        return self.cleaned_data

    def check(self) -> None:
        check_slot(self.instance)


@admin.register(Slot)
class SlotAdmin(SiteScopedAdmin):
    changed_by = Role.ADMIN
    form = SlotAdminForm
    list_display = ["name", "site", "size", "pool_size", "policy", "holdout", "goal"]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["site", "name"] if obj else []

    def save_model(self, request: HttpRequest, obj: Slot, form: Any, change: bool) -> None:
        changes = {k: v for k, v in form.cleaned_data.items() if k not in ("site", "name")}
        obj.pk = put_slot(Actor.of(request.user), obj.site, obj.name, **changes)[0].pk
