"""The WSGI application: the public views, the snippet and the probes, ahead of Django's middleware.

The middleware costs more than a whole pick, and those views use none of it: no session, no
database, and not even a known Host header.
"""

from collections.abc import Iterable
from functools import partial
from http.client import responses
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.core.handlers.wsgi import WSGIRequest

from experiments.api.public import urls as public
from experiments.api.public.base import JsonReply
from experiments.api.snippet import urls as snippet
from experiments.runtime import health
from experiments.runtime.spare_threads import SpareThreads
from newsroom import proxies

_VIEWS = {f"/api/v1/{route.pattern}": route.callback for route in public.urlpatterns} | {
    f"/{route.pattern}": partial(route.callback, **route.default_args)
    for route in (*health.urlpatterns, *snippet.urlpatterns)
}
_STATUSES = {code: f"{code} {phrase}" for code, phrase in responses.items()}


class _DirectRequest(WSGIRequest):
    """For a view that is called directly, and so needs no paths worked out for routing."""

    encoding = "utf-8"

    def __init__(self, environ: WSGIEnvironment) -> None:
        self.environ = self.META = environ
        self.method, self.path = environ["REQUEST_METHOD"], environ["PATH_INFO"]


def around(rest: WSGIApplication) -> WSGIApplication:
    spare = SpareThreads()

    def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if "HTTP_X_FORWARDED_FOR" in environ:
            proxies.unwrap(environ)
        if not (view := _VIEWS.get(environ["PATH_INFO"])):
            spare.hand_over()
            return rest(environ, start_response)
        response = view(_DirectRequest(environ))
        if isinstance(response, JsonReply):
            body, headers = response.body, response.header_list
        else:
            body, headers = response.content, [*response.items()]
        headers.append(("content-length", str(len(body))))
        start_response(_STATUSES[response.status_code], headers)
        return spare.reply(body)

    return application
