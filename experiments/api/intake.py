"""Many articles in one call, and feeds."""

from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response

from experiments.api.articles import ArticleFields
from experiments.api.base import SiteView, responses
from newsroom import limits
from newsroom.actions import feeds
from newsroom.actions.articles import upsert_articles
from newsroom.actions.base import CMS
from newsroom.intake.importing import BATCH_ROWS
from newsroom.models import Feed

ARTICLES_PER_CALL = 10_000


class BulkArticle(ArticleFields):
    id = serializers.CharField(max_length=limits.ID_LENGTH)


class Bulk(serializers.Serializer):
    articles = BulkArticle(many=True)


class Refusal(serializers.Serializer):
    index = serializers.IntegerField(help_text="In `articles`, from 0.")
    faults = serializers.DictField(child=serializers.ListField(child=serializers.CharField()))


class BulkResult(serializers.Serializer):
    created = serializers.IntegerField()
    updated = serializers.IntegerField()
    skipped = serializers.IntegerField()
    skips = Refusal(many=True)


class BulkArticles(SiteView):
    @extend_schema(request=Bulk, responses=responses(BulkResult))
    def post(self, request: Request) -> Response:
        """PUT up to 10,000 articles. Invalid ones are skipped and named; if all are, it is 400."""
        items = request.data.get("articles") if isinstance(request.data, dict) else None
        if not isinstance(items, list) or len(items) > ARTICLES_PER_CALL:
            message = f"Send a list of at most {ARTICLES_PER_CALL:,} articles."
            raise serializers.ValidationError({"articles": [message]})
        checker, created, updated = BulkArticle(), 0, 0
        faults: dict[int, Any] = {}
        valid = []
        for index, item in enumerate(items):
            try:
                valid.append((index, checker.run_validation(item)))
            except serializers.ValidationError as error:
                faults[index] = serializers.as_serializer_error(error)
        for start in range(0, len(valid), BATCH_ROWS):
            indices, rows = zip(*valid[start : start + BATCH_ROWS], strict=True)
            result = upsert_articles(CMS, self.site, rows, required=("id", "title", "url"))
            created, updated = created + result.created, updated + result.updated
            for at, refused in result.refused.items():
                faults[indices[at]] = {name: [fault] for name, fault in refused.items()}
        skips = [{"index": index, "faults": faults[index]} for index in sorted(faults)]
        reply = {"created": created, "updated": updated, "skipped": len(skips), "skips": skips}
        return Response(reply, 400 if skips and not created + updated else 200)


class FeedSerializer(serializers.ModelSerializer):
    status = serializers.ChoiceField(["waiting", "working", "failing", "paused"], read_only=True)

    class Meta:
        model = Feed
        fields = [
            *("id", *feeds.SETTINGS, "status", "last_polled_at", "last_success_at"),
            *("failures", "last_error", "entries", "warnings"),
        ]


class FeedList(SiteView):
    @extend_schema(operation_id="feeds_list", responses=responses(FeedSerializer(many=True)))
    def get(self, request: Request) -> Response:
        return self.listing(Feed.objects.filter(site=self.site), FeedSerializer)

    @extend_schema(request=FeedSerializer, responses=responses(FeedSerializer, 201))
    def post(self, request: Request) -> Response:
        """Add a feed. Its first poll follows within seconds."""
        feed = Feed(site=self.site, **self.validated(FeedSerializer, request.data))
        return Response(FeedSerializer(feeds.save_feed(CMS, feed)).data, 201)


class FeedView(SiteView):
    def feed(self, id: int) -> Feed:
        return get_object_or_404(Feed, site=self.site, pk=id)


class FeedDetail(FeedView):
    @extend_schema(responses=responses(FeedSerializer))
    def get(self, request: Request, id: int) -> Response:
        return Response(FeedSerializer(self.feed(id)).data)

    @extend_schema(request=FeedSerializer, responses=responses(FeedSerializer))
    def patch(self, request: Request, id: int) -> Response:
        feed, changes = self.feed(id), FeedSerializer(data=request.data, partial=True)
        changes.is_valid(raise_exception=True)
        for name, value in changes.validated_data.items():
            setattr(feed, name, value)
        return Response(FeedSerializer(feeds.save_feed(CMS, feed)).data)

    @extend_schema(responses=responses(None, 204))
    def delete(self, request: Request, id: int) -> Response:
        """Stop following a feed. Its articles stay."""
        feeds.remove_feed(CMS, self.feed(id))
        return Response(status=204)


class FeedPoll(FeedView):
    @extend_schema(request=None, responses=responses(None, 202))
    def post(self, request: Request, id: int) -> Response:
        """Poll within seconds: for a CMS to call when it publishes."""
        feeds.request_poll(CMS, self.feed(id))
        return Response(status=202)


urlpatterns = [
    path("bulk/articles", BulkArticles.as_view()),
    path("feeds", FeedList.as_view()),
    path("feeds/<int:id>", FeedDetail.as_view()),
    path("feeds/<int:id>/poll", FeedPoll.as_view()),
]
