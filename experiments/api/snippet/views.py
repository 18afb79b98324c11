"""Serves the snippet and its debug panel, minified and compressed once per process."""

import gzip
import hashlib
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils.cache import get_conditional_response
from django.views.decorators.http import require_safe
from rjsmin import jsmin

# Each script is its parts, in this order, inside one function.
PARTS = {
    "abovefold.js": ("basics", "service", "cards", "counting", "reading", "page", "start"),
    "abovefold-debug.js": ("debug",),
}
# An upgrade reaches readers within the hour, and none of them waits for it.
CACHE_CONTROL = "public, max-age=3600, stale-while-revalidate=604800, stale-if-error=604800"


class Bundle(NamedTuple):
    plain: bytes
    gzipped: bytes
    etag: str


@cache
def _bundle(name: str) -> Bundle:
    folder = files("experiments.api.snippet") / "source"
    source = "".join((folder / f"{part}.js").read_text(encoding="utf-8") for part in PARTS[name])
    plain = jsmin(f"(() => {{{source}}})();").encode()
    etag = f'W/"{hashlib.sha256(plain).hexdigest()[:16]}"'
    return Bundle(plain, gzip.compress(plain, mtime=0), etag)


@require_safe
def script(request: HttpRequest, name: str) -> HttpResponseBase:
    plain, gzipped, etag = _bundle(name)
    response = HttpResponse(
        plain,
        content_type="text/javascript; charset=utf-8",
        headers={
            "Access-Control-Allow-Origin": "*",
            "Cache-Control": CACHE_CONTROL,
            "Cross-Origin-Resource-Policy": "cross-origin",
            "ETag": etag,
            "Vary": "Accept-Encoding",
        },
    )
    if "gzip" in request.headers.get("Accept-Encoding", ""):
        response.content = gzipped
        response["Content-Encoding"] = "gzip"
    return get_conditional_response(request, etag=etag, response=response) or response
