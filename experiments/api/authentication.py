"""The CMS signs in with its site's secret key."""

from typing import Any

from django.contrib.auth.models import AnonymousUser
from django.utils import timezone
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework import exceptions
from rest_framework.authentication import BaseAuthentication
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from experiments.core import counters
from newsroom.models import ApiKey, Site


class SecretKeyAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[Any, Site] | None:
        scheme, _, key = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        keys = ApiKey.objects.select_related("site")
        if not (found := keys.filter(secret=True, value=ApiKey.digest(key.strip())).first()):
            raise exceptions.AuthenticationFailed("This is not a site's secret key.")
        if found.expires_at and found.expires_at <= timezone.now():
            counters.add(found.site_id, "ended_key", "secret")
            raise exceptions.AuthenticationFailed("This key has ended. Use the newer one.")
        return AnonymousUser(), found.site

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class SecretKeyScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = SecretKeyAuthentication
    name = "secretKey"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class HasSecretKey(BasePermission):
    def has_permission(self, request: Request, view: Any) -> bool:
        return isinstance(request.auth, Site)
