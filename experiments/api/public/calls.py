"""Who is calling, and whether they may."""

import re
from collections import defaultdict
from functools import lru_cache
from typing import Any
from urllib.parse import unquote_plus

from django.conf import settings

from experiments.core import counters
from experiments.core.served import Device
from experiments.serving import snapshot
from newsroom import limits, proxies
from newsroom.models import ApiKey
from newsroom.readers import hash_reader

Environ = dict[str, Any]

# Only agents that call themselves robots: apps and test tools are readers.
_CRAWLER = re.compile(
    r"(?<!cu)bot\b|bot[/_-]|crawl|spider|slurp|scraper|archiver|externalhit|externalagent"
    r"|lighthouse|pagespeed|mediapartners|inspectiontool|googleother|bingpreview|prerender"
    r"|pingdom|gtmetrix|\+https?://"
)


class RequestRefused(Exception):
    def __init__(self, status: int, reason: str, field: str, message: str) -> None:
        self.status = status
        self.reason = reason
        self.body = {field: [message]}


def malformed(field: str, message: str) -> RequestRefused:
    return RequestRefused(400, "malformed", field, message)


def decode(text: str, field: str) -> str:
    """A query value, which WSGI hands over as Latin-1."""
    try:
        if not text.isascii():
            text = text.encode("latin-1").decode()
        return unquote_plus(text, errors="strict") if "%" in text or "+" in text else text
    except UnicodeError:
        raise malformed(field, "This is not UTF-8.") from None


def check_id(value: str, field: str) -> str:
    if len(value) > limits.ID_LENGTH:
        raise malformed(field, f"An id has at most {limits.ID_LENGTH} characters.")
    if not value.isprintable() and re.search(r"[\x00-\x1f\x7f]", value):
        raise malformed(field, "Control characters are not allowed.")
    return value


def parameters(query: str) -> dict[str, str]:
    """Names to values that are still encoded."""
    return {name: value for name, _, value in (part.partition("=") for part in query.split("&"))}


@lru_cache(2048)
def _agent(text: str) -> tuple[bool, int]:
    text = text.lower()
    if (
        "ipad" in text
        or "tablet" in text
        or ("android" in text and "mobi" not in text and "mozilla" in text)
    ):
        device = Device.TABLET
    elif "mobi" in text or "iphone" in text:
        device = Device.PHONE
    else:
        device = Device.DESKTOP if text.startswith("mozilla") else Device.OTHER
    return "cubot" not in text and bool(_CRAWLER.search(text)), device.value


class _RateLimit:
    """Requests in the current minute, by client, in this worker."""

    def __init__(self) -> None:
        self.reset()

    def reset(self, now: float = 0) -> None:
        self._started = now
        self._counts: defaultdict[str, int] = defaultdict(int)
        self._most = settings.RATE_LIMIT

    def check(self, client: str, now: float) -> None:
        if not 0 <= now - self._started < 60:
            self.reset(now)
        self._counts[client] += 1
        if self._counts[client] > self._most:
            raise RequestRefused(429, "rate_limited", "detail", "Too many requests. Wait a minute.")


rate_limit = _RateLimit()


class Call:
    """One request. `client` stays empty for the site's own server, which no guard applies to."""

    __slots__ = ("client", "crawler", "device", "environ", "now", "origin", "site", "snapshot")

    site: snapshot.SiteSnapshot
    snapshot: snapshot.Snapshot

    def __init__(self, environ: Environ, now: float) -> None:
        self.environ = environ
        self.now = now
        self.origin = ""  # set once it is known to be allowed

    def admit(self, key: str) -> None:
        environ, now = self.environ, self.now
        if (current := snapshot.current) is None:
            raise RequestRefused(503, "starting", "detail", "Not ready yet. Try again.")
        self.snapshot = current
        self.crawler, self.device = _agent(environ.get("HTTP_USER_AGENT", "")[:512])
        scheme, _, secret = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
        if secret and scheme.lower() == "bearer":
            found = current.secret_digests.get(ApiKey.digest(secret.strip()))
            if found and now < found[1]:
                self.site, self.client, self.crawler = found[0], "", False
                return
            if not key:  # else it may be an app's own login, sent to every address
                raise RequestRefused(
                    401, "bad_key", "authorization", "This is not a site's secret key."
                )
        found = current.public_keys.get(key)
        if not found or now >= found[1]:
            raise RequestRefused(401, "bad_key", "key", "Give the site's public key.")
        self.site = site = found[0]
        if origin := environ.get("HTTP_ORIGIN"):
            if origin not in site.edition.origins:
                counters.add_free_text(site.id, "origin", origin)
                raise RequestRefused(
                    403, "origin", "origin", "This origin is not one of the site's."
                )
            self.origin = origin
        if "HTTP_X_FORWARDED_FOR" in environ:
            counters.add(site.id, "untrusted_proxy")
        self.client = proxies.client_of(environ.get("REMOTE_ADDR") or "local")
        rate_limit.check(self.client, now)

    def reader(self, encoded: str) -> int:
        """The reader's hash, or 0 for one who is, or asks to stay, anonymous."""
        if not encoded or self.crawler or self.environ.get("HTTP_SEC_GPC") == "1":
            return 0
        reader = check_id(decode(encoded, "reader"), "reader")
        return hash_reader(self.site.edition.reader_key, reader)
