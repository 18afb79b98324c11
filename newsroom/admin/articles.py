from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html

from newsroom import limits
from newsroom.actions.article_checks import faults_in
from newsroom.actions.articles import put_article
from newsroom.actions.base import Actor, record
from newsroom.actions.withdrawals import restore, withdraw
from newsroom.admin.base import ModelForm, SiteScopedAdmin
from newsroom.folding import fold
from newsroom.forms import ChangesOnly, LinesField
from newsroom.models import Article, Role, Site, Topic
from newsroom.search import matching


class ArticleForm(ChangesOnly, ModelForm):
    topic_name = forms.CharField(
        label="Topic",
        max_length=limits.LABEL_LENGTH,
        required=False,
        help_text="Articles on one running story share a topic. Readers see its latest.",
    )
    other_sections = LinesField(required=False, most=limits.SECTIONS, help_text="One a line.")
    tags = LinesField(required=False, most=limits.TAGS, help_text="One a line.")
    authors = LinesField(required=False, most=limits.AUTHORS, help_text="One a line.")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.topic:
            self.initial["topic_name"] = self.instance.topic.name
        if self.instance.published_at and "published_at" in self.fields:
            self.fields["published_at"].required = True  # emptying it must not lift an embargo
        if "status" in self.fields:
            self.fields["status"].label = "Status in the CMS"
            self.fields["status"].required = False
            self.fields[
                "status"
            ].help_text = "The CMS may change it back. To take a story down, withdraw it."

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if "fields" in data:
            data["fields"] = data["fields"] or {}
        data["status"] = data.get("status") or self.instance.status
        given = {name: data[name] for name in ("tags", "authors", "fields") if name in data}
        for name, fault in faults_in(given | {"sections": data.get("other_sections", [])}).items():
            self.add_error("other_sections" if name == "sections" else name, fault)
        return data


@admin.register(Article)
class ArticleAdmin(SiteScopedAdmin):
    form = ArticleForm
    list_display = ["title", "controls", "state", "section", "published_at"]
    list_filter = [
        ("site", admin.RelatedOnlyFieldListFilter),
        ("withdrawn_at", admin.EmptyFieldListFilter),
        "status",
        ("suspended_at", admin.EmptyFieldListFilter),
        "section",
    ]
    search_fields = ["title"]  # for the search box; `get_search_results` does the work
    ordering = ["-published_at"]
    show_full_result_count = False
    actions = ["withdraw_articles", "restore_articles"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Article]:
        return super().get_queryset(request).defer("text")

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Article], search_term: str
    ) -> tuple[QuerySet[Article], bool]:
        found = matching(queryset, search_term)
        if words := fold(search_term):
            topics = Topic.objects.filter(site__in=Site.open_to(request.user, Role.VIEWER))
            named = [pk for pk, name in topics.values_list("pk", "name") if words in fold(name)]
            found |= queryset.filter(topic__in=named[:1000])
        return found, False

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        topic = "topic_name" if self.may(request, Role.EDITOR, obj) else "topic"
        return [
            *(
                "site",
                "cms_id",
                "title",
                "url",
                "published_at",
                "status",
                "section",
                "other_sections",
            ),
            *(topic, "tags", "authors", "kicker", "teaser", "paywalled", "sponsored", "fields"),
            *("image_url", "image_srcset", "text", *(["state", "controls"] if obj else [])),
        ]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["site", "cms_id", "state", "controls"] if obj else []

    @admin.display(description="For readers")
    def state(self, article: Article) -> str:
        if article.absence:
            return article.absence.capitalize()
        if article.published_at is None:
            return "Undated"
        return "Under embargo" if article.published_at > timezone.now() else "Published"

    @admin.display(description="Front page")
    def controls(self, article: Article) -> str:
        return format_html(
            '<a href="{0}?article={2}">Pin</a> · '
            '<a href="{1}?article={2}&amp;site={3}">Add a rule</a>',
            reverse("admin:newsroom_pin_add"),
            reverse("admin:newsroom_rule_add"),
            article.pk,
            article.site_id,
        )

    def save_model(self, request: HttpRequest, obj: Article, form: Any, change: bool) -> None:
        actor = Actor.of(request.user)
        names = {"topic_name": "topic", "cms_id": "id"}
        row = {names.get(n, n): form.cleaned_data[n] for n in form.changed_data if n != "site"}
        if row.pop("other_sections", None) is not None or "section" in row:
            row.pop("section", None)
            row["sections"] = [obj.section, *obj.other_sections]
        stored, new = put_article(actor, obj.site, {**row, "id": obj.cms_id}, undated_is_new=False)
        obj.pk = stored.pk
        record(actor, obj.site, "edit_article", f"{'Added' if new else 'Edited'} “{stored}”")

    @admin.action(description="Withdraw: stop showing everywhere", permissions=["change"])
    def withdraw_articles(self, request: HttpRequest, articles: QuerySet[Article]) -> None:
        self.act(request, withdraw, articles, "Withdrawn")

    @admin.action(description="Restore after a withdrawal", permissions=["change"])
    def restore_articles(self, request: HttpRequest, articles: QuerySet[Article]) -> None:
        self.act(request, restore, articles, "Restored")
