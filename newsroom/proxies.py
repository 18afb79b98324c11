"""Believing forwarded headers from the configured proxies, and from nobody else."""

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
    """Put the client's own address and scheme in the place of a trusted proxy's."""
    if not is_proxy(environ.get("REMOTE_ADDR", "")):
        return
    # From the right: whatever stands left of the first stranger is that stranger's own claim.
    for hop in reversed(environ.pop("HTTP_X_FORWARDED_FOR", "").split(",")):
        address = _without_port(hop.strip())
        if is_proxy(address):
            environ["REMOTE_ADDR"] = address
            continue
        if _parse(address):
            environ["REMOTE_ADDR"] = address
        break
    if environ.get("HTTP_X_FORWARDED_PROTO") == "https":
        environ["wsgi.url_scheme"] = "https"


def client_of(address: str) -> str:
    """What limits count by: an IPv4 address, or the /64 that one IPv6 subscriber has."""
    if ":" not in address or not (parsed := _parse(address)):
        return address
    return str(parsed) if parsed.version == 4 else parsed.packed[:8].hex()
