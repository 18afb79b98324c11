import json
from datetime import timedelta
from email.utils import format_datetime

import pytest
from django.utils import timezone

from newsroom.intake import fetch
from newsroom.models import Feed
from tests.harness.feeds import item, poll_now, rss


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_holds_even_against_a_request_to_poll(paper, status, as_date):
    feed, later = paper.follow(), timezone.now() + timedelta(hours=2)
    wait = format_datetime(later, usegmt=True) if as_date else "7200"
    paper.server.pages["/feed"] = (status, {"Retry-After": wait}, b"")
    poll_now(paper.site)
    paper.node.cms("POST", f"feeds/{feed.pk}/poll")
    paper.node.cms("PATCH", f"feeds/{feed.pk}", {"section": "Sport"})
    feed.refresh_from_db()
    assert abs(feed.next_poll_at - later) < timedelta(minutes=1)


def test_a_feed_that_is_gone_is_left_alone_and_raises_the_alert_until_resumed(paper):
    feed = paper.follow()
    paper.server.pages["/feed"] = (410, {}, b"")
    poll_now(paper.site)
    assert paper.publish(item("A", "/a", "a")) == {}
    assert (len(paper.server.requests), list(Feed.objects.failing())) == (1, [feed])
    paper.node.cms("PATCH", f"feeds/{feed.pk}", {"active": True})
    assert paper.publish(item("A", "/a", "a")) == {"a": "A"}
    assert not Feed.objects.failing()


def test_a_login_follows_a_redirect_on_its_own_server_past_early_hints(paper):
    def hinted(handler):
        handler.wfile.write(b'HTTP/1.1 103 Early Hints\r\nETag: "hint"\r\nLink: </a.css>\r\n\r\n')
        return (
            (200, {}, rss(item("A", "/a", "a")))
            if handler.headers["Authorization"]
            else (401, {}, b"")
        )

    paper.server.pages = {
        "/feed": (301, {"Location": paper.server.url("/new")}, b""),
        "/new": hinted,
    }
    paper.follow(url=paper.server.url(host="ann:p%40ss@127.0.0.1"))
    poll_now(paper.site)
    assert paper.site.articles.get().url == paper.server.url("/a")
    assert paper.server.requests[-1].headers["Authorization"] == "Basic YW5uOnBAc3M="
    assert paper.site.feeds.get().etag == ""


@pytest.mark.once
@pytest.mark.parametrize(
    ("source", "target", "kept"),
    [
        ("http://a:b@news.test/", "https://news.test/x", True),
        ("https://a:b@news.test/", "https://NEWS.test:443/x", True),
        ("https://a:b@news.test/", "http://news.test/x", False),
        ("https://a:b@news.test/", "https://news.test:8443/x", False),
        ("https://a:b@news.test/", "https://www.news.test/x", False),
    ],
)
def test_where_a_login_goes(source, target, kept):
    assert ("a:b@" in fetch.with_login(target, source)) == kept


def test_a_featured_image_outlasts_an_outage_of_wordpresss_api_and_is_asked_for_again(paper):
    link = {"Link": f'<{paper.server.url("/api/")}>; rel="https://api.w.org/"'}
    inline = "<description><![CDATA[<img src='/inline.jpg'>]]></description>"
    paper.follow()
    paper.server.pages["/feed"] = (200, link, rss(item("A", "/a", "/?p=7", more=inline)))
    poll_now(paper.site)
    api = paper.server.requests[-1].path
    assert paper.site.articles.get().image_url.endswith("/inline.jpg")  # it has no API
    paper.site.feeds.update(digest="")
    paper.site.articles.update(image_url="https://news.test/old.jpg")
    for status, name in [(503, "old"), (200, "new")]:
        image = {"jetpack_featured_media_url": "https://news.test/new.jpg"}
        body = json.dumps([{"id": 7, "link": "/a", "title": {"rendered": "A"}, **image}]).encode()
        paper.server.pages[api] = (status, {}, body)
        poll_now(paper.site)
        assert paper.site.articles.get().image_url == f"https://news.test/{name}.jpg"
