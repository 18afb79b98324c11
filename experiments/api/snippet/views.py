"""Serves the snippet, with a site's selectors in it, and the parts that it loads on demand."""

import gzip
import hashlib
import json
from functools import lru_cache
from importlib.resources import files
from typing import NamedTuple

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseNotFound
from django.utils.cache import get_conditional_response
from django.views.decorators.http import require_safe

from experiments.api.snippet.build import MODULES
from experiments.serving import snapshot

# An upgrade reaches readers within the hour, new selectors within a minute, and nobody waits.
SECONDS, SECONDS_WITH_KEY = 3600, 60
_STALE = "stale-while-revalidate=604800, stale-if-error=604800"


class Bundle(NamedTuple):
    plain: bytes
    gzipped: bytes
    etag: str


@lru_cache(64)
def _bundle(name: str, selectors: str, public_url: str) -> Bundle:
    code = (files("experiments.api.snippet") / "built" / f"{name}.min.js").read_text("utf-8")
    code = code.replace("PUBLIC_URL", json.dumps(public_url))
    plain = code.replace("SELECTORS", selectors, 1).encode()
    etag = f'W/"{hashlib.sha256(plain).hexdigest()[:16]}"'
    return Bundle(plain, gzip.compress(plain, mtime=0), etag)


def _selectors(key: str) -> str:
    site, _ = snapshot.current.public_keys.get(key, (None, 0)) if snapshot.current else (None, 0)
    return site.config.selectors if site else ""


@require_safe
def script(request: HttpRequest, part: str = "") -> HttpResponseBase:
    """Parts share the snippet's path, which is the one that publishers' proxies let through."""
    part, key = part or request.GET.get("part", ""), request.GET.get("key", "")
    if part and part not in MODULES:
        return HttpResponseNotFound("No such part.", "text/plain")
    selectors = "" if part else _selectors(key)
    name = part or ("snippet-with-selectors" if selectors else "snippet")
    plain, gzipped, etag = _bundle(name, selectors, settings.PUBLIC_URL)
    response = HttpResponse(
        plain,
        content_type="text/javascript; charset=utf-8",
        headers={
            "Access-Control-Allow-Origin": "*",
            "Cache-Control": f"public, max-age={SECONDS_WITH_KEY if key else SECONDS}, {_STALE}",
            "Cross-Origin-Resource-Policy": "cross-origin",
            "ETag": etag,
            "Vary": "Accept-Encoding",
            "X-Content-Type-Options": "nosniff",
        },
    )
    if "gzip" in request.headers.get("Accept-Encoding", ""):
        response.content = gzipped
        response["Content-Encoding"] = "gzip"
    return get_conditional_response(request, etag=etag, response=response) or response
