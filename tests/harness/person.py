"""A signed-in member of a site, using the dashboard through Django's test client."""

import html
import re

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

    def read(self, name, /, *args, **query):
        return words(self.get(name, *args, **query))
