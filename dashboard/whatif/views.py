from django.forms import Form
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path
from django_htmx.http import HttpResponseClientRefresh

from dashboard.shell.forms import form_page
from dashboard.shell.pages import Request, attempt, go, page, url
from dashboard.shell.tables import Cell, PageColumn, PageTable
from dashboard.whatif.forms import FORMS
from dashboard.whatif.results import present
from experiments.abtests.actions import draft_challenge, start_preset
from experiments.engine.policies import POLICY_LABELS, policy_settings
from experiments.models import Experiment, Study
from experiments.slots.actions import put_slot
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
    more: dict[str, object] = {"lead": form.lead}
    if kind == Study.Kind.REPLAY:
        running = Experiment.objects.filter(status=Experiment.Status.RUNNING, standing=False)
        sampling = running.filter(slot__site=request.site, buckets__policy="random")
        more["sampling"] = set(sampling.values_list("slot", flat=True))
        more["template"] = "dashboard/what_if/replay.html"
    return form_page(request, Study.Kind(kind).label, form, "Start", **more)


@page("what_if", role=Role.ADMIN)
def collect_sample(request: Request, pk: int) -> HttpResponse:
    slot = get_object_or_404(request.site.slots, pk=pk)
    form = Form(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with attempt(form):
            return go(request, "experiment", start_preset(request.actor, slot, "random-sample").pk)
    lead = (
        f"This starts an experiment in which one reader in twenty gets {slot} in a random order. "
        "That costs a few clicks, so stop it once you have your answer. Pins and rules still hold."
    )
    return form_page(request, "Collect a random sample", form, "Start", lead=lead)


@page("what_if", role=Role.ADMIN)
def follow_up(request: Request, pk: int, step: str) -> HttpResponse:
    """Test a result's policy on readers, or use it."""
    found = _study(request, pk)
    choice = present(found).choice if found.status == Study.Status.DONE else None
    if not choice or step not in ("test", "use"):
        raise Http404
    slot, label = found.slot, POLICY_LABELS[choice.policy]
    form = Form(request.POST if request.method == "POST" else None)
    if form.is_valid():
        with attempt(form):
            if step == "test":
                return go(request, "experiment", draft_challenge(request.actor, slot, *choice).pk)
            policy, settings = choice
            put_slot(request.actor, slot.site, slot.name, policy=policy, policy_settings=settings)
            return go(request, "slot", slot.pk)
    now = f"“{POLICY_LABELS[slot.policy]}”"
    if step == "test":
        lead = f"This drafts an experiment of “{label}” against {now} in {slot}. You start it next."
        return form_page(request, "Test it on readers", form, "Make a draft", lead=lead)
    lead = f"{slot} will be ordered by “{label}” instead of {now}, on an estimate alone."
    return form_page(request, "Use it without a test", form, "Use it", lead=lead)


@page("what_if")
def study(request: Request, pk: int) -> HttpResponse:
    fail_stalled(request.site)
    found = _study(request, pk)
    if request.htmx:
        if not found.is_open:
            return HttpResponseClientRefresh()
        return render(request, "dashboard/what_if/progress.html", {"study": found})
    answer = present(found) if found.status == Study.Status.DONE else None
    choice, slot = answer.choice if answer else None, found.slot
    differs = choice and choice != (slot.policy, policy_settings(slot.policy, slot.policy_settings))
    offer = POLICY_LABELS[choice.policy] if choice and differs else ""
    context = {"study": found, "answer": answer, "offer": offer}
    return render(request, "dashboard/what_if/study.html", context)


@page("what_if", get=False)
def cancel(request: Request, pk: int) -> HttpResponse:
    cancel_study(request.actor, _study(request, pk))
    return go(request, "study", pk)


urlpatterns = [
    path("what-if/", what_if, name="what_if"),
    path("what-if/ask/<slug:kind>/", ask, name="study_new"),
    path("what-if/<int:pk>/", study, name="study"),
    path("what-if/<int:pk>/cancel/", cancel, name="study_cancel"),
    path("what-if/<int:pk>/follow/<slug:step>/", follow_up, name="study_follow_up"),
    path("what-if/sample/<int:pk>/", collect_sample, name="collect_sample"),
]
