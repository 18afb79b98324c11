"""Who the client is behind proxies, and how often it may call."""

import ipaddress
import time

import pytest
import time_machine
from django.core.wsgi import get_wsgi_application

from newsroom import limits, proxies


@pytest.fixture(autouse=True)
def _no_cached_answers():
    proxies.is_proxy.cache_clear()
    yield
    proxies.is_proxy.cache_clear()


def client_behind(peer, forwarded):
    environ = {"REMOTE_ADDR": peer, "HTTP_X_FORWARDED_FOR": forwarded}
    proxies.unwrap(environ)
    return environ["REMOTE_ADDR"]


@pytest.mark.once
@pytest.mark.parametrize(
    ("peer", "forwarded", "client"),
    [
        ("203.0.113.9", "198.51.100.1", "203.0.113.9"),
        ("127.0.0.1", "198.51.100.1", "198.51.100.1"),
        ("::1", "198.51.100.1", "198.51.100.1"),
        ("172.28.0.10", "198.51.100.1", "198.51.100.1"),
        ("::ffff:10.0.0.1", "2001:db8::1", "2001:db8::1"),
        ("10.0.0.1", "192.0.2.66, 198.51.100.1, 10.0.0.2", "198.51.100.1"),
        ("10.0.0.1", "10.0.0.7, 198.51.100.1", "198.51.100.1"),
        ("10.0.0.1", "192.168.1.7", "192.168.1.7"),
        ("10.0.0.1", "198.51.100.1:50123", "198.51.100.1"),
        ("10.0.0.1", "[2001:db8::1]:50123", "2001:db8::1"),
        ("10.0.0.1", "192.0.2.66, unknown", "10.0.0.1"),
    ],
)
def test_private_peers_are_believed_by_default_and_no_others(peer, forwarded, client):
    assert client_behind(peer, forwarded) == client


@pytest.mark.once
def test_a_list_of_proxies_replaces_the_default(settings):
    settings.TRUSTED_PROXIES = [ipaddress.ip_network("203.0.113.0/24")]
    assert client_behind("203.0.113.9", "198.51.100.1") == "198.51.100.1"
    assert client_behind("10.0.0.1", "198.51.100.1") == "10.0.0.1"


@pytest.mark.parametrize(
    ("proto", "status"),
    [("https", 200), ("https,https", 200), ("HTTPS, http", 200), (None, 200), ("http", 301)],
)
def test_no_proxy_makes_a_redirect_loop(node, settings, monkeypatch, proto, status):
    settings.PUBLIC_URL, settings.ALLOWED_HOSTS = "https://a.example", ["a.example"]
    settings.SECURE_REDIRECT_EXEMPT = []
    headers = {"Host": "a.example"} | ({"X-Forwarded-Proto": proto} if proto else {})
    # The middleware reads its settings once.
    monkeypatch.setattr("newsroom.wsgi._handler", get_wsgi_application())
    assert node.send("GET", "/accounts/login/", None, headers).status == status


def ask(node, peer, forwarded=None):
    headers = {"address": peer} | ({"X-Forwarded-For": forwarded} if forwarded else {})
    return node.picks(headers=headers).status


def test_a_rate_limit_that_is_set_holds_for_every_client_and_ignores_claims(node, settings):
    settings.RATE_LIMIT, settings.RATE_LIMIT_IS_SET = 2, True
    node.restart()
    assert [ask(node, "10.0.0.1", f"198.51.100.{n}") for n in range(3)] == [200, 200, 200]
    assert [ask(node, "10.0.0.1", f"192.0.2.{n}, 203.0.113.1") for n in range(3)] == [200, 200, 429]
    assert [ask(node, "203.0.113.2", f"192.0.2.{n}") for n in range(3)] == [200, 200, 429]
    assert [ask(node, "10.0.0.1", f"2001:db8:0:{n}00::1") for n in range(3)] == [200, 200, 429]
    assert [ask(node, "127.0.0.1") for _ in range(3)] == [200, 200, 429]


def test_the_default_limit_holds_for_a_reader_but_not_for_a_proxy_that_carries_all(node, settings):
    most = settings.RATE_LIMIT = limits.REQUESTS_A_MINUTE
    node.restart()
    with time_machine.travel(time.time(), tick=False) as clock:
        assert all(ask(node, "127.0.0.1", "203.0.113.9") == 200 for _ in range(most))
        refusal = node.picks(headers={"address": "203.0.113.9"})
        assert (refusal.status, refusal.headers["retry-after"]) == (429, "60")
        assert ask(node, "203.0.113.9", "198.51.100.1") == 200  # as a CDN that is not listed
        assert all(ask(node, "127.0.0.1") == 200 for _ in range(most + 1))
        assert node.cms("GET", "picks", slot="top").status == 200
        clock.shift(61)
        assert ask(node, "203.0.113.9") == 200


def test_claiming_to_be_a_proxy_lifts_no_limit_where_readers_have_their_own_addresses(
    node, settings
):
    settings.RATE_LIMIT = 2
    node.put_articles(1)
    node.restart()
    with time_machine.travel(time.time()) as clock:
        for n in range(20):
            node.view_page({"address": f"198.51.100.{n}"})
        node.sync()
        clock.shift(120)
        node.sync()
        assert [ask(node, "203.0.113.9", f"192.0.2.{n}") for n in range(3)] == [200, 200, 429]
