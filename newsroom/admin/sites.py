from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect

from newsroom.actions.base import Actor
from newsroom.actions.sites import configure_site
from newsroom.admin.base import ModelForm, SiteScopedAdmin, sites_of
from newsroom.forms import ChangesOnly, origins_field
from newsroom.models import Role, Site


class SiteAdminForm(ChangesOnly, ModelForm):
    origins = origins_field()


@admin.register(Site)
class SiteAdmin(SiteScopedAdmin):
    changed_by = Role.ADMIN
    form = SiteAdminForm
    actions = None  # sites are removed one at a time
    list_display = ["name", "language", "time_zone"]
    fields = ["name", "public_key", "origins", "language", "time_zone", "observe_only"]
    readonly_fields = ["public_key"]

    def site_of(self, obj: Site) -> Site:
        return obj

    def get_queryset(self, request: HttpRequest) -> QuerySet[Site]:
        return sites_of(request)

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        return False  # a filter on a key would reveal it letter by letter

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False  # `abovefold setup` makes sites, and shows their secret key once

    def save_model(self, request: HttpRequest, obj: Site, form: Any, change: bool) -> None:
        changes = {name: getattr(obj, name) for name in form.changed_data}
        configure_site(Actor.of(request.user), obj, **changes)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.may(request, self.changed_by, obj)

    def delete_view(
        self, request: HttpRequest, object_id: str, extra_context: Any = None
    ) -> HttpResponse:
        if not (site := self.get_object(request, object_id)):
            raise Http404
        return redirect("dashboard:site_remove", site.slug)
