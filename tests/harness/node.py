"""A whole node inside the test's process and transaction, moved along by `sync`."""

import io
import random
from collections import Counter
from contextlib import contextmanager
from unittest.mock import patch
from urllib.parse import unquote

import numpy as np
from django.conf import settings
from django.core import signals
from django.db import close_old_connections

from experiments.api.public import access
from experiments.core import candidate_sets, counters, spool
from experiments.ingest.drain import Drain
from experiments.learning.snapshot_builder import SnapshotBuilder
from experiments.runtime import refresher
from experiments.serving import sampler, snapshot
from experiments.slots.actions import put_slot
from newsroom import proxies
from newsroom.actions.base import OPERATOR
from newsroom.actions.sites import create_site
from tests.harness.api import ORIGIN, Api, Reply

# Without a worker's background threads: `sync` does their work.
with patch.object(refresher, "start"):
    from newsroom.wsgi import application

LIFTED = 10**8


class SiteApi(Api):
    def __init__(self, name):
        self.site, self.secret_key = create_site(OPERATOR, name, origins=[ORIGIN])
        self.public_key = self.site.public_key
        self.slot, _ = put_slot(OPERATOR, self.site, "top")

    def send(self, method, target, body, headers):
        path, _, query = target.partition("?")
        environ = {
            "REQUEST_METHOD": method,
            "PATH_INFO": unquote(path, "latin-1"),
            "QUERY_STRING": query,
            "SERVER_NAME": "localhost",
            "SERVER_PORT": "80",
            "REMOTE_ADDR": headers.pop("address", "127.0.0.1"),
            "CONTENT_TYPE": headers.pop("Content-Type", ""),
            "CONTENT_LENGTH": str(len(body or b"")),
            "wsgi.input": io.BytesIO(body or b""),
            "wsgi.url_scheme": "http",
            **{f"HTTP_{k.upper().replace('-', '_')}": value for k, value in headers.items()},
        }
        started = []
        # As Django's test client does: closing the connection would end the test's transaction.
        signals.request_started.disconnect(close_old_connections)
        content = b"".join(application(environ, lambda *details: started.extend(details)))
        return Reply(int(started[0][:3]), {k.lower(): value for k, value in started[1]}, content)


class Node(SiteApi):
    """The pseudo-header "address" sets the client's address."""

    @classmethod
    @contextmanager
    def running(cls, monkeypatch):
        monkeypatch.setattr(snapshot, "current", None)
        monkeypatch.setattr(sampler, "_rng", np.random.default_rng(0))
        random.seed(0)
        monkeypatch.setattr(spool, "writer", spool.Writer())
        monkeypatch.setattr(counters, "_counts", type(counters._counts)(int))
        monkeypatch.setattr(candidate_sets, "_waiting", [])
        monkeypatch.setattr(candidate_sets, "_minute", 0)
        monkeypatch.setattr(counters, "_hour", 0)
        monkeypatch.setattr(settings, "RATE_LIMIT", LIFTED)
        try:
            node = cls("The Example")
            node.restart()
            yield node
        finally:
            signals.request_started.connect(close_old_connections)
            spool.writer.sync(close=True)

    def restart(self):
        """Also takes up changed settings."""
        access.throttle.reset()
        proxies.is_proxy.cache_clear()
        self.drain, self.builder = Drain(), SnapshotBuilder()
        self.sync()

    def sync(self):
        """Do what a live node does within two seconds: drain, learn, publish, load."""
        counters.flush()
        self.drain.finish()
        while self.builder.step(force=True):
            pass
        snapshot.refresh()

    def another_site(self, name="The Rival"):
        other = SiteApi(name)
        self.sync()
        return other


def train(node, rates, pages=1500):
    counts = Counter()
    node.sync()
    for _ in range(pages // 100):
        for pick in [node.pick() for _ in range(100)]:
            article = pick["articles"][0]["id"]
            counts[article] += 1
            clicked = counts[article] * rates.get(article, 0.02) % 1 < rates.get(article, 0.02)
            node.report(pick, "click" if clicked else "view")
        node.sync()
