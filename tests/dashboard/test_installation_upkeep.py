"""Installation's checks of what can stop working later: feeds, keys and origins."""

import time
from datetime import timedelta

from django.utils import timezone

from experiments.analytics.installation import check_installation
from experiments.core import counters
from newsroom.actions.base import OPERATOR
from newsroom.actions.sites import configure_site, rotate_key


def check(node, name):
    node.sync()
    return next((c for c in check_installation(node.site, time.time()) if c.name == name), None)


def test_a_dead_feed_shows_without_its_password(node, editor):
    node.site.feeds.create(url="https://me:hush@news.example/rss", last_success_at=timezone.now())
    assert check(node, "feeds").state == "good"
    node.site.feeds.update(next_poll_at=timezone.now() - timedelta(hours=1))
    assert "Nothing is polling" in check(node, "feeds").finding
    node.site.feeds.update(failures=3, last_error="It answered 404.")
    assert check(node, "feeds").state == "bad"
    page = editor.read("installation")
    assert "news.example/rss has failed 3 times in a row. It answered 404." in page
    assert "hush" not in page


def test_a_key_that_ends_shows_before_and_after(node):
    assert check(node, "keys") is None
    rotate_key(OPERATOR, node.site, secret=True)
    assert "An old secret key ends on" in check(node, "keys").finding
    rotate_key(OPERATOR, node.site, secret=True, grace=timedelta(0))
    assert node.cms("GET", "slots").status == 401
    assert check(node, "keys").state == "bad"


def test_an_origin_under_a_wildcard_is_no_longer_missing(node):
    for origin in ("https://m.example.com", "https://*.evil.example"):
        counters.add(node.site.pk, "origin", origin)
    assert check(node, "origin").missing == ["https://m.example.com"]
    configure_site(OPERATOR, node.site, origins=["https://*.example.com"])
    assert "m.example.com" not in check(node, "origin").finding


def test_pages_that_call_with_an_ended_key_show(node):
    rotate_key(OPERATOR, node.site, secret=False, grace=timedelta(0))
    node.sync()
    assert node.picks().status == 401
    assert "Pages called with a public key that has ended" in check(node, "keys").finding
