from functools import cache
from typing import Any

from django.http import HttpRequest, HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from experiments.core.rest import MOVING, Shown, SiteView, responses, stray_fields
from newsroom import limits
from newsroom.actions.articles import put_article, upsert_articles
from newsroom.actions.base import CMS
from newsroom.actions.withdrawals import restore, withdraw_id
from newsroom.intake.importing import BATCH_ROWS
from newsroom.models import Article, Site

REQUIRED = ("id", "title", "url")


def _optional(max_length: int, **options: Any) -> serializers.CharField:
    return serializers.CharField(
        max_length=max_length, required=False, allow_blank=True, allow_null=True, **options
    )


def _labels(most: int, help_text: str = "") -> serializers.ListField:
    return serializers.ListField(
        child=serializers.CharField(max_length=limits.LABEL_LENGTH, allow_blank=True),
        max_length=most,
        required=False,
        allow_null=True,
        help_text=help_text,
    )


class ArticleFields(serializers.Serializer[object]):
    """A new article needs a title and a URL. Fields that are omitted or null stay as they are."""

    title = serializers.CharField(max_length=limits.TITLE_LENGTH, required=False)
    url = serializers.CharField(max_length=limits.URL_LENGTH, required=False)
    published_at = serializers.DateTimeField(
        required=False, allow_null=True, help_text="A future time is an embargo."
    )
    section = _optional(limits.LABEL_LENGTH)
    topic = _optional(limits.LABEL_LENGTH)
    text = _optional(limits.TEXT_LENGTH, trim_whitespace=False)
    image_url = _optional(limits.URL_LENGTH)
    status = serializers.ChoiceField(
        Article.Status.values,
        required=False,
        allow_null=True,
        help_text="The CMS's own state. It neither makes nor undoes a withdrawal.",
    )
    sections = _labels(limits.SECTIONS, "Without `section`, the first is the main one.")
    tags = _labels(limits.TAGS)
    authors = _labels(limits.AUTHORS)
    teaser = _optional(limits.TEASER_LENGTH)
    kicker = _optional(limits.TITLE_LENGTH)
    image_srcset = _optional(limits.SRCSET_LENGTH)
    paywalled = serializers.BooleanField(required=False, allow_null=True)
    sponsored = serializers.BooleanField(required=False, allow_null=True)
    # The metaclass takes declared fields off the class, so this hides nothing.
    fields = serializers.DictField(  # type: ignore[assignment]
        required=False, allow_null=True, help_text="Your own names, to texts, numbers or booleans."
    )


class ArticleSerializer(serializers.ModelSerializer[Article]):
    id = serializers.CharField(source="cms_id")
    url = serializers.CharField(allow_blank=True)
    image_url = serializers.CharField(allow_blank=True)
    topic = serializers.CharField(source="topic.name", default="", allow_blank=True)
    sections = serializers.ListField(child=serializers.CharField())
    tags = serializers.ListField(child=serializers.CharField())
    authors = serializers.ListField(child=serializers.CharField())
    withdrawn = serializers.SerializerMethodField()
    suspended = serializers.SerializerMethodField(help_text="Its address gave 404 or 410.")

    class Meta:
        model = Article
        fields = ["id", *ArticleFields().get_fields(), "withdrawn", "suspended"]

    def get_withdrawn(self, article: Article) -> bool:
        return article.withdrawn_at is not None

    def get_suspended(self, article: Article) -> bool:
        return article.suspended_at is not None


def _shown(site: Site, cms_id: object) -> Shown:
    """What a GET says of an article besides the fields that a PUT takes."""

    @cache
    def shown() -> dict[str, object]:
        found = site.articles.filter(cms_id=str(cms_id).replace("\0", ""))
        withdrawn = found.exclude(withdrawn_at=None).exists()
        return {"id": cms_id, "withdrawn": withdrawn, "suspended": MOVING}

    return shown


class ArticleList(SiteView):
    serializer_class = ArticleSerializer

    @extend_schema(operation_id="articles_list", responses=responses(ArticleSerializer(many=True)))
    def get(self, request: Request) -> Response:
        """All articles, withdrawn ones included, in the order in which they arrived."""
        # So that counting and skipping need only indexes.
        placeholders = self.site.articles.filter(placeholder=True).values("pk")
        articles = self.site.articles.exclude(pk__in=placeholders).select_related("topic")
        return self.listing(articles.order_by("pk"), ArticleSerializer)


class ArticleDetail(SiteView):
    @extend_schema(responses=responses(ArticleSerializer))
    def get(self, request: Request, id: str) -> Response:
        """One article, also if it is withdrawn or unpublished."""
        return Response(ArticleSerializer(self.article(id)).data)

    @extend_schema(request=ArticleFields, responses=responses(ArticleSerializer, 200, 201))
    def put(self, request: Request, id: str) -> Response:
        """Create or update an article. This never undoes a withdrawal."""
        body, stored = request.data, self.site.articles.filter(cms_id=id)
        if isinstance(body, dict) and body.get("url") == "" and stored.filter(url="").exists():
            body = {name: value for name, value in body.items() if name != "url"}  # as GET gave it
        row = {**self.validated(ArticleFields, body, _shown(self.site, id)), "id": id}
        article, new = put_article(CMS, self.site, row, required=REQUIRED, by_put=True)
        return Response(ArticleSerializer(article).data, 201 if new else 200)

    @extend_schema(responses=responses(None, 204))
    def delete(self, request: Request, id: str) -> Response:
        """Withdraw any id, whether or not the catalogue has it. Its history stays."""
        withdraw_id(CMS, self.site, id)
        return Response(status=204)


class ArticleRestore(SiteView):
    takes_fields = False

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if request.method in ("GET", "PUT", "DELETE"):  # then "/restore" is the end of the id
            return ArticleDetail.as_view()(request, id=f"{kwargs['id']}/restore")
        return super().dispatch(request, *args, **kwargs)

    @extend_schema(request=None, responses=responses(ArticleSerializer))
    def post(self, request: Request, id: str) -> Response:
        """Undo a withdrawal."""
        article = self.article(id)
        restore(CMS, article)
        return Response(ArticleSerializer(article).data)


ARTICLES_PER_CALL = 10_000


class BulkArticle(ArticleFields):
    id = serializers.CharField(max_length=limits.ID_LENGTH)


class Bulk(serializers.Serializer[object]):
    articles = BulkArticle(many=True)


class SkippedArticle(serializers.Serializer[object]):
    index = serializers.IntegerField(help_text="In `articles`, from 0.")
    faults = serializers.DictField(child=serializers.ListField(child=serializers.CharField()))


class BulkResult(serializers.Serializer[object]):
    created = serializers.IntegerField()
    updated = serializers.IntegerField()
    skipped = serializers.IntegerField()
    skips = SkippedArticle(many=True)


class BulkArticles(SiteView):
    @extend_schema(request=Bulk, responses=responses(BulkResult))
    def post(self, request: Request) -> Response:
        """PUT up to 10,000 articles. Invalid ones are skipped and named; if all are, it is 400."""
        items = request.data.get("articles") if isinstance(request.data, dict) else None
        if not isinstance(items, list) or len(items) > ARTICLES_PER_CALL:
            message = f"Send a list of at most {ARTICLES_PER_CALL:,} articles."
            raise serializers.ValidationError({"articles": [message]})
        if strays := stray_fields(Bulk(), dict(request.data, articles=[])):
            raise serializers.ValidationError(strays)
        checker, created, updated = BulkArticle(), 0, 0
        faults: dict[int, Any] = {}
        valid = []
        for index, item in enumerate(items):
            cms_id = item.get("id") if isinstance(item, dict) else None
            if strays := stray_fields(checker, item, _shown(self.site, cms_id)):
                faults[index] = strays
                continue
            try:
                valid.append((index, checker.run_validation(item)))
            except serializers.ValidationError as error:
                faults[index] = serializers.as_serializer_error(error)
        for start in range(0, len(valid), BATCH_ROWS):
            indices, rows = zip(*valid[start : start + BATCH_ROWS], strict=True)
            result = upsert_articles(CMS, self.site, rows, required=REQUIRED, by_put=True)
            created, updated = created + result.created, updated + result.updated
            for at, refused in result.refused.items():
                faults[indices[at]] = {name: [fault] for name, fault in refused.items()}
        skips = [{"index": index, "faults": faults[index]} for index in sorted(faults)]
        reply = {"created": created, "updated": updated, "skipped": len(skips), "skips": skips}
        return Response(reply, 400 if skips and not created + updated else 200)
