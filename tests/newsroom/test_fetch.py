import gzip
import shutil
import ssl
import subprocess
import time

import pycurl
import pytest

from newsroom.intake import fetch
from newsroom.intake.fetch import FetchError
from tests.harness.web_server import web_server

pytestmark = pytest.mark.once

PUBLIC, PRIVATE = "127.0.0.1", "127.0.0.2"


@pytest.fixture(autouse=True)
def guarded(settings):
    settings.ALLOW_PRIVATE_URLS = False


@pytest.fixture(autouse=True)
def dns(monkeypatch, publisher):
    """Addresses by name, on the publisher's port. No other name is looked up."""
    answers = {"news.test": PUBLIC, "other.test": PUBLIC, "inside.test": PRIVATE}
    answers |= {"localhost": PUBLIC, PUBLIC: PUBLIC, PRIVATE: PRIVATE}
    real_curl = pycurl.Curl

    def curl():
        made, port = real_curl(), publisher.server_port
        made.setopt(pycurl.RESOLVE, [f"{name}:{port}:{to}" for name, to in answers.items()])
        made.setopt(pycurl.RESOLVER_START_FUNCTION, lambda *details: 1)
        return made

    monkeypatch.setattr(pycurl, "Curl", curl)
    return answers


@pytest.fixture
def intranet(monkeypatch, publisher):
    """A second server on the same port. Its address counts as private, the publisher's not."""
    monkeypatch.setattr(fetch, "is_public", lambda address: address == PUBLIC)
    with web_server(PRIVATE, publisher.server_port) as server:
        server.pages["/feed"] = (200, {}, b"secrets")
        yield server


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1"),
        *("0.0.0.0", "224.0.0.1", "::1", "::", "fe80::1", "fd00::1", "fec0::1", "ff0e::1"),
        *("::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::10.0.0.1", "2002:a00:1::"),
    ],
)
def test_private_addresses(address):
    assert not fetch.is_public(address)


@pytest.mark.parametrize("address", ["11.0.0.1", "2a00::1", "64:ff9b::11.0.0.1"])
def test_public_addresses(address):
    assert fetch.is_public(address)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_loopback_is_refused_until_the_operator_allows_it(publisher, settings, host):
    publisher.pages["/feed"] = (200, {}, b"news")
    url = publisher.url(host=host)
    for attempt in (fetch.get, fetch.check_url, lambda url: fetch.post(url, b"{}")):
        with pytest.raises(FetchError, match="ABOVEFOLD_ALLOW_PRIVATE_URLS"):
            attempt(url)
    assert publisher.requests == []
    assert fetch.get(url, allow_private=True).body == b"news"
    settings.ALLOW_PRIVATE_URLS = True
    assert fetch.get(url).body == b"news"


@pytest.mark.parametrize("host", ["inside.test", PRIVATE])
def test_a_redirect_cannot_lead_to_a_private_address(publisher, intranet, host):
    publisher.pages["/feed"] = (302, {"Location": intranet.url(host=host)}, b"")
    with pytest.raises(FetchError, match=f"{host} is on a private network"):
        fetch.get(publisher.url(host="news.test"))
    assert (len(publisher.requests), intranet.requests) == (1, [])
    assert fetch.get(publisher.url(host="news.test"), allow_private=True).body == b"secrets"


def test_a_name_that_changes_its_address_is_checked_each_time(publisher, intranet, dns):
    publisher.pages["/feed"] = (200, {}, b"news")
    url = publisher.url(host="news.test")
    assert fetch.get(url).body == b"news"
    assert publisher.requests[0].headers["Host"] == f"news.test:{publisher.server_port}"
    dns["news.test"] = f"{PRIVATE},{PUBLIC}"
    assert fetch.get(url).body == b"news"
    dns["news.test"] = PRIVATE
    with pytest.raises(FetchError, match="private network"):
        fetch.get(url)
    assert intranet.requests == []


def test_a_proxy_in_the_environment_is_not_used(publisher, intranet, monkeypatch):
    monkeypatch.setenv("http_proxy", publisher.url(""))
    with pytest.raises(FetchError, match="private network"):
        fetch.get(intranet.url(host="inside.test"))
    assert publisher.requests == []


def test_a_reply_has_the_last_address_and_only_its_headers(publisher, intranet):
    publisher.pages["/caf%C3%A9%201"] = (302, {"Location": "/new", "ETag": "old"}, b"Moved")
    publisher.pages["/new"] = (200, {"Last-Modified": "today"}, b"news")
    reply = fetch.get(publisher.url("/café 1", "a:b@news.test"))
    assert (reply.url, reply.body) == (publisher.url("/new", "news.test"), b"news")
    assert (reply.headers["last-modified"], reply.headers.get("etag")) == ("today", None)


def test_a_login_does_not_follow_a_redirect_to_another_host(publisher, intranet):
    publisher.pages["/feed"] = (301, {"Location": publisher.url("/new", "other.test")}, b"")
    publisher.pages["/new"] = (200, {"Content-Encoding": "gzip"}, gzip.compress(b"news"))
    assert fetch.get(publisher.url(host="a:b@news.test")).body == b"news"
    assert [r.headers["Authorization"] for r in publisher.requests] == ["Basic YTpi", None]


@pytest.mark.parametrize(
    ("page", "message"),
    [
        ((503, {}, b""), "status 503"),
        ((302, {"Location": "/feed"}, b""), "redirected more than 5 times"),
        ((302, {"Location": "ftp://news.test/"}, b""), "must start with http"),
        # libcurl knows without a look-up that DNS has no such name.
        ((302, {"Location": "http://gone.onion/"}, b""), "gone.onion could not be found"),
        ((200, {}, b"x" * 2**21), "larger than 1 MB"),
        ((200, {"Content-Encoding": "gzip"}, gzip.compress(b"x" * 2**24)), "larger than 1 MB"),
        ((200, {"Content-Length": 99}, b"short"), "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_failures_name_their_cause(publisher, intranet, page, message):
    publisher.pages["/feed"] = page
    with pytest.raises(FetchError, match=message):
        fetch.get(publisher.url(), max_bytes=2**20)


@pytest.mark.parametrize("start", [b"HTTP/1.0 200 OK\r\nX: ", b"HTTP/1.0 200 OK\r\n\r\n"])
def test_a_trickling_server_is_cut_off(publisher, start):
    finished = []

    def trickle(handler):
        handler.wfile.write(start)
        for _ in range(600):
            handler.wfile.write(b"x")
            time.sleep(0.05)
        finished.append(True)

    publisher.pages["/feed"] = trickle
    with pytest.raises(FetchError, match="too long"):
        fetch.get(publisher.url(), allow_private=True, seconds=0.3)
    assert not finished


def test_post_sends_json_and_follows_no_redirect(publisher, intranet):
    publisher.pages.update({"/hook": (204, {}, b""), "/moved": (307, {"Location": "/hook"}, b"")})
    assert fetch.post(publisher.url("/hook"), b'{"a": 1}') == 204
    with pytest.raises(FetchError, match="status 307"):
        fetch.post(publisher.url("/moved"), b"{}")
    assert [request.body for request in publisher.requests] == [b'{"a": 1}', b"{}"]


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_the_certificate_must_be_trusted_and_match_the_name(
    publisher, intranet, tmp_path, monkeypatch
):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=news.test"
    extras = ["-addext", "subjectAltName=DNS:news.test", "-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), *extras], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    publisher.socket = context.wrap_socket(publisher.socket, server_side=True)
    publisher.pages["/"] = (200, {}, b"news")
    with pytest.raises(FetchError, match="certificate"):
        fetch.get(f"https://news.test:{publisher.server_port}/")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert fetch.get(f"https://news.test:{publisher.server_port}/").body == b"news"
    with pytest.raises(FetchError, match="certificate"):
        fetch.get(f"https://other.test:{publisher.server_port}/")
