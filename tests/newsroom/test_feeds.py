from datetime import timedelta

import pytest
from django.utils import timezone

from newsroom.intake.polling import poll
from newsroom.models import AuditEntry, Feed, Role
from tests.harness.api import eventually
from tests.harness.server import Server

DATE = "<pubDate>Wed, 13 Mar 2024 14:30:05 GMT</pubDate>"
ADMIN = "/admin/newsroom/feed/"


def item(title, link, extra=""):
    return f"<item><title>{title}</title><link>https://news.test{link}</link>{extra}</item>"


def rss(*items):
    return f'<rss version="2.0"><channel>{"".join(items)}</channel></rss>'.encode()


@pytest.fixture
def feed(site, publisher, settings):
    settings.ALLOW_PRIVATE_URLS = True
    return Feed.objects.create(site=site, url=publisher.url())


@pytest.fixture
def publish(feed, publisher):
    """Serve these items, or this page, poll, and return the site's titles by id."""

    def serve_and_poll(*items, page=None):
        publisher.pages["/feed"] = page or (200, {}, rss(*items))
        Feed.objects.update(next_poll_at=timezone.now())
        poll(feed.pk)
        feed.refresh_from_db()
        return dict(feed.site.articles.values_list("cms_id", "title"))

    return serve_and_poll


def test_polls_are_conditional_and_happen_once_when_due(feed, publish, publisher):
    validators = {"ETag": '"v1"', "Last-Modified": "Wed, 13 Mar 2024 14:30:00 GMT"}
    publish(page=(200, validators, rss(item("A", "/a"))))
    poll(feed.pk)
    assert len(publisher.requests) == 1
    assert publish(page=(304, {}, b"")) == {"https://news.test/a": "A"}
    sent = publisher.requests[1].headers
    assert [sent["If-None-Match"], sent["If-Modified-Since"]] == list(validators.values())
    assert (feed.status, feed.entries, feed.etag) == ("working", 1, '"v1"')


def test_falling_off_is_no_withdrawal_and_staying_on_undoes_none(node, publish):
    publish(item("A", "/a", "<guid>a</guid>"), item("B", "/b", "<guid>b</guid>"))
    node.cms("DELETE", "articles/b")
    publish(item("B again", "/b", "<guid>b</guid>"))
    node.put_slot(size=2)
    node.sync()
    assert node.shown() == ["a"]


@pytest.mark.parametrize("guid", ["<guid>a</guid>", ""])
def test_a_changed_title_or_address_stays_the_same_article(site, publish, guid):
    same = f"{guid}{DATE}<description>The text</description>"
    [cms_id] = publish(item("First", "/first", same))
    assert publish(item("Second", "/second", same)) == {cms_id: "Second"}
    assert publish(item("Third", "/second", guid)) == {cms_id: "Third"}
    assert site.articles.get().url == "https://news.test/second"


def test_different_stories_of_one_moment_stay_apart(publish):
    publish(item("Weather", "/north", DATE))
    assert len(publish(item("Weather", "/north", DATE), item("Weather", "/south", DATE))) == 2
    assert len(publish(item("Football", "/football", DATE))) == 3


def test_a_correction_does_not_make_a_story_new_again(site, publish):
    for year in (2023, 2024):
        publish(item("A", "/a", f"<updated>{year}-01-01T00:00:00Z</updated>"))
    assert site.articles.get().published_at.year == 2023


@pytest.mark.parametrize(
    ("id_from", "guid", "expected"),
    [
        ("guid", "https://news.test/?p=47", "https://news.test/?p=47"),
        ("number", "https://news.test/?p=47", "47"),
        ("number", "x", "4711"),
        ("slug", "x", "bridge-4711"),
        ("url", "x", "https://news.test/20240313/bridge-4711.html?from=98765"),
    ],
)
def test_ids(feed, publish, id_from, guid, expected):
    Feed.objects.update(id_from=id_from)
    link = "/20240313/bridge-4711.html?from=98765"
    assert list(publish(item("A", link, f"<guid>{guid}</guid>"))) == [expected]


def test_a_failing_feed_backs_off_shows_in_the_admin_and_recovers(feed, publish, client, member):
    for _ in range(4):
        publish(page=(500, {}, b""))
    assert list(Feed.objects.failing()) == [feed]
    assert feed.next_poll_at > timezone.now() + timedelta(minutes=5)
    client.force_login(member(feed.site, Role.VIEWER))
    assert "Failed 4 times in a row. The server answered with status 500" in client.get(ADMIN).text
    publish(item("A", "/a"), item("", "/b"))
    assert (feed.status, feed.last_error) == ("working", "")
    assert "entry 2 (https://news.test/b): it has no title" in feed.warnings


def test_a_poll_keeps_off_private_addresses(feed, publish, publisher, settings):
    settings.ALLOW_PRIVATE_URLS = False
    assert publish(item("A", "/a")) == {}
    assert "private network" in feed.last_error
    assert publisher.requests == []


def test_the_admin_is_for_the_sites_own_admins(node, client, member, publisher, settings):
    settings.ALLOW_PRIVATE_URLS = False
    form = {"site": node.site.pk, "id_from": "guid", "interval_minutes": 2, "active": "on"}
    client.force_login(member(node.site, Role.ADMIN))
    assert "private network" in client.post(f"{ADMIN}add/", form | {"url": publisher.url()}).text
    form["url"] = "https://news.test/feed?key=hush"
    assert client.post(f"{ADMIN}add/", form).status_code == 302
    page = f"{ADMIN}{Feed.objects.get().pk}/change/"
    assert client.post(page, form | {"section": "Sport"}).status_code == 302
    assert Feed.objects.get().section == "Sport"
    assert AuditEntry.objects.first().summary == "Changed the feed news.test/feed"

    client.force_login(member(node.site, Role.EDITOR))
    assert "news.test/feed" in client.get(page).text
    assert "hush" not in client.get(page).text
    assert client.post(page, form).status_code == 403
    client.force_login(member(node.another_site().site, Role.ADMIN))
    assert "news.test" not in client.get(ADMIN).text
    assert client.get(page).status_code == 302


def test_rest(node):
    added = node.cms("POST", "feeds", {"url": "https://news.test/feed"})
    assert (added.status, added.json["status"]) == (201, "waiting")
    path = f"feeds/{added.json['id']}"
    for body in ({"url": "https://news.test/feed"}, {"url": "file:///feed"}, {}):
        refused = node.cms("POST", "feeds", body)
        assert (refused.status, list(refused.json)) == (400, ["url"])
    rival = node.another_site()
    assert rival.cms("GET", "feeds").json["results"] == []
    assert rival.cms("DELETE", path).status == 404
    assert node.cms("POST", f"{path}/poll").status == 202
    assert node.cms("PATCH", path, {"active": False}).json["status"] == "paused"
    assert node.cms("DELETE", path).status == 204
    assert not Feed.objects.exists()


@pytest.mark.once
@pytest.mark.slow
def test_celery_polls_a_new_feed_and_suspends_a_story_that_is_gone(tmp_path, publisher):
    def list_stories(*names):
        items = (f"<item><title>{n}</title><link>/{n}</link><guid>{n}</guid></item>" for n in names)
        publisher.pages = {f"/{name}": (200, {}, b"Story") for name in names}
        publisher.pages["/feed"] = (200, {}, rss(*items))

    list_stories("a", "b")
    with Server(tmp_path, 1, ABOVEFOLD_ALLOW_PRIVATE_URLS="true", REDIS_URL="") as server:
        server.put_slot(size=2)
        feed = server.cms("POST", "feeds", {"url": publisher.url()}).json["id"]
        eventually(lambda: sorted(server.shown()) == ["a", "b"], 90)
        list_stories("a")
        server.cms("POST", f"feeds/{feed}/poll")
        eventually(lambda: server.shown() == ["a"], 90)
