"""The feeds that a site follows, and how each is doing."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path
from django.utils import timezone

from dashboard.shell.forms import form_page
from dashboard.shell.pages import Request, attempt, go, page
from newsroom.actions.wording import describe_time
from newsroom.forms import ChangesOnly
from newsroom.intake.actions import remove_feed, request_poll, save_feed
from newsroom.models import Feed, Role
from newsroom.models.feeds import RULE_NAMES

BADGES = {
    "working": ("good", "Working"),
    "waiting": ("waiting", "Waiting"),
    "failing": ("bad", "Failing"),
    "paused": ("plain", "Paused"),
}


class FeedForm(ChangesOnly, forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Feed
        fields = ["url", "id_from", "section", "interval_minutes"]


def _row(feed: Feed) -> dict[str, Any]:
    badge, word = ("bad", "Gone") if feed.gone else BADGES[feed.status]
    return {
        "feed": feed,
        "badge": badge,
        "word": word,
        "rule": RULE_NAMES[feed.id_from],
        "warnings": feed.warnings.splitlines(),
        "held": feed.active and feed.retry_at and feed.retry_at > timezone.now(),
    }


@page("feeds")
def feeds(request: Request) -> HttpResponse:
    template = "list" if request.htmx else "page"
    context = {"rows": list(map(_row, request.site.feeds.all()))}
    return render(request, f"dashboard/feeds/{template}.html", context)


@page("feeds", Role.ADMIN)  # the whole address may hold a password
def edit(request: Request, pk: int | None = None) -> HttpResponse:
    site = request.site
    feed = Feed(site=site) if pk is None else get_object_or_404(site.feeds, pk=pk)
    form = FeedForm(request.POST if request.method == "POST" else None, instance=feed)
    if form.is_valid():
        with attempt(form):
            save_feed(request.actor, feed)
            messages.success(request, f"Saved the feed {feed}.")
            return go(request, "feeds")
    title, submit = ("Add a feed", "Add") if pk is None else ("Change the feed", "Save")
    return form_page(request, title, form, submit)


@page("feeds", post=Role.ADMIN, get=False)
def pause(request: Request, pk: int) -> HttpResponse:
    feed = get_object_or_404(request.site.feeds, pk=pk)
    feed.active = request.POST.get("active") == "on"
    save_feed(request.actor, feed)
    messages.success(request, f"{'Resumed' if feed.active else 'Paused'} the feed {feed}.")
    return go(request, "feeds")


@page("feeds", get=False)
def poll(request: Request, pk: int) -> HttpResponse:
    feed = get_object_or_404(request.site.feeds, pk=pk)
    request_poll(request.actor, feed)
    if not feed.active:
        messages.error(request, f"{feed} is paused.")
    elif feed.next_poll_at > timezone.now():
        until = describe_time(feed.next_poll_at, request.site)
        messages.error(request, f"Its server has asked for a pause until {until}.")
    else:
        messages.success(request, f"{feed} will be read within seconds.")
    return go(request, "feeds")


@page("feeds", Role.ADMIN)
def remove(request: Request, pk: int) -> HttpResponse:
    feed = get_object_or_404(request.site.feeds, pk=pk)
    if request.method == "POST":
        remove_feed(request.actor, feed)
        messages.success(request, f"Removed the feed {feed}.")
        return go(request, "feeds")
    lead = "Its stories stay, with their history. New ones and corrections no longer arrive."
    return form_page(
        request, f"Remove the feed {feed}", forms.Form(), "Remove", lead=lead, danger=True
    )


urlpatterns = [
    path("feeds/", feeds, name="feeds"),
    path("feeds/new/", edit, name="feed_new"),
    path("feeds/<int:pk>/", edit, name="feed"),
    path("feeds/<int:pk>/pause/", pause, name="feed_pause"),
    path("feeds/<int:pk>/poll/", poll, name="feed_poll"),
    path("feeds/<int:pk>/remove/", remove, name="feed_remove"),
]
