"""What the CMS's endpoints share."""

import math
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from functools import cache
from itertools import islice
from typing import Any

from django.core.exceptions import ValidationError
from django.db import InterfaceError, OperationalError
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone
from drf_spectacular.utils import OpenApiResponse
from rest_framework import exceptions, serializers
from rest_framework import serializers as s
from rest_framework.generics import GenericAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import exception_handler

from newsroom.actions.base import Conflict
from newsroom.actions.consequences import Unconfirmed, reviewing
from newsroom.models import Article, Site, Slot

Shown = Callable[[], Mapping[str, Any]]  # what a GET would say now
MOVING = object()  # in `Shown`: a figure that changes by itself, so any value may come back
_NAMED_AT_MOST = 20


def handle_exception(error: Exception, context: dict[str, object]) -> Response | None:
    """Answer an action's refusal as a 4xx that names the field."""
    if isinstance(error, ValidationError):
        detail = serializers.as_serializer_error(error)
        return Response(detail, 409 if isinstance(error, Conflict) else 400)
    if isinstance(error, Unconfirmed):
        return Response({"consequences": error.consequences, "confirm": error.token}, 409)
    if isinstance(error, OperationalError | InterfaceError):
        return Response({"detail": "The database is unavailable. Try again."}, 503)
    return exception_handler(error, context)


def responses(reply: Any, *statuses: int) -> dict[int, Any]:
    """For `extend_schema`: the reply under these statuses (200), and the usual refusals."""
    refusals = {
        400: "Invalid; the reply names the field.",
        401: "No valid secret key.",
        404: "Not found.",
        409: "It collides with someone else's change, or has consequences to `confirm`.",
    }
    return dict.fromkeys(statuses or [200], reply) | {
        status: OpenApiResponse(dict, why) for status, why in refusals.items()
    }


def stray_fields(shape: Any, data: Any, shown: Shown = dict) -> dict[Any, Any]:
    """What is wrong with each name in `data`, at any depth, that the serializer would ignore."""
    faults: dict[Any, Any] = {}
    if isinstance(shape, s.ListSerializer | s.ListField) and isinstance(data, list):
        found = ((n, stray_fields(shape.child, item)) for n, item in enumerate(data))
        return dict(islice(((n, fault) for n, fault in found if fault), _NAMED_AT_MOST))
    if isinstance(shape, s.Serializer) and isinstance(data, dict):
        for name, value in data.items():
            field = shape.fields.get(name)
            if field is not None and not field.read_only:
                if isinstance(value, dict | list) and (inner := stray_fields(field, value)):
                    faults[name] = inner
            elif name in (now := shown()):
                if now[name] is not MOVING and now[name] != value:
                    faults[name] = ["It cannot be changed here. Leave it out, or as it is."]
            elif field is not None:
                faults[name] = ["Abovefold sets it. Leave it out."]
            else:
                takes = [key for key, each in shape.fields.items() if not each.read_only]
                like = get_close_matches(name[:100].lower(), takes, 1)
                known = f"It takes: {', '.join(takes) or 'nothing'}."
                hint = f"Did you mean {like[0]}?" if like else known
                faults[name[:100]] = [f"Unknown field. {hint}"]
            if len(faults) == _NAMED_AT_MOST:
                break
    return faults


class SiteView(GenericAPIView[Any]):
    """An endpoint for the site whose secret key came with the request."""

    takes_fields = True  # False for a POST that only says "do it"

    @property
    def site(self) -> Site:
        assert isinstance(self.request.auth, Site)
        return self.request.auth

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        timezone.activate(self.site.zone)  # a time without an offset is the newsroom's
        for name, value in (*kwargs.items(), *request.query_params.items()):
            if "\0" in str(value):
                raise exceptions.ValidationError({name: ["Null characters are not allowed."]})
        sent_json = request.method == "POST" and "json" in request.content_type
        body = request.data if sent_json and not self.takes_fields else None
        if body and (faults := stray_fields(s.Serializer(), body)):
            raise exceptions.ValidationError(faults)

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        with timezone.override(None), reviewing(request.GET.get("confirm")):
            return super().dispatch(request, *args, **kwargs)

    def validated(
        self,
        serializer: type[serializers.Serializer[Any]],
        data: Any,
        shown: Shown = dict,
        partial: bool = False,
    ) -> Any:
        """A body may hold only the serializer's fields, and what is `shown`, unchanged."""
        context = {"view": self, "request": self.request}
        checked = serializer(data=data, context=context, partial=partial)
        is_query = self.request.method in ("GET", "HEAD")
        if not is_query and (faults := stray_fields(checked, data, cache(shown))):
            raise exceptions.ValidationError(faults)
        checked.is_valid(raise_exception=True)
        return checked.validated_data

    def listing(
        self, rows: QuerySet[Any], serializer: type[serializers.Serializer[Any]]
    ) -> Response:
        page = self.paginate_queryset(rows)
        return self.get_paginated_response(serializer(page, many=True).data)

    def slot(self, name: str) -> Slot:
        if slot := Slot.objects.filter(site=self.site, name=name).select_related("site").first():
            return slot
        raise exceptions.NotFound({"slot": [f"There is no slot {name!r}."]})

    def article(self, cms_id: str) -> Article:
        articles = Article.objects.select_related("site", "topic")
        if article := articles.filter(site=self.site, cms_id=cms_id).first():
            return article
        raise exceptions.NotFound({"id": [f"There is no article {cms_id!r}."]})


class FiniteField(s.FloatField):
    def to_internal_value(self, data: Any) -> float:
        value = super().to_internal_value(data)
        if not math.isfinite(value):
            self.fail("invalid")
        return value
