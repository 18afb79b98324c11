"""Headline tests: the list, one test, and what editors do to it."""

from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path
from django.utils.html import format_html
from django.utils.safestring import SafeString

from dashboard.abtests.figures import RANGE_COLUMNS, lift_cells
from dashboard.conversions.parts import noted, with_names
from dashboard.headlines.forms import VariantsForm
from dashboard.shell.forms import form_page, post_button
from dashboard.shell.pages import Request, attempt, go, page, url
from dashboard.shell.tables import Cell, PageColumn, PageTable
from experiments.engine.goals import GOALS
from experiments.headlines import actions
from experiments.headlines.gains import total_gain
from experiments.headlines.reports import (
    PAUSED,
    HeadlineReport,
    VariantReport,
    cards_left_alone,
    headline_reports,
)
from experiments.models import HeadlineTest
from newsroom.models import Article, Role
from newsroom.models.articles import SERVABLE
from newsroom.search import matching

PAGE_SIZE = 50
SUGGESTED = 8
_IMAGE = '<img class="variant-image" src="{}" alt="{}" referrerpolicy="no-referrer">'
_TONES = {"running": "info", "winner": "good", "likely": "good", "retired": "warn", PAUSED: "warn"}


def _tests(request: Request) -> QuerySet[HeadlineTest]:
    tests = HeadlineTest.of_site(request.site.pk)
    return tests.select_related("article__site").defer("article__text")


@page("headlines")
def headlines(request: Request) -> HttpResponse:
    paging = Paginator(_tests(request), PAGE_SIZE).get_page(request.GET.get("page"))
    columns = [
        PageColumn("Story", "title"),
        PageColumn("State"),
        PageColumn("Variants", "number", wide_only=True),
        PageColumn("Views", "number", wide_only=True),
        PageColumn("Started", "time", wide_only=True),
    ]
    rows = [
        [
            noted(
                Cell(report.title, url(request.site, "headline", report.id), report.text),
                report.challenger.guards,
            ),
            Cell(report.label, badge=_TONES.get(report.status, "plain")),
            sum(not variant.removed for variant in report.variants),
            report.views,
            report.started_at,
        ]
        for report in headline_reports(list(paging))
    ]
    query = request.GET.get("q", "").strip()
    articles = Article.objects.filter(SERVABLE, site=request.site).defer("text")
    articles = matching(articles, query)
    goals = set(request.site.slots.values_list("goal", flat=True))
    context = {
        "tests": PageTable("headline-tests", columns, rows, "Tests", empty="No tests yet."),
        "paging": paging,
        "gain": total_gain(request.site),
        "gain_unit": GOALS[goals.pop()].column_label if len(goals) == 1 else "Points on your goals",
        "query": query,
        "articles": articles.exclude(published_at=None).order_by("-published_at")[:SUGGESTED],
    }
    return render(request, "dashboard/headlines/list.html", context)


def _buttons(request: Request, report: HeadlineReport, variant: VariantReport) -> SafeString:
    """Under the headline, where a phone has room for them."""

    def button(name: str, label: str) -> SafeString:
        href = url(request.site, name, report.id, variant.number)
        return post_button(request, href, label, variant.title)

    keep = button("headline_keep", "Use this") if report.kept != variant.number else ""
    removable = variant.number and not report.ended_at
    remove = button("headline_remove", "Remove") if removable else ""
    return format_html('<div class="row">{}{}</div>', keep, remove)


def _variants(request: Request, report: HeadlineReport, changeable: bool) -> PageTable:
    columns = [
        PageColumn("Variant", wide_only=True),
        PageColumn("Headline", "title"),
        PageColumn("Shown now", "percent"),
        PageColumn("Views", "number", wide_only=True),
        PageColumn("Clicks", "number", wide_only=True),
        PageColumn("Chance of being best", "percent", wide_only=True),
        PageColumn("Against the original", "change"),
        *RANGE_COLUMNS,
    ]
    rows, with_images = [], len({variant.image_url for variant in report.variants}) > 1
    for v in report.variants:
        image = ""
        if with_images and v.image_url:
            image = format_html(_IMAGE, v.image_url, v.image_url)
        buttons = _buttons(request, report, v) if changeable and not v.removed else ""
        shown = format_html("{}{}{}", image, v.title, buttons)
        note = "Removed" if v.removed else "Kept by the test before" if v.carried_over else ""
        rows.append(
            [
                v.number or "Original",
                Cell(v.title, note=note, shown=shown),
                v.share,
                v.views,
                v.clicks,
                v.chance_best,
                *lift_cells(v.lift, v.low, v.high),
            ]
        )
    note = (
        "Shares swing while the test tries each in turn, and the story fades meanwhile, so go by "
        "the comparison and not by clicks per view. It is cautious while there are few clicks."
    )
    table = PageTable("variants", columns, rows, "Variants", note)
    return with_names(table, [v.conversions for v in report.variants], on_phone=False)


@page("headlines")
def headline(request: Request, pk: int) -> HttpResponse:
    test = get_object_or_404(_tests(request), pk=pk)
    (report,) = headline_reports([test])
    changeable = request.may_edit and not actions.why_final(test)
    context = {
        "test": test,
        "report": report,
        "tone": _TONES.get(report.status, "plain"),
        "variants": _variants(request, report, changeable),
        "unchanged": report.status == "running" and cards_left_alone(test),
    }
    return render(request, "dashboard/headlines/test.html", context)


@page("headlines", role=Role.EDITOR)
def new(request: Request, pk: int) -> HttpResponse:
    article = get_object_or_404(Article, site=request.site, pk=pk)
    form = VariantsForm(request.POST or None)
    joining = article.headline_tests.filter(HeadlineTest.UNCORRECTED, ended_at=None).exists()
    if joining:
        del form.fields["hours"]
    if form.is_valid():
        with attempt(form):
            hours = form.cleaned_data.get("hours", actions.HOURS)
            test = actions.add_variants(request.actor, article, form.variants(), hours)
            return go(request, "headline", test.pk)
    title, submit = ("Add variants", "Add") if joining else ("Test headlines", "Start the test")
    lead = f"The original: “{article}”"
    if incumbent := actions.incumbent_of(article):
        name = f"“{incumbent.title}”" if incumbent.title else "The image"
        lead += f". {name}, which readers get now, takes part too and stays unless it is beaten."
    return form_page(request, title, form, submit, lead=lead)


@page("headlines", get=False)
def keep(request: Request, pk: int, number: int) -> HttpResponse:
    actions.stop_test(request.actor, get_object_or_404(_tests(request), pk=pk), number)
    return go(request, "headline", pk)


@page("headlines", get=False)
def remove(request: Request, pk: int, number: int) -> HttpResponse:
    actions.remove_variant(request.actor, get_object_or_404(_tests(request), pk=pk), number)
    return go(request, "headline", pk)


urlpatterns = [
    path("headlines/", headlines, name="headlines"),
    path("headlines/new/<int:pk>/", new, name="headline_new"),
    path("headlines/<int:pk>/", headline, name="headline"),
    path("headlines/<int:pk>/keep/<int:number>/", keep, name="headline_keep"),
    path("headlines/<int:pk>/remove/<int:number>/", remove, name="headline_remove"),
]
