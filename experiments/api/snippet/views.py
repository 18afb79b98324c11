"""Serves the snippet and its debug panel, minified and compressed once per process."""

import gzip
import hashlib
from functools import cache
from importlib.resources import files

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.utils.cache import get_conditional_response
from django.views.decorators.http import require_safe

from experiments.api.snippet.minify import minify

# Each script is its parts, in this order, inside one function.
PARTS = {
    "abovefold.js": ("basics", "service", "cards", "counting", "reading", "page", "start"),
    "abovefold-debug.js": ("debug",),
}
# An upgrade reaches readers within the hour, and none of them waits for it.
CACHE_CONTROL = "public, max-age=3600, stale-while-revalidate=604800, stale-if-error=604800"


@cache
def _prepared(name: str) -> tuple[bytes, bytes, str]:
    folder = files("experiments.api.snippet") / "source"
    source = "".join((folder / f"{part}.js").read_text(encoding="utf-8") for part in PARTS[name])
    plain = minify(f"(() => {{{source}}})();").encode()
    return plain, gzip.compress(plain, mtime=0), f'W/"{hashlib.sha256(plain).hexdigest()[:16]}"'


@require_safe
def script(request: HttpRequest, name: str) -> HttpResponseBase:
    plain, compressed, etag = _prepared(name)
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
        response.content = compressed
        response["Content-Encoding"] = "gzip"
    return get_conditional_response(request, etag=etag, response=response) or response
