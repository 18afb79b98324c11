import html
import re
from itertools import count

import pytest
from django.core.signals import request_started
from django.db import close_old_connections
from django.test import Client
from django.utils.html import strip_tags

from dashboard.shell.pages import url
from experiments.core.spool_entries import (
    PickEntry,
)
from experiments.ingest import batches
from experiments.ingest.client_guard import ClientGuard
from experiments.models import Phase
from newsroom.models import Role

_pages = count(1)


def words(response):
    """A page's text as a reader gets it."""
    return re.sub(r"\s+", " ", html.unescape(strip_tags(response.text)))


class Browser(Client):
    def request(self, **request):
        try:
            return super().request(**request)
        finally:  # the client puts back a handler that `node` must be without
            request_started.disconnect(close_old_connections)


class Person:
    """A member at a browser, who names pages as the templates do."""

    def __init__(self, site, user):
        self.site, self.user, self.client = site, user, Browser()
        self.client.force_login(user)

    def get(self, name, /, *args, status=200, headers=None, **query):
        response = self.client.get(url(self.site, name, *args), query, headers=headers)
        assert response.status_code == status
        return response

    def post(self, name, /, *args, status=302, **data):
        response = self.client.post(url(self.site, name, *args), data)
        assert response.status_code == status, words(response)
        return response

    def read(self, name, /, *args, **query):
        return words(self.get(name, *args, **query))


@pytest.fixture
def person(site, member):
    def make(role=Role.EDITOR, name=None, at=site):
        return Person(at, member(at, role, name))

    return make


@pytest.fixture
def editor(person):
    return person(Role.EDITOR, "anna")


@pytest.fixture
def admin(person):
    return person(Role.ADMIN, "boss")


@pytest.fixture
def stories(node):
    """Five articles by id; a0 is the newest."""
    node.put_articles(5, section="News")
    node.sync()
    return {article.cms_id: article for article in node.site.articles.all()}


def past_views(
    slot, time, shown, views, clicks=0, reason=0, holdout=False, segment=0, device=0, learn=False
):
    """Store page views through the drain. The first `clicks` of them click the lead."""
    phase = Phase.objects.get(slot=slot, ended_at=None)
    bucket = phase.holdout_bucket_id if holdout else phase.ranges[0][0]
    cards = ",".join(f'["{article}",1,{reason}]' for article in shown)
    served = f"[{phase.pk},{bucket},{segment},{segment},{device},0,[{cards}]]"
    seen = 2 ** (len(shown) + 1) - 1
    head = (slot.site_id, 0, 0, int(time))
    entries = [
        PickEntry(*head, next(_pages), slot.pk, 0, served, seen, 2 * (n < clicks))
        for n in range(views)
    ]
    batches.store(entries, ClientGuard(), int(time), learn=learn)
