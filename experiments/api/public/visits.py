"""GET /visits."""

from random import getrandbits

from django.http import HttpResponse
from drf_spectacular.utils import OpenApiParameter, OpenApiResponse, extend_schema
from rest_framework.request import Request

from experiments.api.public import query
from experiments.api.public.base import KEY, PUBLIC, READER, REFUSALS, PublicView
from experiments.api.public.errors import RequestRefused, malformed
from experiments.api.public.query import check_id, decode
from experiments.api.public.serializers import (
    VisitSerializer,
)
from experiments.serving import tokens
from experiments.serving.catalogue import Catalogue


def _public_id(catalogue: Catalogue, url: str, now: float) -> str:
    """An id, or nothing: an article under embargo must look like no article."""
    article = catalogue.id_at(url)
    return article if (catalogue.candidate(article).story.published or 0) <= now else ""


class VisitsView(PublicView):
    methods = ("GET",)

    @extend_schema(
        operation_id="visits",
        parameters=[KEY, OpenApiParameter("article", str), OpenApiParameter("url", str), *READER],
        responses={
            200: VisitSerializer,
            404: OpenApiResponse(dict, "No such address."),
            **REFUSALS,
        },
        **PUBLIC,
    )
    def get(self, request: Request) -> HttpResponse:
        """An article page's token. A `read` event with it enters the reader's history."""
        caller = self.caller
        site, given = caller.site, dict(query.pairs(caller.environ.get("QUERY_STRING", "")))
        article = check_id(decode(given.get("article", ""), "article").strip(), "article")
        if not article:
            if not given.get("url"):
                raise malformed("article", "Give the article's id, or its address as `url`.")
            article = _public_id(site.config.catalogue, decode(given["url"], "url"), caller.now)
            if not article:
                message = "No published article has this address."
                raise RequestRefused(404, "unknown_article", "url", message)
        reader = caller.reader(given.get("reader", ""), given.get("signature", ""))
        kind = tokens.UNCOUNTED if caller.crawler else tokens.VISIT
        token = site.signer.sign(
            kind, int(caller.now), getrandbits(63), 0, reader, article.encode()
        )
        reply = {"token": token, "article": article}
        if caller.reader_ignored:
            reply["reader_ignored"] = caller.reader_ignored
        return self.reply(reply)
