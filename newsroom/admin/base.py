"""An admin that shows each person only their own sites, and changes things through actions."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.utils import timezone

from newsroom.actions.base import Actor
from newsroom.actions.consequences import Unconfirmed, gathering, reviewing
from newsroom.models import Role, Site, Slot
from newsroom.time_zones import with_zone

if TYPE_CHECKING:  # only the stubs take a type argument
    ModelAdmin = admin.ModelAdmin[Any]
    ModelForm = forms.ModelForm[Any]
else:
    ModelAdmin, ModelForm = admin.ModelAdmin, forms.ModelForm


def sites_of(request: HttpRequest, role: Role = Role.VIEWER) -> QuerySet[Site]:
    return Site.open_to(request.user, role)


class ActionForm(ModelForm):
    """Shows an action's own objections beside the fields."""

    actor: Actor

    def check(self) -> None:
        raise NotImplementedError

    def full_clean(self) -> None:
        super().full_clean()
        if self.is_bound and not self.errors:
            try:
                self.check()
            except ValidationError as error:
                self.add_error(None, error)


class SiteScopedAdmin(ModelAdmin):
    site_path = "site"  # the look-up from this model to its site
    changed_by = Role.EDITOR

    def site_of(self, obj: Any) -> Site:
        site: Site = obj.site
        return site

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return super().get_queryset(request).filter(**{f"{self.site_path}__in": sites_of(request)})

    def may(self, request: HttpRequest, role: Role, obj: Any = None) -> bool:
        if obj is None:
            return request.user.is_superuser or sites_of(request, role).exists()
        return Actor.of(request.user).may(self.site_of(obj), role)

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.may(request, Role.VIEWER)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.may(request, Role.VIEWER, obj)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.may(request, self.changed_by)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.may(request, self.changed_by, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def act(
        self,
        request: HttpRequest,
        action: Callable[[Actor, Any], None],
        rows: QuerySet[Any],
        done: str,
    ) -> None:
        with transaction.atomic(), gathering():
            for row in rows:
                action(Actor.of(request.user), row)
        self.message_user(request, f"{done}: {len(rows)}. Readers see it within two seconds.")

    def get_form(
        self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any
    ) -> Any:
        form: Any = super().get_form(request, obj, change, **kwargs)  # a new class each time
        form.actor = Actor.of(request.user)
        for field in form.base_fields.values():
            if isinstance(field, forms.SplitDateTimeField):
                field.help_text = with_zone(str(field.help_text))
        return form

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        model: type[Model] = db_field.related_model
        sites = sites_of(request, self.changed_by)
        if model is Site:
            kwargs |= {"queryset": sites, "initial": sites.first()}
        elif hasattr(model, "site"):
            kwargs["queryset"] = model._default_manager.filter(site__in=sites)
        field: Any = super().formfield_for_foreignkey(db_field, request, **kwargs)
        if model is Slot and sites.count() > 1:
            field.label_from_instance = lambda slot: f"{slot} ({slot.site})"
        return field

    def _in_newsroom_time(
        self, view: Callable[..., HttpResponse], request: HttpRequest, *args: Any, obj: Any = None
    ) -> HttpResponse:
        """Times are those of the object's site, or of all the person's sites, or else UTC."""
        zones = {site.time_zone for site in ([self.site_of(obj)] if obj else sites_of(request))}
        with timezone.override(zones.pop() if len(zones) == 1 else None):
            try:
                with reviewing(request.POST.get("confirm", "")):
                    response = view(request, *args)
            except Unconfirmed as unconfirmed:
                context = self.admin_site.each_context(request) | {"title": "Before you go ahead"}
                context |= {"unconfirmed": unconfirmed, "came_from": request.get_full_path()}
                response = TemplateResponse(request, "admin/confirm_consequences.html", context)
            except ValidationError as error:  # an action refused what the form let through
                self.message_user(request, " ".join(error.messages), messages.ERROR)
                return HttpResponseRedirect(request.get_full_path())
            return response.render() if isinstance(response, TemplateResponse) else response

    def changeform_view(
        self,
        request: HttpRequest,
        object_id: str | None = None,
        form_url: str = "",
        extra_context: dict[str, object] | None = None,
    ) -> HttpResponse:
        view = super().changeform_view
        obj = self.get_object(request, object_id) if object_id else None
        return self._in_newsroom_time(view, request, object_id, form_url, extra_context, obj=obj)

    def changelist_view(
        self, request: HttpRequest, extra_context: dict[str, object] | None = None
    ) -> HttpResponse:
        return self._in_newsroom_time(super().changelist_view, request, extra_context)
