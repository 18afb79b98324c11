"""Who is calling a public endpoint and whether they may, as DRF's policy classes."""

import time
from collections import defaultdict
from dataclasses import dataclass
from hashlib import blake2b
from hmac import compare_digest
from typing import Any
from wsgiref.types import WSGIEnvironment

from django.conf import settings
from rest_framework.authentication import BaseAuthentication
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from experiments.api.public import query, user_agents
from experiments.api.public.errors import RequestRefused
from experiments.core import counters
from experiments.serving import snapshot
from experiments.serving.reader_history import ReaderHistoryFile
from newsroom import limits, proxies
from newsroom.models import ApiKey
from newsroom.readers import hash_reader, looks_random, signature_of
from newsroom.validators import origin_allowed


@dataclass(slots=True)
class Caller:
    """Whom a public view has authenticated."""

    site: snapshot.SiteSnapshot
    histories: ReaderHistoryFile
    environ: WSGIEnvironment
    now: float
    device: int
    crawler: bool
    # The rest stay empty for the site's own server, which no guard applies to.
    client: str = ""
    origin: str = ""
    reader_ignored: str = ""  # why, once `reader` has refused an id

    def client_hash(self) -> int:
        """The address goes no further than this hash, which changes daily. 0 for the server."""
        if not self.client:
            return 0
        stamp = b"%d %b" % (self.now // 86400, self.client.encode())
        digest = blake2b(stamp, key=self.site.config.reader_key, digest_size=4).digest()
        return int.from_bytes(digest) or 1

    def is_from_site(self) -> bool:
        return bool(self.origin) and origin_allowed(self.origin, self.site.config.origins)

    def may_carry_everybody(self) -> bool:
        """Whether this may be the site's own proxy or CDN, which must not be limited."""
        return proxies.may_be_proxy(self.environ) and not self.site.config.clients_told_apart

    def region(self) -> str:
        """As the site's CDN names it."""
        named: str = self.environ.get(settings.REGION_HEADER, "")
        return named and named.strip()[: limits.LABEL_LENGTH]

    def reader(self, encoded: str, signature: str) -> int:
        """The reader's hash, or 0 for one who is, or asks to stay, anonymous."""
        if not encoded or self.crawler or self.environ.get("HTTP_SEC_GPC") == "1":
            return 0
        reader = query.check_id(query.decode(encoded, "reader"), "reader")
        # Whoever can name a reader sees their picks and adds to their history.
        if self.client and not (self._is_signed(reader, signature) or looks_random(reader)):
            self.reader_ignored = "bad_signature" if signature else "guessable"
            counters.add(self.site.id, "reader_ignored", self.reader_ignored)
            return 0
        return hash_reader(self.site.config.reader_key, reader)

    def _is_signed(self, reader: str, signature: str) -> bool:
        return bool(signature) and any(
            compare_digest(signature_of(reader, digest).encode(), signature.lower().encode())
            for digest, until in self.site.config.secret_digests.items()
            if self.now < until
        )


class SnapshotKeyAuthentication(BaseAuthentication):
    """By the site's secret or public key, looked up in the snapshot."""

    def authenticate(self, request: Request) -> tuple[None, Caller]:
        environ, now = request._request.META, time.time()
        if (current := snapshot.current) is None:
            raise RequestRefused(503, "starting", "detail", "Not ready yet. Try again.")
        agent = environ.get("HTTP_USER_AGENT", "")[:512]
        key, _ = query.take(environ.get("QUERY_STRING", ""), "key")
        scheme, _, secret = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
        if secret and scheme.lower() == "bearer":
            site, until = current.secret_digests.get(ApiKey.digest(secret.strip()), (None, 0))
            if site and now < until:
                crawler, device = user_agents.classify(agent, True)
                return None, Caller(site, current.histories, environ, now, device, crawler)
            if site:
                counters.add(site.id, "ended_key", "secret")
            if not key:  # else it may be an app's own login, sent to every address
                message = "This is not a site's secret key."
                raise RequestRefused(401, "bad_key", "authorization", message)
        site, until = current.public_keys.get(key, (None, 0))
        if not site or now >= until:
            if site:
                counters.add(site.id, "ended_key", "public")
            fault = "This key has expired." if site else "No site has this key." if key else ""
            message = f"{fault} Give the site's public key, which Installation shows."
            raise RequestRefused(401, "bad_key", "key", message.strip())
        crawler, device = user_agents.classify(agent)
        crawler |= "HTTP_X_ABUSE_INFO" in environ  # New Relic's browsers may look like any other
        if "HTTP_X_FORWARDED_FOR" in environ:
            counters.add(site.id, "untrusted_proxy")
        client = proxies.client_of(environ.get("REMOTE_ADDR") or "local")
        origin = environ.get("HTTP_ORIGIN", "")
        return None, Caller(site, current.histories, environ, now, device, crawler, client, origin)


class FromSiteOrigin(BasePermission):
    def has_permission(self, request: Request, view: Any) -> bool:
        caller: Caller = view.caller
        if caller.origin and not caller.is_from_site():
            counters.add_free_text(caller.site.id, "origin", caller.origin)
            raise RequestRefused(403, "origin", "origin", "This origin is not one of the site's.")
        return True


class ClientRateThrottle(BaseThrottle):
    """Requests in the current minute, by client, in this worker."""

    def __init__(self) -> None:
        self.reset()

    def reset(self, now: float = 0) -> None:
        self._started = now
        self._counts: defaultdict[str, int] = defaultdict(int)
        self._most = settings.RATE_LIMIT

    def allow_request(self, request: Request, view: Any) -> bool:
        caller: Caller = view.caller
        if not 0 <= caller.now - self._started < 60:
            self.reset(caller.now)
        self._counts[caller.client] += 1
        if not caller.client or self._counts[caller.client] <= self._most:
            return True
        return not settings.RATE_LIMIT_IS_SET and caller.may_carry_everybody()


throttle = ClientRateThrottle()
