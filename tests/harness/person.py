"""A signed-in member of a site, using the dashboard through Django's test client."""

import html
import re
from html.parser import HTMLParser

from django.core.signals import request_started
from django.db import close_old_connections
from django.test import Client
from django.utils.html import strip_tags

from dashboard.shell.pages import url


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

    def confirm(self, asked):
        """Go ahead from the page that lists an action's consequences."""
        token = {"confirm": asked.context["unconfirmed"].token}
        return self.client.post(asked.request["PATH_INFO"], asked.wsgi_request.POST.dict() | token)

    def open(self, name, /, *args):
        return Tab(self.client, url(self.site, name, *args))

    def read(self, name, /, *args, **query):
        return words(self.get(name, *args, **query))


class Tab(HTMLParser):
    """A page's form, left open: it posts what a browser would, with some fields retyped."""

    def __init__(self, client, path, response=None):
        super().__init__()
        self.client, self.path, self.values, self._open = client, path, {}, None
        self.response = response or client.get(path)
        self.feed(self.response.text)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag in ("textarea", "select") and "name" in given:
            self._open = tag, given["name"]
        elif tag == "option" and self._open:
            if "selected" in given or self._open[1] not in self.values:
                self.values[self._open[1]] = given["value"]
        elif tag == "input" and "name" in given:
            if given.get("type") not in ("checkbox", "radio", "submit"):
                self.values[given["name"]] = given.get("value", "").replace("\n", "\r\n")
            elif "checked" in given:
                self.values[given["name"]] = given.get("value", "on")

    def handle_data(self, text):
        if self._open and self._open[0] == "textarea":
            self.values[self._open[1]] = text.removeprefix("\n").replace("\n", "\r\n")

    def handle_endtag(self, tag):
        if tag in ("textarea", "select"):
            self._open = None

    def save(self, **typed):
        """The tab as it is afterwards. None clears a checkbox."""
        data = {k: v for k, v in (self.values | typed).items() if v is not None}
        return Tab(self.client, self.path, self.client.post(self.path, data))

    @property
    def saved(self):
        return self.response.status_code == 302

    @property
    def words(self):
        return words(self.response)
