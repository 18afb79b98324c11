"""Who the readers are: segments, personal ranking, themes and click-history clusters."""

from dataclasses import asdict
from statistics import pstdev
from urllib.parse import urlencode

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path

from dashboard.audience import charts, forms, tables
from dashboard.shell.forms import form_page
from dashboard.shell.pages import Request, attempt, back, go, page, url
from experiments.analytics.personal import personal_reports
from experiments.core.segmentation_keys import GENERAL
from experiments.engine.segmentation.stored_types import ThemeStats
from experiments.models import ClickClustering, Segment, Segmentation
from experiments.segments import actions
from experiments.segments.click_history import ClickClusterReport, last_selection
from experiments.segments.naming import choices
from experiments.segments.reports import SegmentationSummary, theme_report
from newsroom.models import Role

SHOWN_TRENDS = 3
LINKAGES = {
    "average": "By the average distance between two clusters' readers.",
    "weighted": "As average, but both halves of a cluster count equally.",
    "single": "By the two nearest readers. Tends to make one giant cluster.",
    "complete": "By the two farthest readers. Tends to leave many small clusters.",
}


def _chosen(request: Request) -> Segmentation:
    key = request.GET.get("by", GENERAL)
    if key == GENERAL:
        return Segmentation.objects.get_or_create(site=request.site, key=key)[0]
    return get_object_or_404(Segmentation, site=request.site, key=key)


def _show(request: Request, segmentation: Segmentation) -> HttpResponse:
    return redirect(f"{url(request.site, 'audience')}?{urlencode({'by': segmentation.key})}")


def _render(
    request: Request, tab: str, chosen: Segmentation | None = None, **context: object
) -> HttpResponse:
    others = Segmentation.objects.filter(site=request.site)
    context |= {
        "tab": tab,
        "chosen": chosen,
        "by": urlencode({"by": chosen.key if chosen else GENERAL}),
        "segmentations": others.exclude(key__startswith="rules:") if tab == "themes" else others,
    }
    return render(request, f"dashboard/audience/{tab}.html", context)


@page("audience")
def audience(request: Request) -> HttpResponse:
    chosen = _chosen(request)
    summary = SegmentationSummary(chosen)
    if request.htmx and "watch" in request.GET:  # reloads the page once training is over
        return HttpResponse(status=204, headers={} if summary.training else {"HX-Refresh": "true"})
    rows = summary.segments
    if chosen.kind != "rules":
        rows = sorted(rows, key=lambda row: -row.segment.readers)
    return _render(
        request,
        "segments",
        chosen,
        summary=summary,
        segments=[(*row, row.segment.readers / max(summary.readers, 1)) for row in rows],
        listing=tables.segments([row.segment for row in rows]),
        slots=request.site.slots.filter(segmentation=chosen.key),
    )


@page("audience")
def personal(request: Request) -> HttpResponse:
    reports = personal_reports(request.site)
    return _render(request, "personal", reports=reports, listing=tables.personal(reports))


@page("audience")
def themes(request: Request) -> HttpResponse:
    chosen = _chosen(request)
    if chosen.kind == "rules":
        return go(request, "themes")
    report = theme_report(chosen)
    rows, asked = report.themes, request.GET.getlist("theme")
    by_number = {str(theme["theme"]): theme for theme in rows}
    shown = [by_number[number] for number in dict.fromkeys(asked) if number in by_number]
    shown = (shown or sorted(rows, key=_variability, reverse=True))[:SHOWN_TRENDS]
    dated = any(value is not None for theme in shown for value in theme["trend"])
    return _render(
        request,
        "themes",
        chosen,
        report=report,
        options=sorted(rows, key=charts.words),
        lines=[*(theme["theme"] for theme in shown), *[None] * SHOWN_TRENDS][:SHOWN_TRENDS],
        trends=charts.trends(report.days, shown) if dated else None,
        trend_table=tables.trends(report.days, rows),
        listing=tables.themes(rows, chosen.key),
        curve=charts.perplexity(chosen.perplexity) if chosen.perplexity else None,
    )


def _variability(theme: ThemeStats) -> float:
    return pstdev([value for value in theme["trend"] if value is not None] or [0.0])


@page("audience")
def clusters(request: Request) -> HttpResponse:
    stored = ClickClustering.objects.filter(site=request.site).first()
    if not stored or not stored.result:
        return _render(request, "clusters", stored=stored)
    result: ClickClusterReport = stored.result
    linkage = request.GET.get("linkage", "average")
    if linkage not in LINKAGES:
        raise Http404
    linkages = result["linkages"]
    cuts = linkages[linkage]["cuts"]
    asked = [cut for cut in cuts if str(cut["cutoff"]) == request.GET.get("cutoff")]
    # By default, where the runners-up are largest: neither all tiny clusters nor one giant.
    cut = max(asked or cuts, key=lambda cut: sum(c["readers"] for c in cut["biggest"][1:]))
    return _render(
        request,
        "clusters",
        stored=stored,
        linkage=linkage,
        cuts=cuts,
        cut=cut,
        trees=[
            (name, text, charts.dendrogram(name, linkages[name]["dendrogram"], cut["cutoff"]))
            for name, text in LINKAGES.items()
        ],
        agreement=tables.agreement(cuts, linkage),
        demographics=tables.demographics(cut["biggest"]),
        ages=charts.ages(cut["biggest"], result["age_bands"]),
    )


@page("audience", role=Role.EDITOR)
def name_segment(request: Request, number: int) -> HttpResponse:
    chosen = _chosen(request)
    segment = get_object_or_404(Segment, segmentation=chosen, number=number)
    form = forms.NameForm(request.POST or None, initial={"name": segment.name})
    if form.is_valid():
        with attempt(form):
            actions.name_segment(request.actor, segment, form.cleaned_data["name"])
            return _show(request, chosen)
    return form_page(request, "Name this segment", form, lead=f"They read: {segment.description}.")


@page("audience", role=Role.EDITOR)
def new_interests(request: Request) -> HttpResponse:
    taken = {"", GENERAL, *request.site.segmentations.values_list("key", flat=True)}
    form = forms.NewInterestsForm(
        request.POST or None, [c for c in choices(request.site) if c[0] not in taken]
    )
    if form.is_valid():
        with attempt(form):
            made, _ = actions.put_segmentation(request.actor, request.site, **form.cleaned_data)
            return _show(request, made)
    lead = "Hot topics follow this fortnight's news. A section's segments tell its readers apart."
    return form_page(request, "New segments by interest", form, "Find segments", lead=lead)


@page("audience", role=Role.EDITOR)
def new_rules(request: Request) -> HttpResponse:
    form = forms.RulesForm(request.POST or None)
    if form.is_valid():
        key, rules = f"rules:{form.cleaned_data['name']}", form.cleaned_data["rules"]
        if request.site.segmentations.filter(key=key).exists():
            form.add_error("name", "This name is taken.")
        else:
            with attempt(form):
                made, _ = actions.put_segmentation(request.actor, request.site, key, rules=rules)
                return _show(request, made)
    lead = "Rules use the attributes that your site sends for readers who consent."
    return form_page(request, "New segments by rule", form, "Create", lead=lead)


@page("audience", role=Role.EDITOR)
def settings(request: Request) -> HttpResponse:
    chosen = _chosen(request)
    form: forms.RulesForm | forms.InterestsForm
    if chosen.kind == "rules":
        lines = "\n".join(f"{rule['name']}: {rule['when']}" for rule in chosen.rules)
        form = forms.RulesForm(request.POST or None, initial={"rules": lines})
        del form.fields["name"]
    else:
        initial = {name: getattr(chosen, name) for name in forms.InterestsForm.base_fields}
        form = forms.InterestsForm(request.POST or None, initial=initial)
    if form.is_valid():
        with attempt(form):
            actions.put_segmentation(request.actor, request.site, chosen.key, **form.cleaned_data)
            return _show(request, chosen)
    return form_page(request, f"Settings of “{chosen}”", form)


@page("audience", get=False)
def retrain(request: Request) -> HttpResponse:
    actions.retrain(request.actor, _chosen(request))
    return back(request)


@page("audience", get=False)
def delete(request: Request) -> HttpResponse:
    actions.delete_segmentation(request.actor, _chosen(request))
    return go(request, "audience")


@page("audience", get=False)
def perplexity(request: Request) -> HttpResponse:
    actions.measure_perplexity(request.actor, _chosen(request))
    messages.success(request, "Comparing numbers of themes. Look again in a few minutes.")
    return back(request)


@page("audience", role=Role.EDITOR)
def recluster(request: Request) -> HttpResponse:
    form = forms.SelectionForm(request.POST or None, initial=asdict(last_selection(request.site)))
    if form.is_valid():
        with attempt(form):
            actions.recluster(request.actor, request.site, **form.cleaned_data)
            messages.success(request, "Clustering readers. Look again in a minute.")
            return go(request, "click_clusters")
    return form_page(request, "Cluster readers again", form, "Cluster")


urlpatterns = [
    path("audience/", audience, name="audience"),
    path("audience/personal/", personal, name="personal"),
    path("audience/themes/", themes, name="themes"),
    path("audience/themes/compare/", perplexity, name="compare_themes"),
    path("audience/clusters/", clusters, name="click_clusters"),
    path("audience/clusters/again/", recluster, name="recluster"),
    path("audience/new/interests/", new_interests, name="new_interests"),
    path("audience/new/rules/", new_rules, name="new_segment_rules"),
    path("audience/settings/", settings, name="segmentation_settings"),
    path("audience/renew/", retrain, name="retrain"),
    path("audience/delete/", delete, name="delete_segmentation"),
    path("audience/segments/<int:number>/name/", name_segment, name="name_segment"),
]
