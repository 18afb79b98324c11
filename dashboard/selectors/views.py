"""The page on which a slot is placed by selectors."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path

from dashboard.selectors.forms import STORED, AddressForm, SelectorsForm
from dashboard.selectors.live_check import check_page
from dashboard.shell.pages import Request, attempt, go, page
from experiments.slots.selectors import place_slot, unplace_slot
from newsroom.models import Role, SlotSelectors


@page("slots", Role.ADMIN)
def selectors(request: Request, pk: int) -> HttpResponse:
    slot = get_object_or_404(request.site.slots, pk=pk)
    stored = SlotSelectors.objects.filter(slot=slot).first() or SlotSelectors(pages=["/"])
    data = request.POST if request.method == "POST" else None
    form, address = SelectorsForm(data, stored), AddressForm(data, request.site, stored.pages)
    checking = bool(request.htmx) or "check" in request.POST
    context = {"slot": slot, "placed": stored.pk, "form": form, "address": address}
    if form.is_valid() and not checking:
        with attempt(form):
            place_slot(request.actor, slot, **(form.changes() if stored.pk else form.cleaned_data))
            messages.success(request, f"Placed {slot}. Readers get it within a minute.")
            return go(request, "slots")
    if checking and form.is_valid() and address.is_valid():
        typed = SlotSelectors(**{name: form.cleaned_data[name] for name in STORED})
        context["check"] = check_page(request.site, typed, address.cleaned_data["address"])
    template = "check" if request.htmx else "page"
    return render(request, f"dashboard/selectors/{template}.html", context)


@page("slots", Role.ADMIN, get=False)
def remove(request: Request, pk: int) -> HttpResponse:
    unplace_slot(request.actor, slot := get_object_or_404(request.site.slots, pk=pk))
    messages.success(request, f"{slot} is now only where your templates mark it.")
    return go(request, "slots")


urlpatterns = [
    path("slots/<int:pk>/selectors/", selectors, name="selectors"),
    path("slots/<int:pk>/selectors/remove/", remove, name="selectors_remove"),
]
