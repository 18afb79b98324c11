"""What the CMS's endpoints share: the secret key, bounded JSON, errors and pages."""

from collections.abc import Mapping
from typing import IO, Any

import orjson
from django.contrib.auth.models import AnonymousUser
from django.core.exceptions import ValidationError
from django.db import InterfaceError, OperationalError
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework import exceptions, serializers
from rest_framework.authentication import BaseAuthentication
from rest_framework.generics import GenericAPIView
from rest_framework.pagination import PageNumberPagination
from rest_framework.parsers import BaseParser
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.response import Response

from newsroom import limits
from newsroom.actions.base import Conflict
from newsroom.models import ApiKey, Article, Site, Slot


class SecretKeyAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[Any, Site] | None:
        scheme, _, key = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        keys = ApiKey.valid().select_related("site")
        if not (found := keys.filter(secret=True, value=ApiKey.digest(key.strip())).first()):
            raise exceptions.AuthenticationFailed("This is not a site's secret key.")
        return AnonymousUser(), found.site

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class SecretKeyScheme(OpenApiAuthenticationExtension):
    target_class = SecretKeyAuthentication
    name = "secretKey"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class HasSecretKey(BasePermission):
    def has_permission(self, request: Request, view: Any) -> bool:
        return isinstance(request.auth, Site)


class TooLarge(exceptions.APIException):
    status_code = 413
    default_detail = f"The body is over {limits.CMS_BYTES // 2**20} MB."


def _check_nesting(value: Any) -> None:
    level = [value]
    for _ in range(limits.NESTING + 1):
        level = [item for item in level if isinstance(item, dict | list)]
        if not level:
            return
        level = [x for item in level for x in (item.values() if isinstance(item, dict) else item)]
    raise exceptions.ParseError(f"The body is nested more than {limits.NESTING} deep.")


class BoundedJSONParser(BaseParser):
    media_type = "application/json"

    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Any:
        body = stream.read(limits.CMS_BYTES + 1)
        if len(body) > limits.CMS_BYTES:
            raise TooLarge
        try:
            value = orjson.loads(body)
        except orjson.JSONDecodeError as error:
            raise exceptions.ParseError(f"The body is not JSON: {error}") from None
        _check_nesting(value)
        return value


class Pages(PageNumberPagination):
    page_size = 100
    page_size_query_param = "page_size"
    max_page_size = 1000


def explain(error: Exception, context: dict[str, Any]) -> Response | None:
    """Answer an action's refusal as a 4xx that names the field."""
    from rest_framework.views import exception_handler

    if isinstance(error, ValidationError):
        detail = serializers.as_serializer_error(error)
        return Response(detail, 409 if isinstance(error, Conflict) else 400)
    if isinstance(error, OperationalError | InterfaceError):
        return Response({"detail": "The database is unavailable. Try again."}, 503)
    return exception_handler(error, context)


class SiteView(GenericAPIView):
    """An endpoint for the site whose secret key came with the request."""

    @property
    def site(self) -> Site:
        assert isinstance(self.request.auth, Site)
        return self.request.auth

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        for name, value in (*kwargs.items(), *request.query_params.items()):
            if "\0" in str(value):
                raise exceptions.ValidationError({name: ["Null characters are not allowed."]})

    def validated(self, serializer: type[serializers.Serializer], data: Any) -> Any:
        checked = serializer(data=data, context={"view": self, "request": self.request})
        checked.is_valid(raise_exception=True)
        return checked.validated_data

    def slot(self, name: str) -> Slot:
        if slot := Slot.objects.filter(site=self.site, name=name).select_related("site").first():
            return slot
        raise exceptions.NotFound({"slot": [f"There is no slot {name!r}."]})

    def article(self, cms_id: str) -> Article:
        articles = Article.objects.select_related("site", "topic")
        if article := articles.filter(site=self.site, cms_id=cms_id).first():
            return article
        raise exceptions.NotFound({"id": [f"There is no article {cms_id!r}."]})
