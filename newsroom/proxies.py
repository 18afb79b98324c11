"""Finding a request's client and scheme behind proxies."""

import ipaddress
from functools import lru_cache
from wsgiref.types import WSGIEnvironment

from django.conf import settings


def _parse(address: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        parsed = ipaddress.ip_address(address)
    except ValueError:
        return None
    return getattr(parsed, "ipv4_mapped", None) or parsed


@lru_cache(4096)
def is_proxy(address: str) -> bool:
    parsed = _parse(address)
    return parsed is not None and any(parsed in network for network in settings.TRUSTED_PROXIES)


def _without_port(hop: str) -> str:
    """Some load balancers write 192.0.2.1:50123 or [2001:db8::1]:50123."""
    if hop.startswith("["):
        return hop[1:].partition("]")[0]
    return hop.partition(":")[0] if hop.count(":") == 1 else hop


def unwrap(environ: WSGIEnvironment) -> None:
    """Put the client's own address in the place of a trusted proxy's.

    What is left of X-Forwarded-For afterwards is the client's own claim, which nobody vouches for.
    """
    hops = environ.pop("HTTP_X_FORWARDED_FOR", "").split(",")
    while hops and is_proxy(environ.get("REMOTE_ADDR", "")):
        address = _without_port(hops.pop().strip())
        if not _parse(address):
            return
        environ["REMOTE_ADDR"] = address
    if any(hops):
        environ["HTTP_X_FORWARDED_FOR"] = ",".join(hops)


def may_be_proxy(environ: WSGIEnvironment) -> bool:
    """After `unwrap`: whether the client is a proxy that named nobody, or claims to be one."""
    return "HTTP_X_FORWARDED_FOR" in environ or is_proxy(environ.get("REMOTE_ADDR", ""))


def restore_scheme(environ: WSGIEnvironment) -> None:
    """Any sender is believed: one who lies about it only forgoes their own redirect to HTTPS."""
    # Each proxy may add one, and the first is the browser's.
    scheme = environ.get("HTTP_X_FORWARDED_PROTO", "").partition(",")[0].strip().lower()
    if not scheme and f"https://{environ.get('HTTP_HOST')}" == settings.PUBLIC_URL:
        scheme = "https"  # a proxy that says nothing has ended it, and a redirect would loop
    if scheme == "https":
        environ["wsgi.url_scheme"] = "https"


def client_of(address: str) -> str:
    """What limits count by: an IPv4 address, or the /48 that one IPv6 subscriber may have."""
    if ":" not in address or not (parsed := _parse(address)):
        return address
    return str(parsed) if parsed.version == 4 else parsed.packed[:6].hex()
