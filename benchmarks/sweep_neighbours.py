"""Who `benchmarks.sweep` talks to, on loopback: the publisher, a sign-on provider and mail."""

import json
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, parse_qsl, urlsplit

from django.contrib.auth.models import User
from django.core.cache import cache
from django.test import Client, override_settings
from joserfc import jwt
from joserfc.jwk import RSAKey

from dashboard.models import MailChoice, Recipient
from dashboard.overlay import passes
from experiments.slots.selectors import place_slot
from newsroom import account_settings
from newsroom.account_settings import Grant, Oidc
from newsroom.actions.base import OPERATOR
from newsroom.actions.sites import configure_site
from newsroom.models import Feed, Role
from tests.harness.api import ORIGIN
from tests.harness.mail_server import mail_server

ENTRIES, CARDS, MEMBERS = 100, 20, 20
SELECTORS = {"pages": "/", "list": "#news", "card": "article"}
_KEY = RSAKey.generate_key(auto_kid=True)


class _Handler(SimpleHTTPRequestHandler):
    def do_POST(self) -> None:
        """The provider's token endpoint. It takes the code for the nonce."""
        asked = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        now, issuer = int(time.time()), f"http://{self.headers['Host']}"
        claims = {"iss": issuer, "sub": "ann", "aud": "sweep", "iat": now, "exp": now + 60}
        claims |= {"nonce": asked["code"][0], "groups": ["desk"]}
        signed = jwt.encode({"alg": "RS256", "kid": _KEY.kid}, claims, _KEY)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"access_token": "-", "id_token": signed}).encode())

    def log_message(self, *details: Any) -> None:
        pass


def _write_files(folder: Path, url: str, scale: int, cards: list[str]) -> None:
    item = "<item><guid>f{0}</guid><title>Story {0}</title><link>/f{0}</link></item>"
    items = "".join(map(item.format, range(ENTRIES * scale)))
    card = '<article><h2><a href="{}">A story</a></h2></article>'
    endpoints = {"authorization_endpoint": url, "token_endpoint": url, "jwks_uri": f"{url}/keys"}
    (folder / ".well-known").mkdir()
    for name, text in {
        "feed.xml": f'<rss version="2.0"><channel>{items}</channel></rss>',
        "index.html": f'<div id="news">{"".join(map(card.format, cards))}</div>',
        "keys": json.dumps({"keys": [_KEY.as_dict(private=False)]}),
        ".well-known/openid-configuration": json.dumps({"issuer": url, **endpoints}),
    }.items():
        (folder / name).write_text(text)


def _add_members(site: Any, count: int) -> None:
    """Each wants every kind of mail."""
    for number in range(count):
        user = User.objects.create(username=f"m{number}", email=f"m{number}@news.example")
        user.memberships.create(site=site, role=Role.ADMIN)
        Recipient.objects.create(user=user, origin="http://localhost")
        for kind in MailChoice.Kind.values:
            MailChoice.objects.create(user=user, site=site, kind=kind)


@contextmanager
def neighbours(node: Any, folder: Path, scale: int, feed: int, patches: Any) -> Iterator[str]:
    """Yields the address of the publisher's front page."""
    site = node.site
    server = HTTPServer(("127.0.0.1", 0), partial(_Handler, directory=folder))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    cards = site.articles.order_by("pk").values_list("url", flat=True)[: CARDS * scale]
    _write_files(folder, url, scale, list(cards))
    Feed.objects.filter(pk=feed).update(url=f"{url}/feed.xml", active=True)
    configure_site(OPERATOR, site, origins=[ORIGIN, url])
    place_slot(OPERATOR, node.slot, **SELECTORS | {"pages": ["/"]})
    _add_members(site, MEMBERS * scale)
    provider = Oidc(url, "sweep", "-", (Grant("desk", Role.EDITOR, ""),))
    with mail_server() as inbox:
        patches.setenv("ABOVEFOLD_SMTP_URL", inbox.url)
        with override_settings(SMTP=account_settings.smtp("localhost"), OIDC=provider):
            yield url


def browser_calls(node: Any, front: str, scale: int) -> dict[str, Callable[[], None]]:
    """What browsers ask for besides the API and the pages that `benchmarks.pages` times."""
    site, editor = node.site, Client(HTTP_HOST="localhost")
    editor.force_login(User.objects.get(username="m0"))

    def ask(method: Callable[..., Any], address: str, data: Any = None, says: str = "") -> None:
        reply = method(address, data)
        assert reply.status_code == 200 and says in reply.text, (address, reply.text)

    def check_selectors() -> None:
        cache.clear()
        address = f"/sites/{site.slug}/slots/{node.slot.pk}/selectors/"
        ask(editor.post, address, SELECTORS | {"address": front, "check": ""}, "Found")

    def sign_on() -> None:
        visitor = Client(HTTP_HOST="localhost")
        begun = dict(parse_qsl(urlsplit(visitor.get("/accounts/oidc/")["Location"]).query))
        back = {"state": begun["state"], "code": begun["nonce"]}
        assert visitor.get("/accounts/oidc/callback/", back)["Location"] == "/"

    signed_in: Any = editor  # it has a session, as a request does
    cards = ",".join(f"v{n}" for n in range(CARDS * scale // 2))
    overlay = {
        "pass": passes.issue(signed_in, site, ORIGIN, "n"),
        "nonce": "n",
        "query": f"slot=top&candidates={cards}&slot=more&cards={cards},third",
    }
    script = f"/abovefold.js?key={site.public_key}"
    return {
        "the script, with selectors": partial(ask, editor.get, script, says="#news"),
        "checking selectors": check_selectors,
        "the overlay's figures": partial(ask, editor.post, "/overlay/figures", overlay),
        "single sign-on, there and back": sign_on,
    }
