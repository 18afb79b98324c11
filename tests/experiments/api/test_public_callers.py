"""Repeated parameters, forwarded user agents, wildcard origins and refused keys."""

from datetime import timedelta

import pytest

from newsroom import limits
from newsroom.actions.base import OPERATOR
from newsroom.actions.sites import configure_site, rotate_key
from tests.harness.api import ORIGIN
from tests.harness.person import Browser


@pytest.mark.parametrize("name", ["candidates", "candidates.top"])
def test_repeated_candidates_are_joined_in_order(node, name):
    node.put_slot(size=5, policy="editorial")
    node.sync()
    assert node.shown(**{name: ["c,a", "b", "a,d"]}) == ["c", "a", "b", "d"]
    assert node.picks(**{name: list(range(limits.CANDIDATES + 1))}).status == 400


@pytest.mark.parametrize(
    ("agent", "crawler"),
    [
        ("Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)", True),
        ("facebookexternalhit/1.1", True),
        ("Mozilla/5.0 (X11; Linux x86_64) Firefox/140.0", False),
        ("python-requests/2.32", False),
        ("GuzzleHttp/7", False),
        ("OurCms/3 (+https://news.example)", False),
        ("", False),
    ],
)
def test_a_server_may_forward_a_crawler_and_is_none_itself(node, agent, crawler):
    headers = {"Authorization": f"Bearer {node.secret_key}", "User-Agent": agent}
    pick = node.pick(headers=headers, candidates="a")
    assert (pick["bucket"] == "editors") == crawler
    assert node.events({"type": "page", "token": pick["token"]}).json["accepted"] != crawler


def test_a_wildcard_origin_admits_subdomains(node):
    configure_site(OPERATOR, node.site, origins=["https://*.example.com"])
    node.sync()
    reply = node.picks(headers={"Origin": "https://sport.example.com"})
    assert reply.headers["access-control-allow-origin"] == "https://sport.example.com"
    refused = node.picks(headers={"Origin": "https://notexample.com"})
    assert refused.status == 403
    assert "access-control-allow-origin" not in refused.headers


def test_a_page_can_read_why_its_key_was_refused(node):
    rotate_key(OPERATOR, node.site, secret=False, grace=timedelta(0))
    node.sync()
    for key, fault in ((node.public_key, "has expired"), ("wrong", "No site has this key")):
        reply = node.picks(key=key, headers={"Origin": "https://news.example"})
        assert (reply.status, reply.headers["access-control-allow-origin"]) == (
            401,
            "https://news.example",
        )
        assert fault in reply.json["key"][0]


def test_a_reply_is_the_same_through_djangos_own_handler(desk):
    direct = desk.picks(headers={"Origin": ORIGIN})
    query = {"key": desk.public_key, "slot": "top"}
    reply = Browser().get("/api/v1/picks", query, headers={"Origin": ORIGIN})
    assert reply.json()["slots"].keys() == direct.json["slots"].keys()
    assert all(
        reply[name] == direct.headers[name] for name in direct.headers.keys() - {"content-length"}
    )
