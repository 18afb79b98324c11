"""Requests to addresses that people type in: limited in time and size, and never private."""

import ipaddress
import socket
import threading
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPException
from urllib.parse import unquote, urljoin

from django.conf import settings
from urllib3 import BaseHTTPResponse
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.exceptions import HTTPError
from urllib3.util import Url, make_headers, parse_url

SECONDS = 20.0
MAX_BYTES = 10 * 2**20
MAX_REDIRECTS = 5
USER_AGENT = "Abovefold"
_REDIRECTS = (301, 302, 303, 307, 308)
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ipaddress.ip_network("2000::/3")


class FetchError(Exception):
    """The message names the cause and never holds the URL, which may be a secret."""


@dataclass(frozen=True)
class Reply:
    url: str  # after redirects; without a login, because links are resolved against it
    status: int
    headers: Mapping[str, str]
    body: bytes


def get(
    url: str,
    *,
    headers: Mapping[str, str] | None = None,
    allow_private: bool = False,
    seconds: float = SECONDS,
    max_bytes: int = MAX_BYTES,
) -> Reply:
    """A 2xx or 304 reply. `seconds` covers everything; `max_bytes` counts after decompression."""
    deadline = time.monotonic() + seconds
    sent = {"Accept-Encoding": "gzip", **(headers or {})}
    for _ in range(MAX_REDIRECTS + 1):
        with _exchange("GET", url, sent, None, allow_private, deadline) as response:
            if response.status in _REDIRECTS and "Location" in response.headers:
                url = urljoin(url, response.headers["Location"])
                continue
            if response.status != 304:
                _require_success(response)
            final = _parse(url)._replace(auth=None).url
            return Reply(final, response.status, response.headers, _read(response, max_bytes))
    raise FetchError(f"The server redirected more than {MAX_REDIRECTS} times.")


def post(
    url: str, body: bytes, *, headers: Mapping[str, str] | None = None, seconds: float = 10.0
) -> int:
    """Send JSON and return the 2xx status. A redirect fails, so the body goes nowhere else."""
    sent = {"Content-Type": "application/json", **(headers or {})}
    with _exchange("POST", url, sent, body, False, time.monotonic() + seconds) as response:
        _require_success(response)
        return response.status


def check_url(url: str) -> None:
    """For forms: refuse what can be refused without the network. Every request checks again."""
    host = _host(_parse(url))
    try:
        private = not is_public(host)
    except ValueError:
        private = host.rstrip(".").rpartition(".")[2] == "localhost"
    if private and not settings.ALLOW_PRIVATE_URLS:
        raise _refusal(host)


def is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        if ip in _NAT64:
            ip = ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF)
        elif carried := ip.ipv4_mapped or ip.sixtofour:
            ip = carried
        elif ip not in _GLOBAL_UNICAST:
            return False
    return ip.is_global and not ip.is_multicast


def _refusal(host: str) -> FetchError:
    return FetchError(
        f"{host} is on a private network. "
        "The operator can allow that with ABOVEFOLD_ALLOW_PRIVATE_URLS=true."
    )


def _parse(url: str) -> Url:
    try:
        parts = parse_url(url.strip())
    except HTTPError:
        raise FetchError("The address is not a valid URL.") from None
    if parts.scheme not in ("http", "https") or not parts.host:
        raise FetchError("The address must start with http:// or https://.")
    return parts


def _host(parts: Url) -> str:
    return (parts.host or "").strip("[]")


def _resolve(host: str, port: int, deadline: float) -> list[str]:
    pool = ThreadPoolExecutor(1)  # getaddrinfo takes no time limit
    try:
        lookup = pool.submit(socket.getaddrinfo, host, port, type=socket.SOCK_STREAM)
        found = lookup.result(deadline - time.monotonic())
    except (socket.gaierror, UnicodeError):
        raise FetchError(f"The name {host} could not be found.") from None
    finally:
        pool.shutdown(wait=False)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


def _connect(host: str, port: int, allow_private: bool, deadline: float) -> socket.socket:
    """Connect to the very addresses that were checked, so a second DNS answer changes nothing."""
    addresses = _resolve(host, port, deadline)
    allowed = allow_private or settings.ALLOW_PRIVATE_URLS
    if not allowed and not all(map(is_public, addresses)):
        raise _refusal(host)
    failure: OSError = TimeoutError()
    for tried, address in enumerate(addresses):
        try:
            share = (deadline - time.monotonic()) / min(2, len(addresses) - tried)
            if share > 0:
                return socket.create_connection((address, port), share)
        except OSError as error:
            failure = error
    raise failure


@contextmanager
def _cut_off(sock: socket.socket, deadline: float) -> Iterator[None]:
    """A socket's timeout starts again with each byte, so a trickling server needs a timer."""
    with sock.dup() as twin:  # TLS takes over the original

        def cut() -> None:
            with suppress(OSError):
                twin.shutdown(socket.SHUT_RDWR)

        timer = threading.Timer(deadline - time.monotonic(), cut)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
    if time.monotonic() >= deadline:  # the cut looks like the end of a reply without a length
        raise TimeoutError


@contextmanager
def _exchange(
    method: str,
    url: str,
    headers: Mapping[str, str],
    body: bytes | None,
    allow_private: bool,
    deadline: float,
) -> Iterator[BaseHTTPResponse]:
    parts = _parse(url)
    host, kind = _host(parts), HTTPSConnection if parts.scheme == "https" else HTTPConnection
    port = parts.port or kind.default_port
    login = unquote(parts.auth) if parts.auth else None
    try:
        sent = {**make_headers(user_agent=USER_AGENT, basic_auth=login), **headers}
        with (
            _connect(host, port, allow_private, deadline) as sock,
            _cut_off(sock, deadline),
            closing(kind(host, port, timeout=None)) as connection,
        ):
            sock.settimeout(None)
            connection._new_conn = lambda: sock  # type: ignore[method-assign]
            connection.request(method, parts.request_uri, body, sent, preload_content=False)
            with closing(connection.getresponse()) as response:
                yield response
    except (OSError, HTTPError, HTTPException, ValueError) as error:
        if isinstance(error, TimeoutError) or time.monotonic() >= deadline:
            raise FetchError(f"{host} took too long to answer.") from None
        cause = getattr(error, "strerror", None) or "the reply was cut short or malformed"
        raise FetchError(f"The request to {host} failed: {cause}.") from error


def _require_success(response: BaseHTTPResponse) -> None:
    if not 200 <= response.status < 300:
        raise FetchError(f"The server answered with status {response.status}.")


def _read(response: BaseHTTPResponse, max_bytes: int) -> bytes:
    body = bytearray()
    for chunk in response.stream(2**16):
        body += chunk
        if len(body) > max_bytes:
            raise FetchError(f"The reply is larger than {max_bytes / 2**20:g} MB.")
    return bytes(body)
