from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path
from django_htmx.http import HttpResponseClientRefresh

from dashboard.shell.forms import form_page
from dashboard.shell.pages import Request, attempt, go, page, url
from dashboard.shell.tables import Cell, PageColumn, PageTable
from dashboard.whatif.forms import FORMS
from dashboard.whatif.results import present
from experiments.models import Study
from experiments.whatif.actions import cancel_study, fail_stalled, start_study
from newsroom.models import Role, Slot

BADGES = {"done": "good", "refused": "warn", "failed": "bad", "cancelled": "plain"}


def _study(request: Request, pk: int) -> Study:
    return get_object_or_404(Study.objects.select_related("slot"), slot__site=request.site, pk=pk)


@page("what_if")
def what_if(request: Request) -> HttpResponse:
    fail_stalled(request.site)
    studies = Study.objects.filter(slot__site=request.site).select_related("slot").defer("result")
    columns = [
        PageColumn("Question"),
        PageColumn("Slot"),
        PageColumn("State"),
        PageColumn("Asked by", wide_only=True),
        PageColumn("When", "time"),
    ]
    rows = [
        [
            Cell(study.get_kind_display(), href=url(request.site, "study", study.pk)),
            study.slot.name,
            Cell(study.get_status_display(), badge=BADGES.get(study.status, "info")),
            study.asked_by,
            study.created_at,
        ]
        for study in studies
    ]
    empty = "None yet. Comparing policies is a good start: it works even without traffic."
    context = {
        "kinds": [(kind, label, FORMS[kind].lead) for kind, label in Study.Kind.choices],
        "has_slots": Slot.objects.filter(site=request.site).exists(),
        "earlier": PageTable("questions", columns, rows, title="Questions asked", empty=empty),
    }
    return render(request, "dashboard/what_if/index.html", context)


@page("what_if", role=Role.EDITOR)
def ask(request: Request, kind: str) -> HttpResponse:
    if kind not in FORMS:
        raise Http404
    form = FORMS[kind](request.site, request.POST if request.method == "POST" else None)
    if form.is_valid():
        with attempt(form):
            return go(
                request, "study", start_study(request.actor, kind=kind, **form.cleaned_data).pk
            )
    return form_page(request, Study.Kind(kind).label, form, "Start", lead=form.lead)


@page("what_if")
def study(request: Request, pk: int) -> HttpResponse:
    fail_stalled(request.site)
    found = _study(request, pk)
    if request.htmx:
        if not found.is_open:
            return HttpResponseClientRefresh()
        return render(request, "dashboard/what_if/progress.html", {"study": found})
    answer = present(found) if found.status == Study.Status.DONE else None
    return render(request, "dashboard/what_if/study.html", {"study": found, "answer": answer})


@page("what_if", get=False)
def cancel(request: Request, pk: int) -> HttpResponse:
    cancel_study(request.actor, _study(request, pk))
    return go(request, "study", pk)


urlpatterns = [
    path("what-if/", what_if, name="what_if"),
    path("what-if/ask/<slug:kind>/", ask, name="study_new"),
    path("what-if/<int:pk>/", study, name="study"),
    path("what-if/<int:pk>/cancel/", cancel, name="study_cancel"),
]
