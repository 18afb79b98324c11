"""The web application in one process. A node's dashboard workers run its Django half."""

import io
import os
from collections.abc import Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

from django.core.signals import request_finished
from django.core.wsgi import get_wsgi_application
from django.db import connection

from newsroom import limits, proxies


def _free_pages(**details: Any) -> None:
    """Each thread's connection would keep 2 MB, which the drain's next commit makes useless."""
    if connection.vendor == "sqlite" and connection.connection:
        connection.connection.execute("PRAGMA shrink_memory")


def django(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    proxies.restore_scheme(environ)
    # Django would take a chunked body for an empty one, and a PUT would quietly change nothing.
    if environ.get("HTTP_TRANSFER_ENCODING") and not environ.get("CONTENT_LENGTH"):
        body = environ["wsgi.input"].read(limits.CMS_BYTES + 1)
        environ |= {"wsgi.input": io.BytesIO(body), "CONTENT_LENGTH": str(len(body))}
    return _handler(environ, start_response)


os.environ.setdefault("DJANGO_SETTINGS_MODULE", "newsroom.settings")
_handler = get_wsgi_application()
request_finished.connect(_free_pages)

from experiments.runtime import refresher  # noqa: E402
from experiments.runtime.application import around  # noqa: E402

application = around(django)
refresher.start()
