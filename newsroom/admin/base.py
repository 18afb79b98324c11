"""An admin that shows each person only their own sites, and changes things through actions."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.utils import unquote
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import DateTimeField, Model, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.html import format_html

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


def _chosen_site(request: HttpRequest) -> Site | None:
    """The site that an add form is for, where the person's sites keep different times."""
    sites = sites_of(request)
    if len({site.time_zone for site in sites}) > 1:
        for values in (request.POST, request.GET):
            for name, path in (("site", "pk"), ("slot", "slots"), ("article", "articles")):
                if re.fullmatch("[0-9]{1,18}", pk := values.get(name, "")):
                    return sites.filter(**{path: pk}).first()
    return None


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
        changed = 0
        with transaction.atomic(), gathering() as changes:
            for row in rows:
                before = len(changes)
                action(Actor.of(request.user), row)
                changed += len(changes) > before
        if changed:
            self.message_user(request, f"{done}: {changed}. Readers see it within two seconds.")
        if same := len(rows) - changed:
            self.message_user(request, f"Already so, and left alone: {same}.", messages.WARNING)

    def get_list_display(self, request: HttpRequest) -> Any:
        """One list can hold several sites, so each time is on its own site's clock, and says so."""
        times = {f.name: f for f in self.opts.fields if isinstance(f, DateTimeField)}
        columns: Any = super().get_list_display(request)
        return [self._time_column(times[name]) if name in times else name for name in columns]

    def _time_column(self, field: "DateTimeField[Any, Any]") -> Callable[[Any], str | None]:
        @admin.display(description=field.verbose_name, ordering=field.name)
        def column(obj: Any) -> str | None:
            if moment := getattr(obj, field.name):
                local = date_format(moment.astimezone(self.site_of(obj).zone), "j M Y, H:i T")
                return format_html('<span class="nowrap">{}</span>', local)
            return None

        column.__name__ = field.name
        return column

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
        if chosen := _chosen_site(request):
            sites = sites.filter(pk=chosen.pk)
        if model is Site:
            kwargs |= {"queryset": sites, "initial": sites.first()}
        elif hasattr(model, "site"):
            kwargs["queryset"] = model._default_manager.filter(site__in=sites)
        field: Any = super().formfield_for_foreignkey(db_field, request, **kwargs)
        if model is Slot and sites.count() > 1:
            field.label_from_instance = lambda slot: f"{slot} ({slot.site})"
        return field

    def _in_newsroom_time(
        self, site: Site | None, view: Callable[..., HttpResponse], request: HttpRequest, *args: Any
    ) -> HttpResponse:
        """Times are those of `site`, or else of all the person's sites if they agree."""
        zones = {site.time_zone for site in ([site] if site else sites_of(request))}
        zone = zones.pop() if len(zones) == 1 else None
        with timezone.override(zone):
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
            if isinstance(response, TemplateResponse):
                response.context_data = {**(response.context_data or {}), "newsroom_zone": zone}
                response.render()
            return response

    def _site_by_id(self, request: HttpRequest, object_id: str) -> Site | None:
        obj = self.get_object(request, unquote(object_id))
        return self.site_of(obj) if obj else None

    def changeform_view(
        self,
        request: HttpRequest,
        object_id: str | None = None,
        form_url: str = "",
        extra_context: dict[str, object] | None = None,
    ) -> HttpResponse:
        site = self._site_by_id(request, object_id) if object_id else _chosen_site(request)
        sites = sites_of(request, self.changed_by)
        if not (site or object_id) and sites and self.has_add_permission(request):
            fields = self.get_form(request).base_fields.values()
            timed = any(isinstance(field, forms.SplitDateTimeField) for field in fields)
            if len({site.time_zone for site in sites}) == 1:
                site = sites[0]
            elif timed and request.method == "GET":
                context = self.admin_site.each_context(request) | {"sites": sites}
                context["title"] = f"Add {self.opts.verbose_name}: for which site?"
                return TemplateResponse(request, "admin/choose_site.html", context)
        view = super().changeform_view
        return self._in_newsroom_time(site, view, request, object_id, form_url, extra_context)

    def history_view(
        self, request: HttpRequest, object_id: str, extra_context: dict[str, object] | None = None
    ) -> HttpResponse:
        site, view = self._site_by_id(request, object_id), super().history_view
        return self._in_newsroom_time(site, view, request, object_id, extra_context)

    def delete_view(
        self, request: HttpRequest, object_id: str, extra_context: dict[str, object] | None = None
    ) -> HttpResponse:
        site, view = self._site_by_id(request, object_id), super().delete_view
        return self._in_newsroom_time(site, view, request, object_id, extra_context)

    def changelist_view(
        self, request: HttpRequest, extra_context: dict[str, object] | None = None
    ) -> HttpResponse:
        return self._in_newsroom_time(None, super().changelist_view, request, extra_context)
