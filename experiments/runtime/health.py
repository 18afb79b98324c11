"""Probes and metrics. None touches the database: a node serves picks without it."""

from hmac import compare_digest

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import path

from experiments.core import spool
from experiments.serving import snapshot


def _reply(text: str | bytes, status: int = 200, kind: str = "text/plain") -> HttpResponse:
    return HttpResponse(text, kind, status, headers={"Cache-Control": "no-store"})


def livez(request: HttpRequest) -> HttpResponse:
    """200 whenever the worker answers at all."""
    return _reply("ok")


def healthz(request: HttpRequest) -> HttpResponse:
    """200 once this worker can serve picks."""
    return _reply("ok") if snapshot.current else _reply("starting", 503)


def readyz(request: HttpRequest) -> HttpResponse:
    """200 while a load balancer should send readers here."""
    if (settings.DATA_DIR / "maintenance").exists():
        return _reply("maintenance", 503)
    if not spool.has_room():
        return _reply("disk full", 503)
    return healthz(request)


def metrics(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        return _reply("Set ABOVEFOLD_METRICS_TOKEN to turn metrics on.", 404)
    offered = request.headers.get("Authorization", "").encode()
    if not compare_digest(offered, f"Bearer {settings.METRICS_TOKEN}".encode()):
        refusal = _reply("Send ABOVEFOLD_METRICS_TOKEN as a bearer token.", 401)
        refusal["WWW-Authenticate"] = "Bearer"
        return refusal

    from prometheus_client import generate_latest

    from experiments.runtime.metrics import Collector

    return _reply(generate_latest(Collector()), kind="text/plain; version=0.0.4; charset=utf-8")


urlpatterns = [
    path("livez", livez),
    path("readyz", readyz),
    path("healthz", healthz),
    path("metrics", metrics),
]
