"""Plotly's script, from the installed package, so that no page calls another host."""

import gzip
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase
from django.urls import reverse
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe
from django.views.decorators.vary import vary_on_headers

SCRIPT = "text/javascript; charset=utf-8"


def _path() -> Path:
    spec = find_spec("plotly")  # finds it without importing it
    assert spec and spec.origin
    return Path(spec.origin).parent / "package_data" / "plotly.min.js"


@cache
def _compressed() -> bytes:
    return gzip.compress(_path().read_bytes(), 5)


@cache
def plotly_url() -> str:
    return f"{reverse('plotly')}?v={version('plotly')}"


@require_safe
@vary_on_headers("Accept-Encoding")
@cache_control(public=True, max_age=365 * 86400, immutable=True)
def plotly(request: HttpRequest) -> HttpResponseBase:
    if "gzip" in request.headers.get("Accept-Encoding", ""):
        return HttpResponse(_compressed(), SCRIPT, headers={"Content-Encoding": "gzip"})
    return FileResponse(_path().open("rb"), content_type=SCRIPT)
