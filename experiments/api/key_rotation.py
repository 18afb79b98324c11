"""The site's keys."""

from datetime import timedelta

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from experiments.core.rest import SiteView, responses
from newsroom.actions.base import CMS
from newsroom.actions.sites import rotate_key, rotate_signing_key


class RotationSerializer(serializers.Serializer[object]):
    which = serializers.ChoiceField(["public", "secret", "signing"])
    grace_hours = serializers.IntegerField(
        default=24,
        min_value=0,
        max_value=24 * 90,
        write_only=True,
        help_text="How long the old public or secret key keeps working.",
    )
    key = serializers.CharField(
        read_only=True,
        allow_null=True,
        help_text="A secret key is not shown again, and the signing key never.",
    )


class KeyRotation(SiteView):
    @extend_schema(request=RotationSerializer, responses=responses(RotationSerializer, 201))
    def post(self, request: Request) -> Response:
        """Replace one of the site's keys. Tokens that are already out keep counting."""
        asked = self.validated(RotationSerializer, request.data)
        which, key = asked["which"], None
        if which == "signing":
            rotate_signing_key(CMS, self.site)
        else:
            grace = timedelta(hours=asked["grace_hours"])
            key = rotate_key(CMS, self.site, which == "secret", grace)
        return Response({"which": which, "key": key}, 201, headers={"Cache-Control": "no-store"})


urlpatterns = [path("keys/rotate", KeyRotation.as_view())]
