"""The script tag to copy, and a live check of what arrives from the site's pages."""

import time

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path, reverse

from dashboard.shell.forms import form_page
from dashboard.shell.pages import Request, attempt, go, page
from experiments.analytics.installation import WINDOW_MINUTES, check_installation
from experiments.analytics.installation_ids import propose_id_rule
from experiments.slots.actions import put_slot
from newsroom import limits
from newsroom.actions.sites import configure_site
from newsroom.intake.actions import use_id_rule
from newsroom.models import Role

STATES = {"good": "Works", "waiting": "Waiting", "warn": "Look", "bad": "Fix"}


class MissingSlotForm(forms.Form):
    name = forms.CharField(max_length=limits.SLOT_NAME_LENGTH, help_text="As on the page.")
    size = forms.IntegerField(
        label="Stories to pick",
        min_value=1,
        max_value=limits.POSITIONS,
        help_text="They move to the front. The other cards keep their order.",
    )


@page("installation")
def installation(request: Request) -> HttpResponse:
    checks = check_installation(request.site, time.time())
    context = {"checks": [(check, STATES[check.state]) for check in checks]}
    if request.htmx:
        template = "dashboard/installation/checks.html"
        return render(request, template, {**context, "minutes": WINDOW_MINUTES})
    script = reverse("snippet")
    address = settings.PUBLIC_URL.rstrip("/") + script
    return render(
        request,
        "dashboard/installation/page.html",
        {
            **context,
            "minutes": WINDOW_MINUTES,
            "script": address if settings.PUBLIC_URL else request.build_absolute_uri(script),
            "slot": request.site.slots.first() or "top",
        },
    )


@page("installation", post=Role.ADMIN, get=False)
def observe(request: Request) -> HttpResponse:
    mode = request.POST.get("observe", "")
    said = {"on": "Pages now keep the editors' order.", "headlines": "Only headline tests run now."}
    only = {"observe_only": mode in said, "headlines_only": mode == "headlines"}
    configure_site(request.actor, request.site, **only)
    messages.success(request, said.get(mode, "Picks are live."))
    return go(request, "installation")


@page("installation", post=Role.ADMIN, get=False)
def allow_origin(request: Request) -> HttpResponse:
    origins = [*request.site.origins, request.POST.get("origin", "")]
    configure_site(request.actor, request.site, origins=origins)
    messages.success(request, "The origin is allowed. Load the page again.")
    return go(request, "installation")


@page("installation", role=Role.ADMIN)
def create_slot(request: Request) -> HttpResponse:
    initial = {"name": request.GET.get("name", ""), "size": 1}
    form = MissingSlotForm(request.POST or None, initial=initial)
    if form.is_valid() and request.site.slots.filter(name=form.cleaned_data["name"]).exists():
        form.add_error("name", "This slot exists already.")
    if form.is_valid():
        with attempt(form):
            slot, _ = put_slot(request.actor, request.site, **form.cleaned_data)
            messages.success(request, f"Created the slot {slot}. Load the page again.")
            return go(request, "installation")
    return form_page(request, "Create a slot", form, "Create")


@page("installation", post=Role.ADMIN, get=False)
def use_proposed_ids(request: Request) -> HttpResponse:
    proposal = propose_id_rule(request.site, time.time())
    if not proposal or proposal.rule != request.POST.get("rule"):
        raise ValidationError("The ids have changed meanwhile. Look again.")
    use_id_rule(request.actor, request.site, proposal.feeds, proposal.rule)
    messages.success(request, "The stories now have the ids that your pages use.")
    return go(request, "installation")


urlpatterns = [
    path("installation/", installation, name="installation"),
    path("installation/observe/", observe, name="observe"),
    path("installation/origin/", allow_origin, name="allow_origin"),
    path("installation/ids/", use_proposed_ids, name="use_id_rule"),
    path("installation/slot/", create_slot, name="create_missing_slot"),
]
