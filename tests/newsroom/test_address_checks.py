"""What a CMS with only a feed takes offline is not served."""

from datetime import timedelta

import pytest
from django.utils import timezone

from experiments.analytics.tasks import check_site_addresses
from newsroom.intake.address_checks import REQUESTS_A_ROUND
from newsroom.models import CheckedHost
from tests.harness.feeds import check_now, item

ALL = ["a", "b", "c", "d"]


def listing(*names):
    return [item(name.upper(), f"/{name}", name, ord(name) - ord("a")) for name in names]


def answer(paper, names, status, headers=()):
    paper.server.pages |= {f"/{name}": (status, dict(headers), b"Page") for name in names}


def age(paper):
    paper.site.articles.update(checked_at=timezone.now() - timedelta(hours=1))


def asked(paper):
    requests, paper.server.requests = paper.server.requests, []
    return [f"{request.command} {request.path}" for request in requests if request.path != "/feed"]


@pytest.fixture(autouse=True)
def checked(paper):
    paper.follow()
    answer(paper, [*ALL, ""], 200)
    paper.publish(*listing(*ALL))
    check_now(paper.site)
    assert paper.server.requests[-1].headers["User-Agent"] == "Abovefold"
    assert sorted(asked(paper)) == [f"HEAD /{name}" for name in ALL]


@pytest.mark.parametrize("status", [404, 410])
def test_a_story_that_vanishes_is_suspended_even_if_pinned_until_it_returns(paper, status):
    paper.node.cms("POST", "slots/top/pins", {"article": "b"})
    answer(paper, "b", status)
    paper.publish(*listing("a", "c", "d"))
    check_now(paper.site, 2)
    assert paper.shown() == ["a", "c", "d"]
    assert asked(paper)[::2] == ["HEAD /b", "GET /b"]
    answer(paper, "b", 200)
    paper.publish(*listing(*ALL))
    check_now(paper.site)
    assert (paper.shown(), paper.node.shown()[0]) == (ALL, "b")


def test_one_that_falls_off_the_end_is_checked_only_when_its_turn_comes(paper):
    answer(paper, "d", 404)
    answer(paper, "e", 200)
    paper.publish(item("E", "/e", "e", -0.5), *listing("a", "b", "c"))
    check_now(paper.site)
    assert asked(paper) == ["HEAD /e"]
    for status, shown in [(404, False), (200, True)]:
        answer(paper, "d", status)
        age(paper)
        check_now(paper.site, 2)
        assert ("d" in paper.shown()) == shown


@pytest.mark.parametrize("status", [404, 410, 403, 429, 500])
def test_a_site_that_fails_for_every_story_keeps_its_front_page(paper, status):
    answer(paper, ALL, status)  # while its home page works
    age(paper)
    check_now(paper.site, 5)
    assert paper.shown() == ALL


def test_an_outage_that_ends_or_a_server_that_mistreats_head_suspends_nothing(paper):
    paper.server.pages["/b"] = lambda request: (404 if request.command == "HEAD" else 200, {}, b"x")
    paper.server.pages["/c"] = lambda request: (405 if request.command == "HEAD" else 404, {}, b"x")
    age(paper)
    check_now(paper.site, 3)
    assert paper.shown() == ["a", "b", "d"]


def test_a_host_gets_few_requests_and_the_pause_that_it_asks_for(paper):
    names = "abcdefghijkl"
    answer(paper, names, 200)
    paper.publish(*listing(*names))
    check_now(paper.site)
    check_site_addresses(paper.site.pk)
    assert len(asked(paper)) == REQUESTS_A_ROUND
    answer(paper, names, 429, {"Retry-After": "3600"})
    age(paper)
    check_now(paper.site)
    assert len(asked(paper)) == 1
    assert CheckedHost.objects.get().next_at > timezone.now() + timedelta(minutes=59)


def test_nothing_is_asked_of_a_private_address_or_where_the_cms_sends_statuses(paper, settings):
    answer(paper, "b", 404)
    age(paper)
    settings.ALLOW_PRIVATE_URLS = False
    check_now(paper.site)
    settings.ALLOW_PRIVATE_URLS = True
    paper.node.cms("PUT", "articles/a", {"status": "published"})
    check_now(paper.site)
    assert (asked(paper), paper.shown()) == ([], ALL)


def test_a_host_that_no_feed_links_to_is_not_asked(paper):
    paper.node.put_article("x", url=paper.server.url("/x", "localhost"))
    check_now(paper.site)
    assert asked(paper) == []


def atom(*entries, deleted=""):
    entry = (
        '<entry><id>{0}</id><title>T{0}</title><link href="/{0}"/><updated>{1}</updated></entry>'
    )
    tombstone = f'<t:deleted-entry ref="{deleted}" when="2024-03-05T12:00:00Z"/>' * bool(deleted)
    return (
        '<feed xmlns="http://www.w3.org/2005/Atom" xmlns:t="http://purl.org/atompub/tombstones/1.0">'
        f"{tombstone}{''.join(entry.format(*each) for each in entries)}</feed>"
    ).encode()


def test_a_tombstone_holds_until_a_later_entry_though_the_page_works(paper):
    for entries, shown in [
        ([], False),
        ([("b", "2024-03-05T11:00:00Z")], False),
        ([("b", "2024-03-05T13:00:00Z")], True),
    ]:
        paper.publish(body=atom(*entries, deleted="b"))
        age(paper)
        check_now(paper.site)
        assert ("b" in paper.shown()) == shown
    paper.node.cms("PUT", "articles/b", {"status": "unpublished"})
    paper.publish(body=atom(("b", "2024-03-05T14:00:00Z")))
    assert "b" not in paper.shown()
