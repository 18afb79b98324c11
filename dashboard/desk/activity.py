"""Who changed what, and taking it back."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path

from dashboard.controls.listing import standing_controls
from dashboard.shell.formats import person
from dashboard.shell.forms import post_button
from dashboard.shell.pages import Request, back, page, url
from dashboard.shell.paging import ListPage
from dashboard.shell.tables import Cell, PageColumn, PageTable
from newsroom.actions import undo as undoing
from newsroom.models import AuditEntry


def _byline(entry: AuditEntry) -> str:
    return f"By {person(entry.actor)}" + (" · Undone" if entry.undone_at else "")


@page("activity")
def activity(request: Request) -> HttpResponse:
    entries = request.site.audit.all()
    if text := request.GET.get("q", "").strip()[:200]:
        entries = entries.filter(summary__icontains=text) | entries.filter(actor__icontains=text)
    list_page = ListPage(request, entries)
    rows = [
        [
            entry.time,
            entry.actor,
            Cell(entry.summary, note=_byline(entry)),
            entry.undone_at,
            post_button(request, url(request.site, "undo", entry.pk), "Undo", entry.summary)
            if request.may_edit and undoing.can_undo(entry)
            else "",
        ]
        for entry in list_page.items
    ]
    columns = [PageColumn("Time", "time"), PageColumn("Who", csv_only=True), PageColumn("What")]
    columns += [PageColumn("Undone", "time", csv_only=True), PageColumn("", "actions")]
    table = PageTable("activity", columns, rows, "Every change", empty="No change matches.")
    context = {"table": table, "list_page": list_page, "controls": standing_controls(request.site)}
    return render(request, "dashboard/activity.html", context)


@page("activity", get=False)
def undo(request: Request, pk: int) -> HttpResponse:
    entry = get_object_or_404(AuditEntry, site=request.site, pk=pk)
    undoing.undo(request.actor, entry)
    messages.success(request, f"Undone: {entry.summary}")
    return back(request)


urlpatterns = [
    path("activity/", activity, name="activity"),
    path("activity/<int:pk>/undo/", undo, name="undo"),
]
