"""The peer: the thesis's Algorithm 5-1 on stock Django, DRF, gunicorn and Redis.

It gets every fair advantage: one MGET for all counts, no keys, no tokens and no log.
"""

import math
import os
import secrets

import django
from django.conf import settings

settings.configure(
    SECRET_KEY=secrets.token_hex(),
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    INSTALLED_APPS=[
        *(f"django.contrib.{app}" for app in ("auth", "contenttypes", "sessions", "messages")),
        "rest_framework",
    ],
    MIDDLEWARE=[  # as `django-admin startproject` writes them
        "django.middleware.security.SecurityMiddleware",
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.common.CommonMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.contrib.messages.middleware.MessageMiddleware",
        "django.middleware.clickjacking.XFrameOptionsMiddleware",
    ],
)
django.setup()

import redis  # noqa: E402
from django.core.wsgi import get_wsgi_application  # noqa: E402
from django.urls import path  # noqa: E402
from rest_framework.decorators import api_view  # noqa: E402
from rest_framework.response import Response  # noqa: E402

counts = redis.Redis.from_url(os.environ["BASELINE_REDIS"])


@api_view(["GET"])
def headline(request):
    ids = request.query_params["ids"].split(",")
    found = counts.mget([f"{kind}:{article}" for article in ids for kind in ("views", "clicks")])

    def bound(index):
        views, clicks = int(found[2 * index] or 0), int(found[2 * index + 1] or 0)
        return clicks / views + 0.4 / math.sqrt(views) if views else math.inf

    chosen = ids[max(range(len(ids)), key=bound)]
    counts.incr(f"views:{chosen}")
    return Response({"id": chosen})


urlpatterns = [path("headline", headline)]
application = get_wsgi_application()
